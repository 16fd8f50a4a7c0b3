# shellcheck shell=bash
# What takes the tracepoint of wake-ups: kind=offwake, and the holders of locks that record none.
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"

wrap_test() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it with make check-guest"
    "$@"
}

test_each_sleep_has_the_thread_or_the_timer_that_ended_it() {
    build_locks
    record_workload "kind=offwake -o out.svg" ./locks ask 2000 5000
    expect_blame ';await_answer;' 3 5
    expect_share out.folded ';await_answer;.*\[woken by\];locks_\[w\];.*;serve_\[w\];answer_(long|short)_\[w\];.*pipe_write_\[w\]' 95 100 ';await_answer;'
    expect_share out.folded ';tick;.*\[woken by\];\[timer\];asm_sysvec_apic_timer_interrupt_\[w\];.*hrtimer_wakeup_\[w\]' 90 100 ';tick;'
    expect_share out.folded ';idle_worker;.*(\[not woken yet\]|exit_group)' 99 100 ';idle_worker;'
    grep -q '>waker<' out.svg || fail "the graph has no colour for wakers"
    expect_contains "$(<table)" "[woken by] locks: serve > answer_long"
}

test_a_waker_outside_the_target_has_its_stack_and_none_of_its_own_sleeps() {
    build_locks
    cp locks server
    mkfifo asks answers
    spawn ./server server 0 5000 3<>asks 4<>answers
    record_workload kind=offwake ./locks client 1500 3<>asks 4<>answers
    expect_blame ';await_answer;' 3 5
    expect_share out.folded '^locks;.*;await_answer;.*\[woken by\];server_\[w\];.*;main_\[w\];serve_\[w\]' 95 100 ';await_answer;'
    expect_equal "$(folded_count out.folded '^server')" 0
}

test_a_flood_of_wake_ups_is_estimated() {
    build_locks
    record_workload kind=offwake ./locks ask 10000 200
    expect_contains "$(notes)" "are estimates"
    expect_share out.folded ';await_answer;.*\[woken by\];.*;answer_long_' 55 90 ';await_answer;'
    expect_between "$(percent_of_truth ';await_answer;' waited)" 70 110
}

test_readers_of_an_rwlock_are_blamed_by_their_releases() {
    build_locks
    record_workload kind=lock ./locks readers 3000 5000
    expect_share out.folded ';hold_short;.*\[lock index_lock\].*\[held by\];.*;hold_long_\[w\];pthread_rwlock_unlock' 40 100 ';hold_short;.*\[lock index_lock\]'
    expect_share out.folded 'unknown holder' 0 15
}

test_the_holders_of_rusts_locks_are_blamed_by_their_releases() {
    compile locks rustc -O --edition 2021 "$WORKLOADS/locks.rs"
    for lock in mutex rwlock; do
        LOCKS_SETTLING=2 record_workload "kind=lock overhead=50%" ./locks $lock 8000
        expect_blame '\[lock locks::(LEDGER|INDEX)' 3 10
    done
}

test_above_the_budget_releases_weigh_as_long_as_their_holds() {
    compile locks rustc -O --edition 2021 "$WORKLOADS/locks.rs"
    LOCKS_SETTLING=2 record_workload kind=lock ./locks mutex 15000
    expect_contains "$(notes)" "are estimates"
    expect_blame '\[lock locks::LEDGER' 5 10
}

test_threads_in_a_container_have_their_wakers() {
    build_locks
    record_workload kind=offwake unshare --pid --mount-proc --fork --kill-child ./locks ask 2000 5000
    expect_blame ';await_answer;' 3 5
}

test_a_kernel_without_the_tracepoint_gets_a_refusal() {
    build_locks
    mount -t tracefs none /sys/kernel/tracing
    trap 'umount -R /sys/kernel/tracing' EXIT
    mount -t tmpfs none /sys/kernel/tracing/events/sched
    mount -t tmpfs none /sys/kernel/tracing/events/block
    expect_failure 1 "this kernel has no tracepoint sched:sched_waking" pmflamegraph record --local kind=offwake -o out.folded -- true
    expect_failure 1 "this kernel has no tracepoint block:block_bio_queue" pmflamegraph record --local kind=disk -o out.folded -- true
    record_workload kind=lock ./locks readers 1000
    expect_contains "$(notes)" "who releases them is not seen: this kernel has no tracepoint"
    pmflamegraph doctor >report || true
    expect_contains "$(<report)" "kind=offwake needs the tracepoint sched:sched_waking"
}
