# shellcheck shell=bash
# Waits, switches, page faults and counters, on workloads whose answers are known.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/waits.sh
source "$ROOT/qa/support/waits.sh"

wrap_test() {
    need_root "samples in the kernel"
    "$@"
}

SLEEPING=';\[sleeping\]$'

# expect_near_truth REGEX NAME PERCENT
expect_near_truth() {
    expect_between "$(percent_of_truth "$1" "$2")" $((100 - $3)) $((100 + $3)) "/$1/, in percent of $2,"
}

# The job's length in microseconds.
job_length() {
    jq '[.start, .end] | map((.[0:19] + "Z" | fromdate) * 1000 + (.[20:23] | tonumber)) | (.[1] - .[0]) * 1000' out.json
}

# expect_throughout REGEX: those stacks cover the whole job.
expect_throughout() {
    local length
    length=$(job_length)
    expect_between "$(folded_count out.folded "$1")" $((length - 3000)) $((length + 3000)) "the time of /$1/"
}

all_asleep() {
    ! grep -qv '^[0-9]* (.*) S ' "/proc/$1"/task/*/stat
}

# spawn_stuck COMMAND...: one that prints a line and then blocks for good.
spawn_stuck() {
    : >said
    spawn "$@" >>said
    wait_until test -s said
    wait_until all_asleep "$SPAWNED"
}

# pprof_length FILE: in microseconds. job_length is only within a millisecond.
pprof_length() {
    python3 - "$1" <<'END'
import gzip, sys
data = gzip.open(sys.argv[1])
def varint():
    byte = data.read(1)[0]
    return byte if byte < 128 else byte - 128 + (varint() << 7)
DURATION, LENGTH_DELIMITED = 10 << 3, 2
while (tag := varint()) != DURATION:
    value = varint()
    if tag & 7 == LENGTH_DELIMITED:
        data.read(value)
print(varint() / 1000)
END
}

test_wall_has_every_wait_and_adds_up_to_the_elapsed_time() {
    build_waits
    record kind=wall hz=99 -o out.svg -o out.pb.gz -- ./waits naps 4 >truth
    for function in short_nap middle_nap long_nap; do
        expect_near_truth ";$function;.*;\\[(sleeping|waiting for CPU)" "$function" 8
    done
    expect_between "$(folded_count out.folded ";long_nap;.*$SLEEPING")" 200000 "$(truth elapsed)" "sleep"
    expect_between "$(percent_of_truth . elapsed)" 100 1000 "all, in percent of main's time,"
    expect_between "$(folded_count out.folded)" 0 "$(pprof_length out.pb.gz)" "all"
    expect_share out.folded '\[truncated\]' 0 5
    expect_equal "$(jq -r '.count_name, .unit' out.json | xargs)" "microseconds nanoseconds"
    expect_output_lacks estimate notes
    for words in "Wall-Clock Flame Graph" "mostly on a CPU" "mostly off the CPUs"; do
        grep -q ">$words<" out.svg || fail "the graph lacks '$words'"
    done
}

test_wall_gives_each_thread_the_length_of_the_job_and_tells_preemption_from_sleep() {
    build_waits
    spawn ./waits crowd 600000
    wait_until grep -q '^Threads:.2' "/proc/$SPAWNED/status"
    record kind=wall threads=yes "pid=$SPAWNED" seconds=1.2
    for tid in "/proc/$SPAWNED"/task/*; do
        expect_throughout "\\(tid ${tid##*/}\\)"
    done
    expect_share out.folded ';\[waiting for CPU\]' 45 100
    expect_share out.folded ';jostle;compute;.*;\[waiting for CPU\];\[preempted\]$' 5 100
    expect_share out.folded "$SLEEPING" 0 1
}

# record_with_late_end KEY=VALUE...: for 1 s, as on a host so busy that the collector waits longer.
record_with_late_end() {
    local collector
    start_recording seconds=1 "$@"
    if collector=$(pgrep -P "$RECORDING" flamegraph) && kill -STOP "$collector"; then
        sleep 1.1
        open_gate
        sleep 1
        kill -CONT "$collector" || true
    fi
    await_recording
    expect_between "$(job_length)" 999000 1001000 "the job's length"
}

test_events_after_the_end_do_not_count_however_late_the_collector_is() {
    build_waits
    spawn_gated ./waits faults 100 >truth
    record_with_late_end kind=pagefault "pid=$TARGET"
    expect_between "$(folded_count out.folded)" 0 10 "the faults before the gate"
}

# An ordinary user's threads are polled.
test_time_after_the_end_does_not_count_however_late_the_collector_is() {
    build_waits
    record_as_ordinary_user
    spawn "${AS_USER[@]}" ./waits crowd 600000
    target=$SPAWNED
    wait_until grep -q '^Threads:.2' "/proc/$target/status"
    for _ in polled followed; do
        record_with_late_end kind=wall "pid=$target"
        expect_between "$(folded_count out.folded)" 1800000 2200000 "the two threads' time"
        expect_share out.folded ';\[waiting for CPU\]' 30 100
        RECORDER=(pmflamegraph)
    done
}

test_a_minimum_leaves_out_shorter_waits() {
    build_waits
    record kind=offcpu minwait=50ms -- ./waits naps 3 >truth
    expect_near_truth ';long_nap;' long_nap 8
    # On a busy machine some short ones last that long too, but then not asleep.
    expect_between "$(folded_count out.folded ";short_nap;.*$SLEEPING")" 0 $(($(truth short_nap) - 40000)) "short naps"
    record kind=offcpu minwait=1000s -- ./waits naps 1 >truth
    expect_contains "$(notes)" "No wait was as long as minwait="
}

test_a_deadlock_is_seen_throughout_with_or_without_frame_pointers() {
    for flags in -fomit-frame-pointer -O0; do
        build_waits "$flags"
        spawn_stuck ./waits deadlock
        record kind=offcpu "pid=$SPAWNED" seconds=0.3
        expect_throughout "^waits;_start;.*;main;(deadlock;)?credit;lock_both;.*futex.*_\\[k\\]$SLEEPING"
        expect_throughout ";start_thread;debit;lock_both;.*$SLEEPING"
        expect_equal "$(quality truncated)" 0 truncated
    done
    record kind=offcpu "tid=$SPAWNED" seconds=0.1 stacks=user
    expect_throughout .
    expect_files_lack '_[k]' out.folded
}

test_a_cgroup_has_its_sleepers_and_its_newcomers() {
    build_waits
    own_cgroup
    spawn_stuck in_cgroup "$CGROUP" ./waits deadlock
    start_recording kind=offcpu "cgroup=$CGROUP_PATH"
    (in_cgroup "$CGROUP" ./waits naps 2) >truth
    stop_recording
    expect_throughout ';credit;lock_both;'
    expect_near_truth ';long_nap;' long_nap 8
}

# after_a_rush KIND COMMAND: records a shell that runs COMMAND once its job has closed its events. A
# loaded machine may not let threads switch fast enough, so the collector is made to miss a ringful.
after_a_rush() {
    mkfifo go again
    spawn bash -c "read -r <go; ./waits rally 1 >rushed; read -r <again; $2; read -r <go"
    start_recording "kind=$1" hz=99 "pid=$SPAWNED"
    COLLECTOR=$(pgrep -P "$RECORDING" flamegraph)
    kill -STOP "$COLLECTOR"
    echo >go
    wait_until test -s rushed
    kill -CONT "$COLLECTOR"
    wait_until events_are -lt $(($(getconf _NPROCESSORS_ONLN) == 1))
    echo >again
}

# events_are -lt|-ge [MORE]: than two for each CPU, a ring's and the shell's, and so many more.
events_are() {
    test "$(find "/proc/$COLLECTOR/fd" -lname '*perf_event*' 2>/dev/null | wc -l)" "$1" \
        $((2 * $(getconf _NPROCESSORS_ONLN) + ${2:-0}))
}

test_threads_that_switch_too_often_are_sampled_by_time() {
    build_waits -fno-omit-frame-pointer
    after_a_rush wall "./waits rally 2500 500 >truth"
    wait_until test -s truth
    stop_recording
    expect_contains "$(notes)" "waits were sampled by time"
    expect_between "$(quality lost)" 1 1e9 lost
    expect_between "$(percent_of_truth ';main;(rally;)?rare_wait;' rare_wait)" 50 150 "the rare wait, in percent,"
    expect_share out.folded ';(quick|slow)_call;.*(sleeping|waiting)' 1 100
    expect_share out.folded ';serve;.*(sleeping|waiting)' 1 100
    expect_share out.folded '\[truncated\]' 0 25
}

test_events_come_back_after_a_rush_and_reach_children_born_meanwhile() {
    build_waits
    after_a_rush offcpu "./waits deadlock >said"
    wait_until test -s said
    # The child's two threads, which no burst would have as they never run.
    sleep 0.5
    wait_until events_are -ge $((2 * $(getconf _NPROCESSORS_ONLN)))
    sleep 0.2
    stop_recording
    expect_contains "$(notes)" "sampled by time"
    expect_between "$(folded_count out.folded ';credit;lock_both;')" 100000 1e9 "the child's wait"
}

test_the_time_of_2000_waking_threads_adds_up() {
    build_waits
    spawn ./waits many 2000 600000 400 >truth
    wait_until grep -q ready truth
    record kind=wall hz=99 "pid=$SPAWNED" seconds=4 >/dev/null
    expect_between $(($(folded_count out.folded) / 2001 / 40000)) 95 105 "the share of the threads' time"
    expect_contains "$(notes)" estimates
}

test_processes_that_live_between_two_polls_count_in_the_total() {
    build_waits
    # The rally switches too often to be followed.
    cat >script <<'END'
./waits rally 600000 >/dev/null &
rally=$!
./waits forks 5000 >truth &
echo "$$|$rally|$!" >others
wait $!
kill $rally
END
    record kind=wall hz=99 --group-by pid -- sh script >/dev/null
    expect_contains "$(notes)" "sampled by time"
    sed -Ei "/^\[pid ($(<others))\];/d" out.folded
    expect_between "$(percent_of_truth . lifetimes)" 75 125 "the share of the children's time"
}

test_a_blocked_python_thread_has_its_frames() {
    cat >stuck.py <<'END'
import threading
def wait_for_ever(lock):
    print("ready", flush=True)
    lock.acquire()
lock = threading.Lock()
lock.acquire()
wait_for_ever(lock)
END
    spawn_stuck /usr/bin/python3 stuck.py
    record kind=offcpu frames=script "pid=$SPAWNED" seconds=1
    expect_share out.folded ";<module> [^;]*;wait_for_ever [^;]*$SLEEPING" 1 100
}

test_an_ordinary_user_has_waits_and_faults_and_is_told_why_not_switches() {
    build_waits
    record_as_ordinary_user
    record kind=offcpu -- ./waits naps 4 >truth
    paranoid=$(</proc/sys/kernel/perf_event_paranoid)
    ((paranoid < 2)) || expect_contains "$(notes)" "sampled by time"
    if [[ $(notes) != *ptrace_scope* ]]; then
        expect_share out.folded ";main;(naps;)?long_nap;.*$SLEEPING" 1 100
    fi
    record kind=pagefault -- ./waits faults 40 >truth
    expect_share out.folded ';touch_many;' 1 100
    ((paranoid < 2)) ||
        expect_failure 1 "kernel.perf_event_paranoid to 1" "${RECORDER[@]}" record --local kind=csw -o x.folded -- true
}

test_events_are_counted_exactly_until_there_are_too_many() {
    build_waits
    spawn_gated ./waits faults 200 >truth
    record_gated kind=pagefault "pid=$TARGET"
    for function in touch_few touch_many; do
        expect_equal "$(folded_count out.folded ";$function;")" "$(truth "$function")" "$function"
    done
    expect_output_lacks estimate notes

    record kind=event event=minor-faults -o out.pb.gz -- ./waits faults 200000 >truth
    expect_contains "$(notes)" "The counts are estimates"
    expect_share out.folded ';touch_many;' 60 90
    expect_between "$(($(folded_count out.folded) + $(quality lost)))" 170000 230000 "faults"
    expect_contains "$(pmflamegraph render out.pb.gz)" minor-faults

    record kind=pagefault period=10 -- ./waits faults 400 >truth
    expect_between "$(folded_count out.folded ';touch_many;')" 250 350 "faults, one in ten"
}

test_switches_are_counted_by_stack() {
    build_waits
    record kind=csw -- ./waits naps 2 >truth
    expect_between "$(folded_count out.folded ';short_nap;.*do_nanosleep')" 15 30 "short naps" # a preemption in the call counts too
    expect_equal "$(folded_count out.folded ';long_nap;.*do_nanosleep')" 2 "long naps"
}

test_hardware_is_counted_or_its_absence_is_named() {
    build_waits
    if [[ $(pmflamegraph doctor || true) == *"no PMU"* ]]; then
        expect_failure 1 "has no PMU" pmflamegraph record --local kind=event event=cycles -o x.folded -- true
    else
        record kind=event event=cycles -- ./waits crowd 100
        expect_share out.folded ';compute' 50 100
    fi
    record kind=event event=task-clock -- ./waits crowd 100
    expect_share out.folded ';jostle;compute' 50 100
}

test_a_dry_run_names_the_events_and_the_budget() {
    plan=$(pmflamegraph record --local --dry-run kind=wall "pid=$$" 2>&1)
    expect_contains "$plan" "sampling: context-switches, every one"
    expect_contains "$plan" "sampling: the software CPU clock at 99 Hz"
    expect_contains "$plan" "budget: when threads switch too often"
}

test_a_collector_within_its_target_does_not_wake_itself() {
    own_cgroup
    spawn_stuck in_cgroup "$CGROUP" /usr/bin/python3 -uc 'import time; print(); time.sleep(600)'
    (in_cgroup "$CGROUP" pmflamegraph record --local kind=offcpu "cgroup=$CGROUP_PATH" seconds=1 \
        -o out.folded -o out.json) 2>out.log
    expect_contains "$(notes)" "the collector is within the target"
    # One that woke itself would drain each switch at once. A ring fills only when the collector's
    # start outruns it, and that is a fair reason to sample by time.
    [[ $(notes) == *"lost to full ring buffers"* ]] || expect_output_lacks "sampled by time" notes
    expect_throughout '^python3;'
    expect_share out.folded ';<module> ' 1 100 '^python3;'
}
