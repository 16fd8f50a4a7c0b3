# shellcheck shell=bash
# pmflamegraph dump, tasks without a thread, and --no-idle.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/dump.sh
source "$ROOT/qa/support/dump.sh"

wrap_test() {
    need_root "reads other processes"
    "$@"
}

expect_native_waits() {
    local one="1 thread of stuck:"
    expect_dump "$one DEADLOCKED, waiting for the lock orders, held by refunder, tid N" \
        "$one DEADLOCKED, waiting for the lock accounts, held by payer, tid N" \
        "$one sleeping, waiting for a timer; HOLDS A LOCK that others wait for" \
        "3 threads of stuck: sleeping, waiting for the mutex at 0xN, held by sleeper, tid N" \
        "$one sleeping, waiting for the lock abandoned, held by tid N, which has ended or is not in the dump" \
        "$one sleeping, waiting for the lock urgent, held by sleeper, tid N" \
        "$one sleeping, waiting for the lock catalog, held by sleeper, tid N" \
        "$one sleeping, waiting for the lock prices, held by readers" \
        "$one sleeping, waiting for input" "  caller (tid N, fd N)" \
        "$one running" "    spin" "    descend, 101 times" \
        "4 threads of stuck: idle, waiting for a condition variable" \
        "$one idle, waiting for the end of sleeper, tid N" \
        "Deadlock in pid N: forgetful, tid N, waits for the lock twice, held by itself." \
        "20 threads: 3 deadlocked, 1 holding locks, 8 waiting for locks, 1 runnable, 2 waiting, 5 idle."
    expect_contains "$(<dump.txt)" "payer, tid N, waits for the lock orders, held by refunder, tid N"
    expect_stacks 2 ';\[lock catalog\];'
    expect_stacks 0 'truncated'
}

test_native_locks_are_named_with_their_holders_in_a_container() {
    build_stuck
    start_stuck_contained ./stuck waits
    expect_native_waits
    sleeper=$(grep -lx sleeper "/proc/$TARGET"/task/*/comm | cut -d / -f 5)
    expect_stacks 6 "\[held by sleeper, tid $sleeper\]"
}

test_a_stripped_static_program_still_has_its_deadlock_named() {
    build_stuck -static -s
    start_stuck ./stuck waits
    expect_dump "1 thread of stuck: DEADLOCKED, waiting for the mutex at 0xN, held by refunder, tid N" \
        "1 thread of stuck: DEADLOCKED, waiting for the mutex at 0xN, held by payer, tid N"
}

test_a_large_frame_of_zeros_is_not_taken_for_the_end_of_its_stack() {
    build_stuck
    start_stuck ./stuck blank
    expect_dump "1 thread of stuck: sleeping, waiting for a timer" "    clear_and_sleep"
    expect_stacks 0 truncated
}

switches() { cat "/proc/$TARGET"/task/*/status | awk '/ctxt_switches/ { n += $2 } END { print n }'; }

test_no_thread_is_stopped_or_woken_and_a_stopped_process_stays_so() {
    build_stuck
    start_stuck ./stuck crowd 300
    expect_dump "301 threads: 301 idle." "300 threads of stuck: idle, waiting for a condition variable"
    before=$(switches)
    dump
    expect_equal "$(switches)" "$before" "the target's context switches"
    kill -STOP "$TARGET"
    wait_until eval "dump && grep -q '^300 threads of stuck: stopped' dump.txt"
    is_stopped "$TARGET"
}

test_contention_is_never_taken_for_a_deadlock() {
    build_stuck
    start_stuck ./stuck contended
    dump every=10ms seconds=2 overhead=100%
    expect_contains "$(<dump.txt)" "These are sums over several dumps."
    expect_share dump.folded '\[lock (accounts|orders)\]' 5 80
    expect_files_lack eadlock dump.folded dump.log
    expect_equal $(($(folded_count dump.folded) % 5)) 0 "the threads of a part of a dump"
}

test_repeated_dumps_keep_to_the_overhead() {
    build_stuck
    start_stuck ./stuck crowd 200
    dump every=1ms seconds=1 overhead=0.1%
    expect_stacks 201 .
    expect_contains "$(<dump.log)" "within overhead="
}

test_python_locks() { expect_python_waits /usr/bin/python3; }
test_asyncio_tasks_with_their_chains_of_awaits() { expect_asyncio_tasks /usr/bin/python3; }
test_java_monitors_and_locks() { expect_java_waits 17; }

test_every_one_of_many_python_threads_has_its_frames() {
    start_stuck /usr/bin/python3 "$WORKLOADS/python/stuck.py" crowd 150
    expect_dump "150 threads of python3: sleeping, waiting for a condition variable"
    expect_stacks 150 ';await_reply \('
}

test_goroutines_of_a_stripped_program_are_apart_from_its_threads() {
    build_go parked parked.go -ldflags=-s
    expect_goroutines
    start_stuck ./parked 100
    expect_dump "25 parked goroutines of parked: sleeping, waiting for a sync.Mutex"
    expect_contains "$(pmflamegraph doctor -p "$TARGET" || true)" "dump and kind=wall add any parked goroutines"
    record kind=wall "pid=$TARGET" seconds=1 --group-by comm >table
    expect_between "$(folded_count out.folded '^\[comm parked\];\[parked goroutines\];parked;.*;main.post;.*;\[sleeping\]$')" \
        24900000 25100000 "the microseconds of 25 goroutines"
    threads=$(find "/proc/$TARGET/task" -mindepth 1 -maxdepth 1 | wc -l)
    expect_between "$(folded_count out.folded '^\[comm parked\];parked;')" \
        $((threads * 980000)) $((threads * 1020000)) "the threads' own microseconds"
    expect_contains "$(notes)" "apart from the threads' own"
    sed -n '/^Tasks without a thread/,$p' table | sed -n 3p | grep -E '^ *74\.[0-9]+% .* main.awaitReply$'
    record kind=wall "pid=$TARGET" seconds=0.3 tasks=no >table
    expect_files_lack goroutines out.folded
}

test_the_table_of_waits_leaves_idle_threads_out_and_says_how_much() {
    build_stuck
    start_stuck ./stuck waits
    expect_dump "4 threads of stuck: idle, waiting for a condition variable"
    record kind=wall "pid=$TARGET" seconds=0.5 -o all.pb.gz -o all.txt >table
    expect_files_lack await_work table
    grep -E '^Left out: threads that only wait for work, with 2[0-5]\.[0-9]+% of the total' table
    grep -q await_work all.txt
    for input in all.pb.gz out.folded; do
        pmflamegraph fold --no-idle "$input" >busy.folded 2>said
        expect_contains "$(<said)" "--no-idle removed 2"
        expect_equal "$(folded_count busy.folded ';lock_once;')" "$(folded_count out.folded ';lock_once;')"
        expect_files_lack await_work busy.folded
    done
}

test_dumps_are_exported_read_back_and_compared() {
    build_stuck
    start_stuck ./stuck crowd 3
    expect_dump "4 threads: 4 idle."
    dump -o calm.pb.gz
    start_stuck ./stuck waits
    expect_native_waits
    dump -o stuck.pb.gz -o stuck.txt -o stuck.svg -o stuck.speedscope.json
    pmflamegraph fold stuck.pb.gz -o again.txt
    expect_equal "$(sort again.txt)" "$(sort stuck.txt)"
    expect_contains "$(<stuck.svg)" "Deadlock in pid"
    expect_contains "$(<stuck.speedscope.json)" "[deadlock]"
    pmflamegraph diff calm.pb.gz stuck.pb.gz -o change.svg >changes
    expect_contains "$(<changes)" lock_once
    expect_files_lack '[running]' changes
}

test_an_ordinary_user_can_dump_their_own_process_only() {
    build_stuck
    record_as_ordinary_user
    start_stuck "${AS_USER[@]}" ./stuck crowd 3
    "${RECORDER[@]}" dump --local "pid=$TARGET" >report 2>&1
    grep -E '^4 threads: 4 idle|ptrace_scope' report
    expect_failure 1 "permission" "${RECORDER[@]}" dump --local pid=$$
}

test_what_makes_no_sense_is_refused() {
    expect_failure 2 "has no target" pmflamegraph dump --local
    expect_failure 2 "takes no kind=" pmflamegraph dump --local pid=$$ kind=cpu
    expect_failure 2 "already runs" pmflamegraph dump --local -- true
    expect_failure 2 "give kind=dump" pmflamegraph record --local pid=$$ every=1s
}
