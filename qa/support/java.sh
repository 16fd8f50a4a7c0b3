# shellcheck shell=bash
# For the tests and the benchmark of Java. qa/support/runtimes.sh describes workloads.

# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"

export JAVA_SPLIT=('Requests\.parse' 20 'Requests\.query' 50 'Requests\.render' 30)

# java_home VERSION: Debian's for 17, else conda-forge's, which needs no more than the C library.
java_home() {
    local prefix
    if [[ $(uname -m) == aarch64 ]]; then
        echo /usr/lib/jvm/java-[0-9][0-9]-openjdk-arm64 # the guest has only one
        return
    elif (($1 == 17)); then
        echo /usr/lib/jvm/java-17-openjdk-amd64
        return
    fi
    prefix=$("$ROOT/qa/conda-prefix" "openjdk=$1" --no-deps) || return
    [[ -d $prefix/lib/jvm ]] && prefix+=/lib/jvm
    echo "$prefix"
}

# Leaves the classes in the current directory. Compiling takes seconds, so tests share the result.
build_java_workloads() {
    local sources=("$WORKLOADS"/java/*.java) classes
    classes=$BUILT/java-classes/$(cat "${sources[@]}" | cksum | tr ' ' -)
    mkdir -p "$classes"
    (
        flock 9
        cd "$classes" || exit
        PATH=$(java_home 17)/bin:$PATH
        [[ -e built ]] || javac -J-XX:TieredStopAtLevel=1 --release 8 -d . "${sources[@]}"
        touch "$classes/built"
    ) 9>"$classes/lock"
    cp "$classes"/*.class .
}

# start_java VERSION ARGUMENT...: in namespaces of its own, under another uid.
start_java() {
    local home
    home=$(java_home "$1")
    shift
    build_java_workloads
    start_contained_workload "$home/bin/java" "-Dwarm=${JAVA_WARM:-2000}" "$@"
}

# own_stacks FILE: without the library's methods and what they call, or inlined C.
own_stacks() {
    sed -E -e 's/;[^;]*\.(c|h|cpp|hpp):[0-9]+\)_\[i\]//g' \
        -e 's/;(java|jdk|sun)\.[^;]*_\[[ij]\].* ([0-9]+)$/ \2/' "$1"
}

# expect_virtual_threads VERSION [FLAG...]
expect_virtual_threads() {
    JAVA_WARM=50 start_java "$@" Shapes virtual
    record_target x.folded 500
    stop_workload
    language_stacks x.folded >language.folded
    expect_share language.folded \
        '^[^[]*Continuation.run;[^;]*enterSpecial;[^;]*enter;.*;Shapes.task(;Shapes.nested){21};Shapes.parked;Shapes.spin' \
        85 100 Shapes.spin
    expect_share language.folded '^\[broken\]' 0 15
    expect_share language.folded 'Shapes.task.*Shapes.task|(Shapes.nested;){22}|yield0.*Shapes' 0 0
}
