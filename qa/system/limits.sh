# shellcheck shell=bash
# The collector when it is short of privilege, descriptors, locked memory or time.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

sampler_pid() {
    pgrep -P "$RECORDING" -f flamegraph-helper
}

test_a_low_soft_limit_on_descriptors_is_raised() {
    build_shapes
    spawn_gated ./shapes crowd 10 100 5
    RECORDER=(prlimit --nofile=64: pmflamegraph)
    record_gated pid="$TARGET" threads=yes attach=task
    expect_equal "$(grep ';crowd_member;burn' out.folded | cut -d ';' -f 2 | sort -u | wc -l)" 20
}

test_a_low_hard_limit_on_descriptors_is_named() {
    record_as_ordinary_user prlimit --nofile=64:64
    build_shapes
    spawn_gated "${AS_USER[@]}" ./shapes crowd 10 100 5
    expect_failure 1 "limit on open files (RLIMIT_NOFILE, ulimit -Hn) is 64" \
        "${RECORDER[@]}" record --local pid="$TARGET"
}

test_root_covers_more_threads_than_it_has_descriptors() {
    own_cgroup
    build_shapes
    spawn_gated in_cgroup "$CGROUP" ./shapes crowd 10 100 5
    RECORDER=(prlimit --nofile=$((64 + 2 * $(nproc --all))) pmflamegraph)
    record_gated pid="$TARGET" threads=yes
    expect_equal "$(grep ';crowd_member;burn' out.folded | cut -d ';' -f 2 | sort -u | wc -l)" 20
}

test_short_of_locked_memory_rings_shrink_and_then_both_limits_are_named() {
    record_as_ordinary_user prlimit --memlock=0:0
    (($(</proc/sys/kernel/perf_event_mlock_kb) == 516)) || skip "needs the default perf_event_mlock_kb"
    build_shapes
    spawn_gated "${AS_USER[@]}" ./shapes split 300
    target=$SPAWNED
    start_recording pid="$TARGET"
    # That job has taken all that this user may lock.
    expect_failure 1 "kernel.perf_event_mlock_kb" "${RECORDER[@]}" record --local pid="$target"
    expect_failure 1 "RLIMIT_MEMLOCK" "${RECORDER[@]}" record --local pid="$target"
    open_gate
    await_recording
    expect_contains "$(notes)" "Ring buffers are 512 KB rather than"
    expect_between $(($(quality samples) + $(quality lost))) 210 390 "samples, with the lost"
}

test_samples_that_overflow_a_ring_are_counted() {
    build_shapes
    spawn_gated ./shapes split 1000
    target=$SPAWNED
    start_recording pid="$TARGET"
    kill -STOP "$(sampler_pid)"
    open_gate
    wait "$target"
    kill -CONT "$(sampler_pid)"
    await_recording
    expect_between "$(quality lost)" 1 1300
    expect_between $(($(quality samples) + $(quality lost))) 700 1300 "samples, with the lost"
    expect_contains "$(notes)" "lost to full ring buffers"
}

test_a_stalled_worker_loses_nothing() {
    build_shapes
    spawn_gated ./shapes split 500
    target=$SPAWNED
    start_recording pid="$TARGET"
    worker=$(pgrep -P "$(sampler_pid)" -f "helper unwind")
    kill -STOP "$worker"
    open_gate
    wait "$target"
    kill -CONT "$worker"
    await_recording
    expect_samples ';main;split;' 500
}

test_an_ordinary_user_profiles_their_own_and_is_told_what_is_left_out() {
    record_as_ordinary_user
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid at 2"
    build_shapes
    record hz=299 -- ./shapes split 500
    expect_share out.folded '^shapes;_start;.*;main;split;' 90 100
    expect_contains "$(notes)" "Time spent in the kernel is left out"
    spawn sleep 60
    expect_failure 1 "no permission" "${RECORDER[@]}" record --local pid="$SPAWNED"
    expect_failure 1 "no permission" "${RECORDER[@]}" record --local stacks=kernel -- true
}

test_a_killed_worker_fails_the_job_and_a_killed_sampler_takes_its_worker_along() {
    spawn sleep 60
    target=$SPAWNED
    start_recording pid="$target"
    kill -KILL "$(pgrep -P "$(sampler_pid)" -f "helper unwind")"
    ! wait "$RECORDING" || fail "the job succeeded"
    expect_contains "$(cat out.log)" "worker died (Killed)"

    start_recording pid="$target"
    worker=$(pgrep -P "$(sampler_pid)" -f "helper unwind")
    kill -KILL "$(sampler_pid)"
    wait_until has_ended "$worker"
}

has_holders() {
    (($(ps -Lo cls= -p "$1" | grep -c FF) > 0))
}

test_killing_a_collector_while_it_holds_leaves_the_target_running() {
    need_root "for real-time holders"
    build_shapes
    spawn ./shapes deep 3000 1000 4000
    target=$SPAWNED
    for signal in STOP KILL KILL; do
        start_recording pid="$target" hz=4999
        sampler=$(sampler_pid)
        wait_until has_holders "$sampler"
        expect_contains "$(grep 'realtime timeout' "/proc/$sampler/limits")" 1000000
        kill "-$signal" "$sampler"
        # Its last words must not land in the next one's log.
        [[ $signal == STOP ]] || wait "$RECORDING" || true
    done
    wait "$target" || fail "the target ended with status $?"
}
