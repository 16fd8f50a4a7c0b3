# shellcheck shell=bash
# What each process gives up, and what the agent refuses to look at. With the real collector.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
wrap_test() {
    need_root "acts as other users"
    REAL_COLLECTOR=1 in_sandbox "$@"
}

OWNER=60001 SECRET=60002

# spawn_busy NAME UID [CGROUP]: a process of that name, busy in the kernel.
spawn_busy() {
    cp "$(command -v cat)" "$1"
    spawn ${3:+in_cgroup "$3"} setpriv --reuid "$2" --regid "$2" --clear-groups "./$1" /dev/zero >/dev/null
    wait_until grep -qx "$1" "/proc/$SPAWNED/comm"
}

# sampled_job REQUEST: prints the id of a job that has ended with some samples.
sampled_job() {
    local job
    job=$(start_job "$1 seconds=0 hz=999") || return
    wait_until job_is "$job" samples '[1-9][0-9][0-9]+'
    pmstore flamegraph.control.stop "$job" >/dev/null
    expect_job "$job" "done"
    echo "$job"
}

expect_status() {
    local status line
    status=$(tr '\t' ' ' <"/proc/$1/status")
    for line in "${@:2}"; do expect_contains "$status" "$line"; done
}

hard_limit() {
    sed -n "s/^Max $2  *[^ ]*  *\([^ ]*\).*/\1/p" "/proc/$1/limits"
}

expect_confined() {
    local uid none=0000000000000000
    uid=$(id -u nobody)
    wait_until grep -q '^Seccomp:.2' "/proc/$1/status"
    expect_status "$1" "Uid: $uid $uid $uid $uid" "CapPrm: $none" "CapAmb: $none" "NoNewPrivs: 1"
    expect_equal "$(<"/proc/$1/oom_score_adj")" 1000 "the score for the OOM killer"
    expect_equal "$(stat -c %u "/proc/$1/mem")" 0 "who may read its memory"
    expect_equal "$(hard_limit "$1" 'core file size') $(hard_limit "$1" 'file size')" "0 1073741824"
    expect_between "$(hard_limit "$1" processes)" 1 32768 "the limit on threads"
    test ! -e "/proc/$1/root/etc"
    descriptors=$(ls -l "/proc/$1/fd")
    for thing in perf_event summary "$FLAMEGRAPH_STORE"; do expect_lacks "$descriptors" "$thing"; done
    expect_lacks "$descriptors" "$FLAMEGRAPH_LOG"
    # A sanitizer needs more address space than any limit would leave.
    [[ $QA_BUILD_KIND != plain ]] || expect_equal "$(hard_limit "$1" 'data size')" 4294967296
}

# Sets $SAMPLER, $WORKER and $RENDERER to the processes of the one job that runs.
find_job_processes() {
    wait_until pgrep --parent "$(agent_pid)" --full 'flamegraph-helper collect' >sampler
    SAMPLER=$(<sampler)
    wait_until pgrep --parent "$SAMPLER" --full 'helper unwind' >worker
    wait_until pgrep --parent "$(agent_pid)" --full 'flamegraph-publisher publish' >publisher
    wait_until pgrep --parent "$(<publisher)" --full 'publisher render' >renderer
    WORKER=$(<worker) RENDERER=$(<renderer)
}

test_what_parses_a_targets_bytes_has_given_up_everything() {
    spawn sleep 600
    start_job "pid=$SPAWNED seconds=0"
    find_job_processes
    expect_confined "$WORKER"
    expect_confined "$RENDERER"
    expect_status "$WORKER" "CapBnd: 0000000000000000"
    expect_equal "$(<"/proc/$SAMPLER/oom_score_adj")" 1000 "the sampler's score for the OOM killer"
}

test_only_the_monitor_has_root_or_a_capability() {
    local none=0000000000000000 pid others=0
    spawn_busy busy $OWNER
    job=$(start_job "pid=$SPAWNED seconds=0 kind=wall")
    wait_until job_is "$job" samples '[1-9].*'
    find_job_processes
    wait_until private_logger_has_fetched
    for pid in $(pgrep --session "$SANDBOX_PMCD_PID" --runstates D,R,S); do
        [[ ! $(readlink "/proc/$pid/exe") =~ /(pmcd|flamegraph-monitor)$ ]] || continue
        expect_between "$(ps -o ruid= -p "$pid" | xargs)" 1 65535 "the uid of $(<"/proc/$pid/comm")"
        expect_status "$pid" "CapPrm: $none" "CapAmb: $none" "CapBnd: $none" "NoNewPrivs: 1"
        others=$((others + 1))
    done
    expect_equal $others 6 "the agent, its pmlogger, the publisher, the renderer, the sampler and the worker"
    for pid in "$(agent_pid)" "$(<publisher)" "$SAMPLER"; do
        expect_status "$pid" "Seccomp: 2" "Uid: $(stat -c '%u %u %u %u' "$FLAMEGRAPH_STORE")"
        expect_equal "$(stat -c %u "/proc/$pid/mem")" 0 "who may read its memory"
    done
}

test_the_monitor_is_small() {
    local object files=() objects=("$BUILT"/obj/monitor/*.o)
    # The linker says which of the library's files it takes.
    "${CC:-gcc}" "${objects[@]}" "$BUILT/obj/lib.a" -pthread -Wl,-Map=map -o monitor
    while read -r object; do
        mapfile -t -O ${#objects[@]} objects < <(find "$BUILT/obj/lib" -name "$object")
    done < <(grep -oP '^\S*lib\.a\(\K[^)]+' map | sort -u)
    mapfile -t files < <(cat "${objects[@]/%.o/.d}" | grep -oP '(?<![\w/])(lib|monitor)/\S+\.[ch]\b' | sort -u)
    expect_contains "${files[*]}" "lib/os/deny.c"
    expect_between "$(cd "$ROOT" && cat "${files[@]}" | wc -l)" 1000 3500 "its lines, with headers"
    expect_between "$(size "$BUILT/bin/flamegraph-monitor" | awk 'NR == 2 { print $1 }')" 10000 120000 "its bytes of code"
    expect_equal "$(readelf -d "$BUILT/bin/flamegraph-monitor" | grep -oP 'NEEDED.*\[\K[^.]+' | grep -v ^ld- | xargs)" libc
}

test_a_killed_monitor_takes_the_agent_with_it_and_both_come_back() {
    spawn_busy busy $OWNER
    old=$(agent_pid)
    job=$(start_job "pid=$SPAWNED seconds=0")
    wait_until job_is "$job" samples '[1-9].*'
    find_job_processes
    kill -KILL "$(pgrep --oldest --parent "$old" --full flamegraph-monitor)"
    wait_until has_ended "$old"
    wait_until agent_is_back
    wait_until has_ended "$WORKER"
    wait_until test -s "$FLAMEGRAPH_STORE/$job.json"
    sampled_job "pid=$SPAWNED"
}

# hidepid=invisible hides other users' processes from a sampler that is given no way to see them.
test_targets_are_found_where_proc_hides_them() {
    spawn_busy busy $OWNER
    for options in hidepid=2 hidepid=2,gid=60010; do
        # shellcheck disable=SC2016
        unshare --mount bash -euo pipefail -c "$(declare -f)"'
            mount -t proc -o "$1" proc /proc
            pmflamegraph record --local -o out.folded "pid=$2" seconds=0.5 hz=999 2>out.log
            FLAMEGRAPH_CONF= BUILD=$BUILT "$ROOT/qa/sandbox" pmflamegraph record -o agent.folded "pid=$2" seconds=0.5 hz=999 2>out.log
        ' - $options "$SPAWNED" || fail "with $options: $(<out.log)"
        expect_share out.folded '^busy;.*;__libc_start_main' 95 100
        expect_share agent.folded '^busy;.*;__libc_start_main' 95 100
    done
}

conf_of_test_the_agent_runs_without_root() { printf '[agent]\nuser = daemon\n'; }
test_the_agent_runs_without_root() {
    uid=$(id -u daemon)
    expect_status "$(agent_pid)" "Uid: $uid $uid $uid $uid" "NoNewPrivs: 1"
    monitor=$(pgrep --oldest --parent "$(agent_pid)" --full flamegraph-monitor)
    expect_status "$monitor" "Uid: $uid $uid $uid $uid" "NoNewPrivs: 1"
    expect_output_lacks sys_admin getpcaps "$monitor"
    expect_equal "$(value_of agent.privileged)" 1
    own_cgroup
    spawn_busy busy $OWNER "$CGROUP"
    for request in "pid=$SPAWNED" "cgroup=$CGROUP_PATH"; do
        job=$(sampled_job "$request")
        expect_share "$FLAMEGRAPH_STORE/$job.folded" '^busy;.*;__libc_start_main' 95 100
        grep -q ';ksys_read_\[k\]' "$FLAMEGRAPH_STORE/$job.folded"
    done
    owners=$SPAWNED
    spawn_busy roots 0
    expect_share "$FLAMEGRAPH_STORE/$(sampled_job "pid=$SPAWNED").folded" '^roots;.*;__libc_start_main' 95 100
    kill "$SPAWNED"
    SPAWNED=$owners
    job=$(as_user $OWNER sampled_job "pid=$SPAWNED")
    as_user $OWNER grep -q __libc_start_main "$FLAMEGRAPH_STORE/$job.folded"
    as_user $SECRET expect_refusal control.pid "$SPAWNED" "No permission" "may not read"

    wait_until agent_has_no_children
    start_job "pid=$SPAWNED seconds=0"
    find_job_processes
    expect_confined "$WORKER"
    kill -KILL "$SAMPLER"
    wait_until test ! -e "/proc/$WORKER/root"
}

conf_of_test_four_capabilities_are_enough_for_roots_jobs() {
    printf '[agent]\nuser = daemon\ncapabilities = perfmon, sys_ptrace, CAP_DAC_READ_SEARCH, syslog\n'
}
test_four_capabilities_are_enough_for_roots_jobs() {
    spawn_busy busy $OWNER
    job=$(sampled_job "pid=$SPAWNED")
    expect_share "$FLAMEGRAPH_STORE/$job.folded" '^busy;.*;__libc_start_main' 95 100
    grep -q ';ksys_read_\[k\]' "$FLAMEGRAPH_STORE/$job.folded"
    as_user $OWNER expect_refusal control.pid "$SPAWNED" "No permission" "cannot act as uid $OWNER"

    printf '[agent]\nuser = daemon\ncapabilities = perfmun\n' >bad.conf
    expect_failure 2 "none named 'perfmun'" pmdaflamegraph --check -c bad.conf
    printf '[agent]\nuser = pcp\n' >bad.conf
    expect_failure 2 "for the agent alone" pmdaflamegraph --check -c bad.conf
}

test_an_owner_sees_kernel_frames_only_if_the_kernel_would_show_them() {
    spawn_busy busy $OWNER
    job=$(as_user $OWNER sampled_job "pid=$SPAWNED")
    names=$(grep -o '[^;]*_\[k\]' "$FLAMEGRAPH_STORE/$job.folded" | sort -u | wc -l)
    if (($(</proc/sys/kernel/perf_event_paranoid) <= 1 && $(</proc/sys/kernel/kptr_restrict) == 0)); then
        expect_between "$names" 2 10000 "the number of kernel functions"
    else
        expect_equal "$names" 1 "the number of kernel functions"
        expect_contains "$(job_value "$job" notes)" "Kernel frames are shown as one"
    fi
}

test_an_owner_gains_nothing_through_a_program_that_it_cannot_read() {
    cp "$(command -v sha256sum)" setuid && chmod 4755 setuid
    cp "$(command -v sha256sum)" unreadable && chmod 711 unreadable
    mkfifo -m 666 gate
    for program in setuid unreadable; do
        spawn setpriv --reuid $OWNER --regid $OWNER --clear-groups sh -c "read -r _ <gate; exec ./$program /dev/zero"
        exec 3>gate
        job=$(as_user $OWNER start_job "pid=$SPAWNED seconds=0 hz=999")
        wait_until job_is "$job" started '[1-9].*'
        echo >&3 && exec 3>&-
        expect_job "$job" "done"
        expect_equal "$(folded_count "$FLAMEGRAPH_STORE/$job.folded" "^$program")" 0
        expect_contains "$(job_value "$job" notes)" "profile it"
        as_user $OWNER expect_refusal control.pid "$SPAWNED" "No permission" "may not read"
        kill "$SPAWNED"
    done
}

test_the_deny_list_holds_for_every_target() {
    own_cgroup
    printf '[access]\ndeny = user:%s, cgroup:%s/vault/\ndeny = unit:keys\n' $SECRET "$CGROUP_PATH" >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
    spawn_busy byuser $SECRET "$CGROUP/open"
    expect_refusal control.pid "$SPAWNED" "No permission" "the user of process $SPAWNED is on the deny list"
    spawn_busy bycgroup $OWNER "$CGROUP/vault/below"
    as_user $OWNER expect_refusal control.pid "$SPAWNED" "No permission" "the cgroup of process"
    spawn_busy byunit $OWNER "$CGROUP/system.slice/keys.service"
    spawn_busy allowed $OWNER "$CGROUP/vault2"
    for request in scope=host attach=task kind=wall; do
        job=$(sampled_job "cgroup=$CGROUP_PATH $request")
        expect_share "$FLAMEGRAPH_STORE/$job.folded" '^(\[host\];)?allowed;' 100 100
        expect_contains "$(job_value "$job" notes)" "deny list are left out"
    done
    expect_job "$(start_job "cgroup=$CGROUP_PATH comm=byuser attach=task")" failed "deny list"
    expect_output_lacks '"by' pminfo -f -x flamegraph.event.samples
}

test_a_process_that_joins_the_deny_list_is_left_out_from_then_on() {
    own_cgroup
    printf '[access]\ndeny = user:%s\n' $SECRET >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
    build_shapes
    spawn_gated in_cgroup "$CGROUP" ./shapes setuid 300 $SECRET
    job=$(start_job "cgroup=$CGROUP_PATH scope=host seconds=0 hz=999")
    wait_until job_is "$job" started '[1-9].*'
    open_gate
    wait "$SPAWNED"
    pmstore flamegraph.control.stop "$job"
    expect_job "$job" "done"
    expect_between "$(folded_count "$FLAMEGRAPH_STORE/$job.folded" ';split;')" 1 400
    expect_equal "$(folded_count "$FLAMEGRAPH_STORE/$job.folded" ';large_outer')" 0
}

conf_of_test_jobs_slow_down_to_share_the_cpu_budget() { printf '[jobs]\nmax_cpu = 0.001%%\n'; }
test_jobs_slow_down_to_share_the_cpu_budget() {
    spawn_busy busy $OWNER
    for job in "$(start_job "pid=$SPAWNED seconds=0 hz=999")" \
        "$(as_user $OWNER start_job "pid=$SPAWNED seconds=0 hz=999")"; do
        wait_until job_is "$job" slowdown '[2-9]|[1-9][0-9]+'
        expect_contains "$(job_value "$job" notes)" "To keep to its budget"
    done
    expect_equal "$(pgrep --count --session "$SANDBOX_PMCD_PID" --uid nobody --full 'flamegraph-helper unwind')" 2
    wait_until eval "[[ \$(ps -o nice= -p \$(pgrep -d , --session $SANDBOX_PMCD_PID --uid nobody --full 'helper unwind') | xargs) == '19 19' ]]"
}

conf_of_test_a_job_past_the_memory_budget_fails_and_keeps_what_it_has() { printf '[jobs]\nmax_memory = 1M\n'; }
test_a_job_past_the_memory_budget_fails_and_keeps_what_it_has() {
    spawn_busy busy $OWNER
    job=$(start_job "pid=$SPAWNED seconds=0 hz=999")
    expect_job "$job" failed "raise max_memory under [jobs]"
    expect_equal "$(folded_count "$FLAMEGRAPH_STORE/$job.folded")" "$(job_value "$job" samples)"
}
