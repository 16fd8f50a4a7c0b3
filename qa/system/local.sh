# shellcheck shell=bash
# record --local, which needs no pmcd.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"

# shellcheck disable=SC2016
COUNTING='for ((i = 0; i < 100000; i++)); do :; done'

test_a_command_is_profiled_from_its_exec_and_keeps_its_streams_and_status() {
    local status=0
    pmflamegraph record --local hz=997 -o run.folded -- bash -c "cat; ($COUNTING); exit 7" \
        <<<"input" >out 2>log || status=$?
    expect_equal "$status" 7
    expect_equal "$(cat out)" input
    expect_contains "$(cat log)" "Written to run.folded"
    expect_share run.folded '^bash;.*execute_command' 50 100
    expect_equal "$(folded_count run.folded '^pmflamegraph')" 0
}

test_a_command_starts_as_it_would_without_us() {
    local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
    expect_equal "$(pmflamegraph record --local -o a.svg -- "${show[@]}")" "$("${show[@]}")"
    expect_equal "$(pmflamegraph record --local -o a.svg -- ls /proc/self/fd)" "$(ls /proc/self/fd)"
}

test_a_command_that_cannot_run_or_is_killed_exits_as_under_a_shell() {
    touch plain
    expect_failure 127 "cannot run absent" pmflamegraph record --local -o a.svg -- absent
    expect_failure 126 "cannot run ./plain" pmflamegraph record --local -o a.svg -- ./plain
    [[ ! -e a.svg ]] || fail "a command that never ran has a graph"
    # shellcheck disable=SC2016
    expect_failure 137 "Written to" pmflamegraph record --local -o a.svg -- sh -c 'kill -KILL $$'
    expect_failure 2 "put -- before" pmflamegraph record --local make
    expect_failure 2 "name no other" pmflamegraph record --local "pid=$$" -- true
}

test_a_command_outlives_its_seconds_and_gets_our_signals() {
    spawn pmflamegraph record --local seconds=0.1 -o a.svg -- \
        bash -c 'trap "exit 9" TERM; touch ready; while sleep 0.02; do :; done'
    wait_until test -s a.svg -a -e ready
    kill -TERM "$SPAWNED"
    local status=0
    wait "$SPAWNED" || status=$?
    expect_equal "$status" 9
}

test_a_dry_run_does_not_run_the_command() {
    expect_contains "$(pmflamegraph record --local --dry-run -- touch ran)" "events: "
    expect_no_output ls
}

shows_samples() {
    grep -aqE ' [1-9][0-9]* samples \(Ctrl-C' screen
}

test_a_terminal_shows_progress_and_its_ctrl_c_keeps_what_was_collected() {
    spawn_busy
    { wait_until shows_samples 2>/dev/null && printf '\003' && wait_until grep -q Written screen; } |
        TERM=xterm SHELL=/bin/bash script -qefc "exec pmflamegraph record --local pid=$SPAWNED seconds=600" screen
    expect_contains "$(cat screen)" " of 600 s, "
    grep -q execute_command flamegraph-*.svg
}

test_what_a_dying_collector_had_sent_is_kept() {
    spawn_busy
    local target=$SPAWNED status=0
    TERM=xterm SHELL=/bin/bash spawn script -qefc "exec pmflamegraph record --local pid=$target seconds=600 -o kept.json" screen
    wait_until shows_samples 2>/dev/null
    kill -KILL -- "-$(pgrep --parent "$(pgrep --parent "$SPAWNED")")"
    wait "$SPAWNED" || status=$?
    expect_equal "$status" 1
    expect_contains "$(jq .notes kept.json)" "the collector died"
    expect_between "$(jq .total kept.json)" 1 1000000
}

test_an_ordinary_user_profiles_their_own_command() {
    need_root "to become another user"
    (($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "kernel.perf_event_paranoid is above 2"
    # The build directory may be closed to others.
    cp "$BUILT"/bin/{pmflamegraph,flamegraph-{helper,monitor}} .
    install -d -o nobody home
    setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups \
        ./pmflamegraph record --local hz=997 -o home/own.folded -- bash -c "$COUNTING"
    expect_share home/own.folded '^bash;.*execute_command' 50 100
}
