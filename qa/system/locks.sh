# shellcheck shell=bash
# kind=lock, as far as it needs no tracepoint. qa/guest/wakes.sh has the rest.
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"

wrap_test() {
    need_root "samples in the kernel"
    "$@"
}

LOCK="kind=lock wakers=no"

# expect_only_lock NAME [PERCENT]: idle threads and condition variables add nothing.
expect_only_lock() {
    expect_share out.folded ";\\[lock $1\\];\\[held by\\];" "${2:-97}" 100
}

test_a_mutex_is_named_and_its_holders_share_the_blame() {
    build_locks
    record_workload "$LOCK -o out.svg -o out.pb.gz" ./locks sleep 1500
    expect_only_lock ledger_lock
    expect_blame ';take_lock;.*\[lock ledger_lock\]' 5 5
    expect_share out.folded '\[held by\];locks_\[w\];.*;hold_long_\[w\];.*nanosleep.*;\[sleeping\]$' 30 90
    expect_files_lack idle_worker out.folded
    expect_equal "$(jq -r .count_name out.json)" microseconds
    grep -A 1 -m 1 -F 'take_lock  [lock ledger_lock]' table | grep -qE '\[held by\] locks: .*hold_long' ||
        fail "the table does not start with the answer: $(<table)"
    for words in "Lock Contention Flame Graph" waiter holder; do
        grep -q ">$words<" out.svg || fail "the graph lacks '$words'"
    done
    pmflamegraph render out.pb.gz -o again.folded
    expect_equal "$(sort again.folded)" "$(sort out.folded)"
    sed 's/hold_long/hold_other/g' out.folded >other.folded
    expect_contains "$(pmflamegraph diff out.folded other.folded -o change.svg 2>&1)" hold_other
}

test_a_holder_that_runs_is_sampled_where_it_runs() {
    build_locks
    record_workload "$LOCK hz=999 overhead=100%" ./locks spin 1000 1000 2
    expect_blame '\[lock ledger_lock\]' 15 10
    expect_share out.folded '\[held by\];.*;hold_(long|short)_\[w\];.*(clock_gettime|vdso)' 30 100
}

test_an_rwlock_names_its_writer_and_admits_that_readers_are_unknown() {
    build_locks
    record_workload "$LOCK" ./locks rwlock 1000
    expect_only_lock index_lock
    expect_blame '\[lock index_lock\]' 8 5
    record_workload "$LOCK" ./locks readers 1000
    expect_share out.folded ';hold_short;.*\[held by\];\[unknown holder\]$' 30 100 ';hold_short;'
    expect_files_lack 'hold_long_[w]' out.folded
    expect_contains "$(notes)" "wakers=no"
}

test_locks_without_symbols_have_addresses_even_in_a_stripped_static_program() {
    build_locks -static -s
    record_workload "$LOCK" ./locks fresh 1000
    expect_only_lock '0x[0-9a-f]+'
    expect_between "$(percent_of_truth . waited)" 95 105
    expect_share out.folded '\[held by\];locks_\[w\];' 80 100
}

test_a_deadlock_that_began_earlier_shows_both_sides_in_a_container() {
    build_locks
    spawn unshare --pid --fork --kill-child ./locks deadlock 0 >said
    wait_until test -s said
    record kind=lock wakers=no "pid=$(pgrep -P "$SPAWNED")" seconds=1.2
    expect_share out.folded ';lock_forwards;.*\[lock second_lock\];\[held by\];.*;lock_backwards_\[w\];.*\[lock ledger_lock\]' 45 55
    expect_share out.folded ';lock_backwards;.*\[lock ledger_lock\];\[held by\];.*;lock_forwards_\[w\];' 45 55
    expect_between "$(folded_count out.folded)" 2300000 2500000
}

test_a_flood_of_handovers_is_estimated() {
    build_locks
    record_workload "$LOCK" ./locks sleep 3000 30
    expect_contains "$(notes)" "are estimates"
    # Polling sees only a few dozen holders in this time. qa/bench/locks.sh measures the errors.
    expect_between "$(percent_of_truth '\[lock ledger_lock\]' waited)" 60 140
    expect_share out.folded '\[held by\];.*;hold_long_' 25 98
}

test_an_ordinary_user_sees_the_locks_of_their_own_program() {
    build_locks
    record_as_ordinary_user
    # Owners are read only once the worker runs, which on a busy machine can take a second.
    record kind=lock wakers=no -- ./locks sleep 5000 10000 >truth
    expect_only_lock ledger_lock
    # Without holding, a busy machine leaves too few holders for their split.
    expect_share out.folded '\[held by\];locks_\[w\];.*;hold_(long|short)_' 30 100
}

# expect_java_locks VERSION [OPTION...]
expect_java_locks() {
    local java
    java=$(java_home "$1")/bin/java
    # Waits have no lock's class until the worker has read the JVM.
    local LOCKS_SETTLING=1
    record_workload "$LOCK" "$java" "${@:2}" Locks monitor 3000 5000
    # On a busy machine a few waits end before their lock's class is read. An idle thread has 25%.
    expect_only_lock 'Locks.Ledger' 85
    expect_blame ';Locks\.hold .*\[lock Locks.Ledger\]' 8 8
    record_workload "$LOCK" "$java" "${@:2}" Locks reentrant 3000 5000
    expect_only_lock java.util.concurrent.locks.ReentrantLock 85
    expect_blame '\[lock java.util.concurrent.locks.ReentrantLock\]' 8 8
    record kind=lock wakers=no -- "$java" "${@:2}" Locks monitor 3000 10000 >truth
    expect_share out.folded ';Locks\.hold .*\[lock Locks.Ledger\];\[held by\];.*hold_' 50 100 ';Locks\.hold .*\[lock '
    spawn "$java" "${@:2}" Locks notify 0 >said
    wait_until test -s said
    record kind=lock wakers=no "pid=$SPAWNED" seconds=1
    expect_share out.folded ';Locks\.await_notice .*\[lock Locks.Ledger\];\[held by\];.*notify_and_stay' 90 100
}

test_javas_monitors_and_locks_are_named_by_their_classes() {
    build_java_workloads
    expect_java_locks 17 -Xshare:auto -XX:TieredStopAtLevel=1
}

# expect_python_locks PYTHON
expect_python_locks() {
    local LOCKS_SETTLING=1 # as for Java
    for shape in with rlock; do
        record_workload "$LOCK" "$1" "${PYTHON_LOCKS[1]}" "$shape" 1000
        expect_only_lock '(ledger_lock|GIL)'
        expect_blame ';hold_(long|short) .*\[lock ledger_lock\]' 8 10
    done
    record_workload "$LOCK" "$1" "${PYTHON_LOCKS[1]}" mixed 1000
    expect_share out.folded '\[held by\];.*;hold_short' 0 45 '\[lock ledger_lock\]'
    record_workload "$LOCK" "$1" "${PYTHON_LOCKS[1]}" gil 2500
    expect_only_lock GIL
    expect_share out.folded '\[held by\];.*;compute_long ' 50 100 '\[lock GIL\];\[held by\];.*;compute_(long|short) '
    expect_share out.folded '\[held by\];.*;compute_(long|short) ' 50 100
}

test_pythons_locks_and_its_gil_have_python_frames_on_both_sides() {
    expect_python_locks "${PYTHON_LOCKS[0]}"
}

test_a_holder_that_cannot_be_known_is_said_to_be() {
    record_workload "$LOCK" "${PYTHON_LOCKS[@]}" acquire 500
    expect_share out.folded '\[lock ledger_lock\];\[held by\];\[unknown holder\]$' 90 100
    rustc -O --edition 2021 "$WORKLOADS/locks.rs" -o locks
    record_workload "$LOCK" ./locks mutex 500
    expect_share out.folded '\[lock locks::LEDGER[^;]*\];\[held by\];\[unknown holder\]$' 97 100
    expect_between "$(percent_of_truth . waited)" 90 110
}

test_a_program_without_contention_is_told_so() {
    record kind=lock wakers=no -- sleep 0.2
    expect_equal "$(folded_count out.folded)" 0
    expect_contains "$(notes)" "No thread waited for a lock"
}
