# shellcheck shell=bash
# pmcd keeps answering, whatever else has stopped. See also qa/guest/stuck-process.sh.
# shellcheck source=qa/support/stalls.sh
source "$ROOT/qa/support/stalls.sh"
wrap_test() { in_stalling_sandbox "$@"; }

spawn_target() {
    build_shapes
    cp shapes "$1"
    spawn "$1" split 600000
    TARGET=$SPAWNED
    wait_until has_used_cpu "$TARGET"
}

is_archived() {
    pmflamegraph replay -a archive --job "$1" -o replayed.folded 2>/dev/null &&
        (($(folded_count replayed.folded) == $(job_value "$1" samples)))
}

test_a_store_that_stops_answering_costs_only_the_files_of_jobs() {
    use_stalling_store 2s
    spawn_target ./busy
    start_shipped_logger archive 200msec
    before=$(run_job "pid=$TARGET seconds=0.3 hz=999") agent=$(agent_pid)
    stall
    expect_failure 1 "Try again" talk-to-agent local: "control.select=job=$before" graph.svg
    during=$(start_job "pid=$TARGET seconds=0.3 hz=999")
    expect_job "$during" failed "check the store $PWD/mounted/store"
    expect_between "$(job_value "$during" samples)" 1 400
    wait_until is_archived "$during"
    spawn pmflamegraph get "$before" -o got.folded
    expect_same_agent_to_answer "$agent"

    recover
    wait "$SPAWNED"
    cmp got.folded "backing/store/$before.folded"
    expect_job "$(start_job "pid=$TARGET seconds=0.3 hz=999")" "done"
    wait_until agent_has_no_children
}

test_an_agent_starts_without_its_store_and_lists_it_later() {
    use_stalling_store 60s
    spawn_target ./busy
    before=$(run_job "pid=$TARGET seconds=0.3 hz=999")
    stall
    # This leaves one of its threads stuck for good.
    expect_failure 1 "Try again" talk-to-agent local: "control.select=job=$before" graph.svg
    restart_agent KILL
    agent=$(agent_pid)
    expect_refusal control.select "job=$before" "Try again" "has not answered since the agent started"
    waiting=$(start_job "pid=$TARGET seconds=0.3 hz=999")
    wait_until job_is "$waiting" ended '[1-9].*'
    expect_same_agent_to_answer "$agent"

    recover
    expect_job "$waiting" "done"
    expect_job "$before" "done"
    expect_equal "$(job_ids | sort | xargs)" "$before $waiting"
    pmflamegraph get latest -o got.folded
    cmp got.folded "backing/store/$waiting.folded"
}

test_profiling_stays_switched_off_while_the_state_directory_is_silent() {
    state=$(dirname "$FLAMEGRAPH_STORE")
    mount_stalling "$state"
    restart_agent TERM
    pmstore flamegraph.control.enabled 0
    stall
    restart_agent TERM
    expect_refusal control.pid $$ "Try again" "whether profiling is switched off"
    recover
    wait_until eval "! pmstore flamegraph.control.pid $$ && [[ \$(value_of control.error) == 'profiling is switched off'* ]]"

    agent=$(agent_pid)
    stall
    expect_refusal control.enabled 1 "Try again" "holds only until the agent restarts"
    expect_equal "$(value_of control.enabled)" 1
    recover
    wait_until test ! -e backing/disabled
    expect_same_agent_to_answer "$agent"
}

test_a_caller_and_a_target_whose_programs_are_on_a_silent_mount() {
    mount_stalling mounted
    spawn_target mounted/busy
    spawn_stuck_caller mounted/caller
    agent=$(agent_pid)
    stall
    echo >&3
    wait_until grep -q answered called
    job=$(start_job "pid=$TARGET seconds=0 hz=99")
    wait_until job_is "$job" samples '[1-9][0-9]+'
    pmstore flamegraph.control.stop "$job"
    expect_job "$job" "done"
    expect_contains "$(job_value "$job" notes)" "The file system of $PWD/mounted/busy does not answer"
    expect_equal "$(folded_count "$FLAMEGRAPH_STORE/$job.folded")" "$(job_value "$job" samples)"
    expect_same_agent_to_answer "$agent"

    recover
    expect_share "$FLAMEGRAPH_STORE/$(run_job "pid=$TARGET seconds=0.5 hz=999").folded" ';main;' 95 100
}

# finish_fetching: pmcd answers others at each stop of the suspended client.
finish_fetching() {
    local client=$SPAWNED
    until has_ended "$client"; do
        ! is_stopped "$client" || { timeout 30 pminfo -f pmcd.version >/dev/null && kill -CONT "$client"; } ||
            fail "pmcd does not answer"
        sleep 0.02
    done
    wait "$client"
}

conf_of_test_a_suspended_client_that_lists_a_full_store_stalls_nobody() { printf '[access]\nread = everyone\n'; }
test_a_suspended_client_that_lists_a_full_store_stalls_nobody() {
    store_many_jobs 998
    for host in local: "127.0.0.1:$PMCD_PORT"; do
        suspend_in_fetch 1 pminfo -h "$host" -f flamegraph.job
        finish_fetching
        expect_equal "$(grep -c ' value "done"' printed)" 999
    done
}

conf_of_test_a_suspended_pmlogger_stalls_nobody_and_loses_nothing() {
    printf '[collector]\nprogram = %s\n' "$BUILT/tools/fake-collector"
}
test_a_suspended_pmlogger_stalls_nobody_and_loses_nothing() {
    job=$(run_job "pid=$$ title=start,stacks:20000,finish")
    shipped_group 100msec >logger.conf
    suspend_in_fetch 1 pmlogger -h local: -c "$PWD/logger.conf" -l "$PWD/logger.log" -s 12 archive
    finish_fetching
    is_archived "$job"
}
