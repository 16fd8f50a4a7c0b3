# shellcheck shell=bash
# The whole host and the kernel's settings, through pmcd. Only a guest may run this, as it samples
# every process and changes those settings.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

# As Debian boots. The other files run at 2, the kernel's own default.
wrap_test() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it with make check-guest"
    trap 'echo 2 >/proc/sys/kernel/perf_event_paranoid' EXIT
    echo 3 >/proc/sys/kernel/perf_event_paranoid
    REAL_COLLECTOR=1 in_sandbox "$@"
}

test_the_agent_profiles_the_whole_host_with_its_kernel() {
    build_shapes
    spawn ./shapes kernel 600000
    wait_until has_used_cpu "$SPAWNED"
    job=$(run_job "scope=host seconds=0.5 hz=499")
    kill "$SPAWNED"
    expect_job "$job" "done"
    folded=$FLAMEGRAPH_STORE/$job.folded
    expect_share "$folded" '^\[host\];shapes;_start;.*;in_kernel;.*;vfs_read_\[k\]' 30 100 ';shapes;'
    # The test's own polling, in processes that began after the job.
    expect_share "$folded" '^\[host\];pminfo;' 1 90
    expect_equal "$(job_value "$job" lost)" 0
}

test_a_dump_of_the_whole_host_has_the_kernels_threads_and_not_its_own_collector() {
    spawn sleep 600
    wait_until grep -q '(sleep) S' "/proc/$SPAWNED/stat"
    pmflamegraph dump scope=host -o host.folded >report
    expect_contains "$(<report)" "of kthreadd: idle"
    expect_share host.folded '^\[host\];sleep;.*\[waits for a timer\];\[sleeping\]$' 0.1 10
    expect_files_lack flamegraph-help host.folded
}

test_debian_lets_an_owner_sample_only_through_the_agent() {
    local owner=(setpriv --reuid 60001 --regid 60001 --clear-groups)
    cp "$BUILT/bin/pmflamegraph" "$BUILT"/bin/flamegraph-{helper,monitor} .
    chmod 777 .
    expect_failure 1 "no permission to sample" "${owner[@]}" ./pmflamegraph record --local -o out.folded -- true
    spawn "${owner[@]}" sha256sum /dev/zero
    wait_until has_used_cpu "$SPAWNED"
    "${owner[@]}" ./pmflamegraph record pid="$SPAWNED" seconds=0.5 -o out.folded
    expect_share out.folded '^sha256sum;.*;__libc_start_main' 90 100
}

conf_of_test_debian_needs_sys_admin_of_an_agent_without_root() { printf '[agent]\nuser = daemon\n'; }
test_debian_needs_sys_admin_of_an_agent_without_root() {
    spawn sleep 600
    expect_job "$(start_job "pid=$SPAWNED seconds=0.1")" failed CAP_SYS_ADMIN
    echo 'capabilities = sys_admin, sys_ptrace, dac_read_search, syslog' >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
    expect_job "$(start_job "pid=$SPAWNED seconds=0.1")" "done"
}
