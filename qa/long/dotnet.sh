# shellcheck shell=bash
# Debian has no .NET, so all of its tests are here.
# shellcheck source=qa/support/dotnet.sh
source "$ROOT/qa/support/dotnet.sh"
# shellcheck source=qa/fuzz/seeds.sh
source "$ROOT/qa/fuzz/seeds.sh"

test_dotnet_8() {
    expect_dotnet_shapes 8
    expect_dotnet_split 8
    expect_dotnet_calls 8
}

test_dotnet_9() {
    expect_dotnet_shapes 9
    expect_dotnet_calls 9
}

test_dotnet_10() {
    expect_dotnet_shapes 10
    expect_dotnet_calls 10
}

test_without_precompiled_code_or_write_protection() {
    export DOTNET_ReadyToRun=0 DOTNET_EnableWriteXorExecute=0
    expect_dotnet_shapes 8
}

test_a_wait_has_its_methods_and_doctor_says_so() {
    start_dotnet 8 waiting
    pmflamegraph record --local "pid=$TARGET" kind=offcpu seconds=1 -o waits.folded >/dev/null
    expect_stack waits.folded ';App.Shop.Main_\[j\];App.Shop.waiting_\[j\];System.Threading.Thread.Sleep_'
    pmflamegraph doctor -p "$TARGET" >report || true
    grep -E 'runtime \.NET 8\.0\.[0-9]+: a profile shows its methods' report
}

test_the_fuzz_target_walks_its_recorded_scenes() {
    expect_seeds_get_through dotnet
}

test_the_compiler_from_its_start_to_its_end() {
    find_csharp_compiler
    pmflamegraph record --local hz=999 -o csc.folded -- "${COMPILER[@]}" -out:Shop.dll \
        "$WORKLOADS/dotnet/Shop.cs" >/dev/null
    expect_share csc.folded ';Microsoft.CodeAnalysis.CSharp.CommandLine.Program.Main_\[j\];' 10 100
    expect_share csc.folded ';\[(truncated|unreadable language frames)\]' 0 10
}
