# shellcheck shell=bash
# Loops of calls that come too fast to take each, against the same loops alone. They run in a guest
# whose clock counts instructions, so its figures hardly vary, but are not a real processor's.
# It has one CPU, so throughput is in calls for each second of the loop's own CPU time.
if [[ -z ${QA_GUEST:-} ]]; then
    cd "$ROOT" && exec qa/guest/run amd64 qa/bench/run qa/bench/bursts.sh
fi
# shellcheck source=qa/support/bursts.sh
source "$ROOT/qa/support/bursts.sh"

LOOP_MS=${BURSTS_MS:-15000}

# Of the loop that has just ended.
throughput() {
    awk '$1 == "calls" { calls = $2 } $1 == "cpu_ns" { print calls / $2 * 1e9 }' loop.out
}

# measure SHAPE WHAT KEY=VALUE...
measure() {
    local alone counted
    ./calls "$1" 500 >loop.out 2>/dev/null
    alone=$(throughput)
    record_loop "$1" "$LOOP_MS" "${@:3}"
    figure "$2: calls alone" "$(calculate "$alone" 0)" "a second"
    figure "  throughput kept" "$(calculate "100 * $(throughput) / $alone" 1)" % at-least 95
    figure "  error of a share of 75%" "$(calculate "sqrt(($(share_of_often) - 75) ^ 2)")" points at-most 3
    counted=$(latency count)
    [[ $counted != null ]] || counted=$(folded_count out.folded)
    figure "  error of the number of calls" "$(calculate "100 * $counted / $(<made) - 100" 1)" %
}

build_calls
measure reads "vfs of one-byte reads" kind=vfs
measure reads "vfs-latency of one-byte reads" kind=vfs-latency
measure tiny "latency of a tiny function" kind=latency function=churn@calls
measure short "latency of a short function" kind=latency function=churn@calls
measure spins "latency of a 30 us function" kind=latency function=spin@calls
for percentile in p50 p90; do
    figure "  error of its $percentile" "$(calculate "sqrt(($(latency "${percentile}_ns") / 300 - 100) ^ 2)")" % at-most 10
done
