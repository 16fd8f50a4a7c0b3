# shellcheck shell=bash
# For tests and benchmarks of kind=lock, offwake and disk. Their workloads write to ./truth.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/waits.sh
source "$ROOT/qa/support/waits.sh"
# shellcheck source=qa/support/java.sh
source "$ROOT/qa/support/java.sh"

PYTHON_LOCKS=(/usr/bin/python3 "$ROOT/qa/workloads/python/locks.py")
export PYTHON_LOCKS

# build_locks [FLAG...]: ./locks
build_locks() {
    compile locks "${CC:-gcc}" -O2 -pthread "$@" "$ROOT/qa/workloads/locks.c"
}

build_disk() {
    compile disk gcc -O2 "$ROOT/qa/workloads/disk.c"
}

# record_workload "KEY=VALUE..." COMMAND...: all of its work, once it has started up.
record_workload() {
    local keys
    read -ra keys <<<"$1"
    [[ $1 == *hz=* ]] || keys+=(hz=199)
    spawn_gated "${@:2}" >truth
    local workload=$SPAWNED
    start_recording "pid=$TARGET" "${keys[@]}" >table
    sleep "${LOCKS_SETTLING:-0}"
    open_gate
    wait "$workload"
    kill -TERM "$RECORDING" 2>/dev/null || true
    await_recording
}

# long_share [REGEX]: of those stacks, the percentage whose other side is the long one of the two.
long_share() {
    local side="${1:-}.*\\[(held|woken) by\\];.*(hold|answer|acquire|compute)_"
    folded_share out.folded "${side}long" "$side(long|short)"
}

true_long_share() {
    awk '{ own[$1] = $2 } END { printf "%.2f\n", 100 * own["long"] / (own["long"] + own["short"]) }' truth
}

# expect_blame REGEX POINTS PERCENT: those stacks have the workload's total and its split.
expect_blame() {
    local share
    share=$(printf %.0f "$(true_long_share)")
    expect_between "$(percent_of_truth "$1" waited)" $((100 - $3)) $((100 + $3)) "/$1/, in percent of the waits,"
    expect_share out.folded "$1.*\\[(held|woken) by\\];.*_(long|short)" 85 100 "$1"
    expect_between "$(long_share "$1")" $((share - $2)) $((share + $2)) "the long side's share"
}

# blame_figures WHAT REGEX: the same, for a benchmark.
blame_figures() {
    figure "$1: error of a split of $(true_long_share)%" "$(calculate "sqrt(($(long_share "$2") - $(true_long_share)) ^ 2)")" points at-most 3
    figure "  error of the total" "$(calculate "sqrt(($(percent_of_truth "$2" waited) - 100) ^ 2)")" % at-most 5
    figure "  with either of the two as its cause" "$(folded_share out.folded "$2.* by\\];.*_(long|short)" "$2")" %
}

# use_guest_disk [DEVICE]: mounts a new ext4 at ./mounted until the test ends.
use_guest_disk() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it with make check-guest"
    mkfs.ext4 -qF -b 4096 -N 4096 -E lazy_itable_init=0,nodiscard "${1:-/dev/vda}" 400M
    mkdir mounted
    mount "${1:-/dev/vda}" mounted
    trap '! mountpoint -q mounted || umount -l mounted' EXIT
}
