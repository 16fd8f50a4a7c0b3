# shellcheck shell=bash
# For the tests and the benchmark of .NET, which comes from conda-forge.
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

export DOTNET_SPLIT=('Shop\.browse_' 40 'Shop\.search_' 30 'Shop\.export_' 20 'Shop\.checkout_' 10)
export DOTNET_MAIN='App\.Shop\.Main'
# Without its diagnostics socket, which would be left in /tmp, and without ICU.
export DOTNET_EnableDiagnostics=0 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

# dotnet_home VERSION: that of 8 has the compiler too.
dotnet_home() {
    local prefix
    if [[ $1 == 8 ]]; then
        prefix=$("$ROOT/qa/conda-prefix" dotnet-sdk=8) || return
    else
        prefix=$("$ROOT/qa/conda-prefix" "dotnet-runtime=$1" --no-deps) || return
    fi
    echo "$prefix/lib/dotnet"
}

# Sets $COMPILER to the command that compiles C#.
find_csharp_compiler() {
    local home references
    home=$(dotnet_home 8)
    references=("$home"/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll)
    COMPILER=("$home/dotnet" "$home"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -unsafe
        "${references[@]/#/-r:}")
}

# Leaves Shop.dll in the current directory. Compiling takes seconds, so tests share the result.
build_dotnet_workload() {
    local source=$WORKLOADS/dotnet/Shop.cs kept
    kept=$BUILT/dotnet/$(cksum <"$source" | tr ' ' -)
    find_csharp_compiler
    mkdir -p "$kept"
    (
        flock 9
        [[ -e $kept/done ]] || "${COMPILER[@]}" "-out:$kept/Shop.dll" "$source"
        touch "$kept/done"
    ) 9>"$kept/lock"
    cp "$kept/Shop.dll" .
    jq -n '.runtimeOptions = { rollForward: "Major",
        framework: { name: "Microsoft.NETCore.App", version: "8.0.0" } }' >Shop.runtimeconfig.json
}

# start_dotnet VERSION ARGUMENT...: in namespaces of its own, under another uid.
start_dotnet() {
    local home
    home=$(dotnet_home "$1")
    build_dotnet_workload
    start_contained_workload "$home/dotnet" Shop.dll "${@:2}"
}

# own_methods FILE: the main thread's samples, without the library's methods and what they call.
own_methods() {
    grep -v ';start_thread;' "$1" | sed -E 's/;System\.[^;]*_\[j\].* ([0-9]+)$/ \1/'
}

# expect_dotnet_shapes VERSION
expect_dotnet_shapes() {
    local shapes='^App\.Shop\.Main;App\.Shop\.shapes;' spin='App\.Shop\.spin$'
    start_dotnet "$1" shapes
    record_held shapes.folded 1000 inlines=no
    expect_share functions '^\[broken\]' 0 5
    expect_stack functions "$shapes(App.Shop.descend;)+$spin"
    expect_stack functions "${shapes}App.Shelf\`1.größe;$spin"
    expect_stack functions "${shapes}App.Shelf\`1\\+Row.count;$spin"
    expect_stack functions "${shapes}App.Shop.allocating;$spin"
    expect_stack functions "${shapes}emitted;$spin"
    # The library's generic code, which is instantiated for one of our types.
    expect_stack functions "${shapes}App.Shop.sorting;.*GenericArraySortHelper\`1.Sort;.*App.Price.CompareTo;$spin"
    expect_stack functions "${shapes}App.Shop.catching;(System[^;]*;)*App.Shop.catching;$spin"
    expect_stack shapes.folded ';App.Shop.calling_\[j\];.*qsort.*;App.Shop.compare_\[j\];App.Shop.spin_'
    expect_stack shapes.folded ';start_thread;.*ThreadPoolWorkQueue.Dispatch_.*;App.Tasks\+<pooled>d__0.MoveNext_'
    stop_workload
}

# expect_dotnet_split VERSION
expect_dotnet_split() {
    start_dotnet "$1" split 100
    record_target all.folded 1000
    own_methods all.folded >split.folded
    expect_between "$(split_error split.folded "${DOTNET_SPLIT[@]}")" 0 10 "the largest error"
    expect_between "$(whole_share split.folded "$DOTNET_MAIN")" 95 100 "the share of whole stacks"
    expect_possible_pairs split.folded "$WORKLOADS/dotnet/split.calls"
    stop_workload
}

# Nearly every sample is in a prologue, an epilogue or a stub.
expect_dotnet_calls() {
    start_dotnet "$1" split 0
    record_target all.folded 1000
    own_methods all.folded >calls.folded
    expect_between "$(whole_share calls.folded "$DOTNET_MAIN")" 98 100 "the share of whole stacks"
    expect_possible_pairs calls.folded "$WORKLOADS/dotnet/split.calls"
    stop_workload
}
