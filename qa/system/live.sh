# shellcheck shell=bash
# The agent with the real collector.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() {
    need_root "samples with perf events"
    REAL_COLLECTOR=1 in_sandbox "$@"
}

test_the_demo_profiles_a_loaded_redis_down_to_main() {
    "$ROOT/qa/demo" redis.svg 1
    job=$(value_of control.job)
    cmp redis.svg "$FLAMEGRAPH_STORE/$job.svg"
    xmllint --noout redis.svg
    folded=$FLAMEGRAPH_STORE/$job.folded
    expect_share "$folded" '^redis-server;.*;main;aeMain' 95 100
    expect_equal "$(job_value "$job" samples)" "$(folded_count "$folded")"
    expect_equal "$(event_values samples count | awk '{ n += $1 } END { print n }')" "$(folded_count "$folded")"
}

test_a_users_job_is_stopped_and_a_killed_collectors_stacks_are_kept() {
    spawn setpriv --reuid 60001 --regid 60001 --clear-groups sha256sum /dev/zero
    wait_until grep -qx sha256sum "/proc/$SPAWNED/comm"
    stopped=$(as_user 60001 start_job "pid=$SPAWNED seconds=0 name=stopped")
    wait_until job_is "$stopped" samples '[1-9].*'
    killed=$(start_job "pid=$SPAWNED seconds=0 name=killed")
    wait_until job_is "$killed" samples '[1-9].*'
    as_user 60001 pmstore flamegraph.control.stop stopped
    kill -KILL "$(newest_child "$(agent_pid)" flamegraph-help)"
    expect_job "$stopped" "done"
    expect_job "$killed" failed "the collector was killed by signal 9"
    for job in "$stopped" "$killed"; do
        expect_equal "$(folded_count "$FLAMEGRAPH_STORE/$job.folded" '^sha256sum')" "$(job_value "$job" samples)"
    done
    wait_until agent_has_no_children
}

test_an_idle_target_gives_an_empty_graph_that_says_why() {
    spawn sleep 600
    wait_until grep -q '(sleep) S' "/proc/$SPAWNED/stat"
    job=$(run_job "pid=$SPAWNED seconds=0.2")
    expect_job "$job" "done"
    expect_contains "$(job_value "$job" notes)" kind=offcpu
    xmllint --noout "$FLAMEGRAPH_STORE/$job.svg"
}
