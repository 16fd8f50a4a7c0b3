# shellcheck shell=bash
# The whole host, through pmcd. Only a guest may run this, as it samples every process.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
wrap_test() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it with make check-guest"
    REAL_COLLECTOR=1 in_sandbox "$@"
}

test_the_agent_profiles_the_whole_host_with_its_kernel() {
    build_shapes
    spawn ./shapes kernel 600000
    wait_until has_used_cpu "$SPAWNED"
    job=$(run_job "scope=host seconds=0.5 hz=499")
    kill "$SPAWNED"
    expect_job "$job" "done"
    expect_share "$FLAMEGRAPH_STORE/$job.folded" '^\[host\];shapes;_start;.*;in_kernel;.*;vfs_read_\[k\]' 30 100
    expect_equal "$(job_value "$job" lost)" 0
}
