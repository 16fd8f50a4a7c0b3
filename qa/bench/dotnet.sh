# shellcheck shell=bash
# Requests of 100 us, the same with no work but their calls, and the C# compiler.
# shellcheck source=qa/support/dotnet.sh
source "$ROOT/qa/support/dotnet.sh"
calls=$WORKLOADS/dotnet/split.calls

for version in 8 10; do
    start_dotnet "$version" split 100
    record_target all.folded 5000
    own_methods all.folded >split.folded
    accuracy_figures ".NET $version" split.folded "$DOTNET_MAIN" "$calls" "${DOTNET_SPLIT[@]}"
    cost_figure ".NET $version"
    stop_workload

    start_dotnet "$version" split 0
    record_target all.folded 5000
    own_methods all.folded >calls.folded
    figure ".NET $version, only calls: whole language stacks" "$(whole_share calls.folded "$DOTNET_MAIN")" % \
        at-least 98
    figure ".NET $version, only calls: impossible caller and callee pairs" \
        "$(impossible_pairs calls.folded "$calls" | wc -l)" pairs at-most 0
    stop_workload
done

pmflamegraph record --local hz=1999 -o csc.folded -- "${COMPILER[@]}" -out:again.dll \
    "$WORKLOADS/dotnet/Shop.cs" >/dev/null 2>&1
figure "the C# compiler, from start to end: whole stacks" \
    "$(calculate "100 - $(folded_share csc.folded ';\[(truncated|unreadable language frames)\]')")" % at-least 98
