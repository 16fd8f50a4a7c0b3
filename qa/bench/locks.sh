# shellcheck shell=bash
# kind=lock against the workloads' own clocks, and what it costs them. causes.sh has the kinds that
# need tracepoints.
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"
need_root "to sample in the kernel"

MS=${LOCKS_MS:-10000}
ROUNDS=${LOCKS_ROUNDS:-10}
# Spins of 3 and 1 times this many microseconds, by so many threads, contend over 100,000 times a second.
read -ra FLOOD <<<"${LOCKS_FLOOD:-0.5 8}"

# measure WHAT LOCK COMMAND...
measure() {
    record_workload "kind=lock wakers=no" "${@:3}"
    blame_figures "$1" "\\[lock $2\\]"
}

wanted() {
    [[ ${LOCKS_PARTS:-$1} == *$1* ]]
}

build_locks
if wanted languages; then
    build_java_workloads
    java=$(java_home 17)/bin/java
    measure "C, holders that sleep" ledger_lock ./locks sleep "$MS"
    measure "C, holders that run" ledger_lock ./locks spin "$MS" 1000 2
    measure "C, one of each" ledger_lock ./locks mixed "$MS"
    measure "Java, a monitor" 'Locks.Ledger' "$java" Locks monitor "$MS"
    measure "Java, a ReentrantLock" '.*ReentrantLock' "$java" Locks reentrant "$MS"
    measure "Python, a Lock" ledger_lock "${PYTHON_LOCKS[@]}" with "$MS"
    measure "Python, the GIL" GIL "${PYTHON_LOCKS[@]}" gil "$MS"
fi
if wanted flood; then
    measure "C, a flood" ledger_lock ./locks spin $((2 * MS)) "${FLOOD[@]}"
    figure "  contended acquisitions" "$(calculate "$(truth contended) * 500 / $MS" 0)" "a second" at-least 100000
    slowdowns=()
    for ((round = 0; round < ROUNDS; round++)); do
        ./locks spin 2000 "${FLOOD[@]}" >truth
        alone=$(truth rounds)
        record_workload "kind=lock wakers=no" ./locks spin 2000 "${FLOOD[@]}"
        slowdowns+=("$(calculate "100 - 100 * $(truth rounds) / $alone" 1)")
    done
    median_figure "  slowed by" % at-most 5 "${slowdowns[@]}"
fi
