# shellcheck shell=bash
# The figures of kind=alloc and kind=heap. Speed is in rounds for each second of the workload's own
# CPU time. Each function takes a command that lacks only its milliseconds.
# shellcheck source=qa/support/memory.sh
source "$ROOT/qa/support/memory.sh"

RUN_MS=${MEMORY_MS:-5000}
# A real machine's speed drifts, and the guest's does not.
RUNS=5
[[ -z ${QA_GUEST:-} ]] || RUNS=1

wants() {
    [[ -z ${MEMORY_CASES:-} || " $MEMORY_CASES " == *" $1 "* ]]
}

speed() {
    calculate "$(made rounds) / $(made cpu_ns) * 1e9" 3
}

# record_beside_alone KIND COMMAND...: sets $KEPT to the percentage of its speed that it has kept.
record_beside_alone() {
    local alone run kept=()
    for ((run = 0; run < RUNS; run++)); do
        "${@:2}" "${ALONE_MS:-$RUN_MS}" >made
        alone=$(speed)
        record_memory "kind=$1" -- "${@:2}" "$RUN_MS"
        kept+=("$(calculate "100 * $(speed) / $alone" 1)")
    done
    KEPT=$(median "${kept[@]}") KEPT_RANGE=$(spread "${kept[@]}")
}

# alloc_figures WHAT REGEX COMMAND...: the stacks that match have 75% of the bytes.
alloc_figures() {
    record_beside_alone alloc "${@:3}"
    figure "alloc, $1: error of a share of 75%" "$(calculate "sqrt(($(folded_share out.folded "$2") - 75) ^ 2)" 1)" points at-most 5
    figure "  error of the total" "$(calculate "sqrt((100 * $(folded_count out.folded) / $(made bytes) - 100) ^ 2)" 1)" % at-most 20
    figure "  speed kept ($KEPT_RANGE)" "$KEPT" % at-least 95
}

# leak_figures WHAT COMMAND...
leak_figures() {
    record_beside_alone heap "${@:2}"
    figure "heap, $1: the leak's share" "$(folded_share out.folded '[;.]leak([; ]|$)')" % at-least 70
    figure "  the temporaries' share" "$(folded_share out.folded '[;.](temporary|queued)')" %
    figure "  speed kept ($KEPT_RANGE)" "$KEPT" % at-least 95
}

# steady_figure WHAT COMMAND...
steady_figure() {
    record_memory kind=heap -- "${@:2}" "$RUN_MS"
    figure "heap, $1, no leak: the graph as part of the traffic" \
        "$(calculate "100 * $(folded_count out.folded) / $(made bytes)")" % at-most 2
}
