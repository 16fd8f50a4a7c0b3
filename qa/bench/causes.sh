# shellcheck shell=bash
# kind=offwake, kind=disk and the locks that record no holder, against the workloads' own clocks and
# counts. They need tracepoints, and so run in the guest, as bursts.sh does.
if [[ -z ${QA_GUEST:-} ]]; then
    cd "$ROOT" && exec qa/guest/run amd64 env "CAUSES_PARTS=${CAUSES_PARTS:-}" qa/bench/run qa/bench/causes.sh
fi
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"

MS=${CAUSES_MS:-15000}
# The emulated collector takes that long to read a runtime.
export LOCKS_SETTLING=2

wanted() {
    [[ ${CAUSES_PARTS:-$1} == *$1* ]]
}

# measure_wakers WHAT COMMAND...
measure_wakers() {
    record_workload kind=offwake "${@:2}"
    blame_figures "offwake, $1" 'await_answer'
}

# measure_disk WHAT COMMAND...
measure_disk() {
    record_workload kind=disk "${@:2}"
    figure "disk, $1: error of the split" \
        "$(calculate "sqrt(($(folded_share out.folded move_long 'move_(long|short)') - $(true_long_share)) ^ 2)")" points at-most 3
    figure "  error of the total" "$(calculate "sqrt(($(percent_of_truth 'move_(long|short)' bytes) - 100) ^ 2)")" % at-most 5
}

java=$(java_home 17)/bin/java
if wanted native; then
    build_locks
    build_disk
    use_guest_disk
    measure_wakers C ./locks ask "$MS" 5000
    measure_wakers "C, above the budget" ./locks ask "$MS" 200
    ./locks ask 1000 2 >truth
    alone=$(calculate "$(truth rounds) / $(truth ran)" 8)
    measure_wakers "C, a flood" ./locks ask "$MS" 2
    figure "  wake-ups" "$(calculate "2000 * $(truth rounds) / $MS" 0)" "a second"
    figure "  rounds for its own CPU time, fewer by" "$(calculate "100 - 100 * $(truth rounds) / $(truth ran) / $alone" 1)" % at-most 5
    compile locks rustc -O --edition 2021 "$WORKLOADS/locks.rs"
    for lock in mutex rwlock; do
        record_workload kind=lock ./locks $lock "$MS"
        blame_figures "lock, Rust's $lock, above the budget" '\[lock locks::'
    done
    measure_disk "C, direct writes" ./disk direct mounted/file 16
    measure_disk "C, reads" ./disk read mounted/file 16
    measure_disk "C, a flood of buffered writes" ./disk buffered mounted/other 200 1024
fi
if wanted languages; then
    [[ -d mounted ]] || use_guest_disk
    measure_wakers Python "${PYTHON_LOCKS[@]}" ask "$MS"
    measure_disk Python "${PYTHON_LOCKS[@]}" disk 0 mounted/python
    record_workload kind=lock "${PYTHON_LOCKS[@]}" acquire "$MS" 10000
    blame_figures "lock, Python's acquire()" '\[lock ledger_lock\]'
    build_java_workloads
    measure_wakers Java "$java" -Xshare:auto -XX:TieredStopAtLevel=1 Locks ask "$MS" 10000
    measure_disk Java "$java" -Xshare:auto -XX:TieredStopAtLevel=1 -Dfile=mounted/java Locks disk 0
fi
