# shellcheck shell=bash
# Who may do what, with qa/tools/fake-collector.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() {
    need_root "acts as other users"
    in_sandbox "$@"
}

OWNER=60001 OTHER=60002 DENIED="No permission"
QUICK=title=start,stacks:2,finish

# Sets $SPAWNED to a process of that user.
spawn_as() {
    spawn setpriv --reuid "$1" --regid "$1" --clear-groups sleep 600
    wait_until grep -qx sleep "/proc/$SPAWNED/comm"
}

as_pcp() { as_user "$(id -u pcp)" "$@"; }

make_token() { (umask 077 && head -c 24 /dev/urandom | base64 >"$1"); }

start_pmproxy() {
    PROXY_PORT=$(free_port)
    spawn setpriv --reuid pcp --regid pcp --clear-groups pmproxy -f -A -i 127.0.0.1 -p "$PROXY_PORT" \
        -s "$(dirname "$PMCD_SOCKET")/../tmp/pmproxy.socket" -l - >pmproxy.log 2>&1
    wait_until web context >/dev/null
}

# web REQUEST [NAME=VALUE...]
web() {
    curl -s --noproxy '*' -G "http://127.0.0.1:$PROXY_PORT/pmapi/$1" "${@:2}"
}

test_users_profile_and_see_only_what_is_theirs() {
    spawn_as $OWNER
    as_user $OTHER expect_refusal control.pid "$SPAWNED" "$DENIED" "may not read process $SPAWNED"
    as_user $OWNER expect_refusal control.start "pid=$SPAWNED,$$" "$DENIED" "may not read process $$"
    as_user $OWNER expect_refusal control.start comm=sleep "$DENIED" "only root may name a target"
    as_user $OWNER expect_refusal control.hz 50 "$DENIED" "change the defaults"
    as_user $OWNER expect_refusal control.enabled 0 "$DENIED" "only root"
    dry=$(as_user $OWNER run_job "pid=$SPAWNED dryrun=yes")
    expect_contains "$(job_value "$dry" plan)" "owner=$OWNER:$OWNER"

    job=$(as_user $OWNER run_job "pid=$SPAWNED $QUICK")
    roots=$(run_job "pid=$SPAWNED $QUICK")
    expect_equal "$(as_user $OWNER value_of control.job)" "$job"
    expect_equal "$(as_user $OWNER job_ids | xargs)" "$dry $job"
    expect_equal "$(job_ids | xargs)" "$dry $job $roots"
    expect_equal "$(as_user $OWNER event_values samples job | uniq)" "$job"
    expect_no_output as_user $OTHER job_ids
    expect_no_output as_user $OTHER value_of control.job
    expect_output_lacks "$job" as_user $OTHER pminfo -f -x -l flamegraph.event flamegraph.job
    as_user $OTHER expect_refusal control.stop "$job" "$DENIED" "another user's"
    as_user $OTHER expect_refusal control.select "job=$job" "$DENIED" "another user's"
    as_user $OTHER expect_refusal control.select job=latest instance "no such job"
    for file in "$FLAMEGRAPH_STORE/$job".*; do
        as_user $OWNER cat "$file" >/dev/null
        as_user $OWNER test ! -w "$file"
        as_user $OTHER test ! -r "$file"
    done
    as_user $OWNER test ! -r "$FLAMEGRAPH_STORE/$roots.svg"
    grep -q "control.start: uid $OWNER (pid [0-9]*): job $job: pid=$SPAWNED" "$FLAMEGRAPH_LOG"
    grep -q "control.pid: refused uid $OTHER " "$FLAMEGRAPH_LOG"

    restart_agent TERM
    expect_equal "$(as_user $OWNER job_ids)|$(as_user $OTHER job_ids)" "$job|"
}

test_anonymous_callers_get_errors_even_when_there_is_nothing() {
    for metric in job.state event.samples event.jobs graph.svg; do
        expect_contains "$(pminfo -h 127.0.0.1 -f flamegraph.$metric 2>&1)" "$DENIED"
        expect_contains "$(as_pcp pminfo -f flamegraph.$metric 2>&1)" "$DENIED"
    done
    expect_failure 1 "$DENIED" pmstore -h 127.0.0.1 flamegraph.control.pid $$
    spawn_as "$(id -u pcp)"
    as_pcp expect_failure 1 "$DENIED" pmstore flamegraph.control.pid "$SPAWNED"
    expect_no_output as_pcp value_of control.error
}

conf_of_test_grants_go_to_users_and_groups() { printf '[access]\nprofile = user:%s, group:777\nread = group:888\n' $OWNER; }
test_grants_go_to_users_and_groups() {
    job=$(as_user $OWNER start_job "comm=anything seconds=0")
    as_user $OWNER pmstore flamegraph.control.hz 50
    as_user $OWNER expect_refusal control.enabled 0 "$DENIED" "only root"
    AS_GROUPS=5,777 as_user $OTHER run_job "pid=$$ $QUICK"
    AS_GROUPS=777 as_user $OTHER expect_refusal control.stop "$job" "$DENIED" "another user's"
    AS_GROUPS=888 as_user $OTHER expect_refusal control.pid $$ "$DENIED" "may not read"
    AS_GROUPS=888 as_user $OTHER expect_refusal control.stop "$job" "$DENIED" "only root and its owner"
    expect_equal "$(AS_GROUPS=888 as_user $OTHER job_value "$job" owner)" "uid:$OWNER"
    expect_equal "$(AS_GROUPS=888 as_user $OTHER job_value "$job" stoppable)" 0 "a reader's right to stop"
}

conf_of_test_a_token_works_through_pmproxy_and_is_never_echoed() {
    make_token web.token
    printf '[access]\nprofile = token:%s\n' "$PWD/web.token"
}
test_a_token_works_through_pmproxy_and_is_never_echoed() {
    token=$(<web.token)
    start_pmproxy
    context=$(web context -d hostspec=local: -d polltimeout=120 | jq .context)
    store() { web store -d "context=$context" -d "name=flamegraph.control.$1" --data-urlencode "value=$2" | jq .success; }
    fetch() { web fetch -d "context=$context" -d "names=flamegraph.$1" | jq -j '.values[0].instances[0].value'; }

    expect_equal "$(store pid $$)" false
    expect_contains "$(fetch control.error)" "counts as anonymous"
    expect_equal "$(store token "${token}x")" false
    expect_equal "$(store token "$token")" true
    expect_equal "$(store start "pid=$$ title=start,oddities,finish")" true
    job=$(fetch control.job)
    expect_job "$job" "done"
    expect_equal "$(store select job=latest)" true
    fetch graph.svg | cmp - "$FLAMEGRAPH_STORE/$job.svg"
    fetch graph.pprof | base64 -d | cmp - "$FLAMEGRAPH_STORE/$job.pb.gz"
    expect_contains "$(fetch graph.folded)" 'caf\xc3\xa9'
    expect_equal "$(store select "job=$job offset=$(($(fetch graph.size) - 7))")" true
    expect_equal "$(fetch graph.svg)" "$(tail -c 7 "$FLAMEGRAPH_STORE/$job.svg")"

    # The next connection starts with nothing.
    expect_output_lacks "$job" web fetch -d hostspec=local: -d names=flamegraph.control.job,flamegraph.job.url
    as_pcp pmstore flamegraph.control.start "pid=$$ $QUICK token=$token" >/dev/null
    await_job "$(job_ids | tail -n 1)"
    expect_contains "$(pmevent -h 127.0.0.1 -s 1 -t 0.01 -x "$token" flamegraph.event.jobs)" "$job"
    pminfo -f -x flamegraph >everything
    expect_files_lack "$token" everything "$FLAMEGRAPH_LOG" "$FLAMEGRAPH_STORE"
}

conf_of_test_a_grant_to_everyone_leaves_users_jobs_private() { printf '[access]\nprofile = everyone\n'; }
test_a_grant_to_everyone_leaves_users_jobs_private() {
    roots=$(run_job "pid=$$ $QUICK")
    pmstore -h 127.0.0.1 flamegraph.control.start "pid=$$ $QUICK"
    owners=$(pminfo -h 127.0.0.1 -f flamegraph.job.owner)
    expect_contains "$owners" everyone
    expect_lacks "$owners" "$roots"
}

conf_of_test_root_has_a_slot_whatever_others_do() { printf '[jobs]\nrunning = 1\nqueued = 1\n'; }
test_root_has_a_slot_whatever_others_do() {
    spawn_as $OWNER
    as_user $OWNER start_job "pid=$SPAWNED seconds=0"
    as_user $OWNER start_job "pid=$SPAWNED seconds=0"
    as_user $OWNER expect_refusal control.pid "$SPAWNED" "Try again" "queue is full"
    expect_job "$(start_job "pid=$$ $QUICK")" "done"
}

conf_of_test_no_user_takes_all_the_slots() { printf '[jobs]\nrunning = 3\nqueued = 3\n'; }
test_no_user_takes_all_the_slots() {
    spawn_as $OWNER && greedy=$SPAWNED
    spawn_as $OTHER
    for _ in 1 2 3 4; do as_user $OWNER start_job "pid=$greedy seconds=0"; done >ids
    as_user $OWNER expect_refusal control.pid "$greedy" "Try again" "of which 2 and 2 are yours"
    modest=$(as_user $OTHER start_job "pid=$SPAWNED seconds=0")
    waiting=$(as_user $OTHER start_job "pid=$SPAWNED seconds=0")
    expect_equal "$(job_value "$modest" state) $(job_value "$waiting" state)" "running queued"
    # The slot goes to whoever runs the fewest, though others have waited longer.
    pmstore flamegraph.control.stop "$modest"
    wait_until job_is "$waiting" state running
    expect_equal "$(value_of agent.queued)" 2
}

conf_of_test_no_user_pushes_out_what_others_have() {
    printf '[store]\nmax_jobs = 4\nmax_size = 1M\n[events]\nmax_size = 128K\n'
}
test_no_user_pushes_out_what_others_have() {
    spawn_as $OTHER
    modest=$(as_user $OTHER run_job "pid=$SPAWNED $QUICK")
    spawn_as $OWNER
    for stacks in 2 2 2 2 2 30000; do
        latest=$(as_user $OWNER run_job "pid=$SPAWNED title=start,stacks:$stacks,finish")
    done
    expect_equal "$(job_ids | xargs)" "$modest $latest"
    test -s "$FLAMEGRAPH_STORE/$modest.svg"
    expect_equal "$(as_user $OTHER event_values samples sequence | xargs)" "1 2"
}

test_no_user_fills_the_log_or_starts_jobs_without_end() {
    spawn_as $OWNER
    seq 500 | as_user $OWNER xargs -P 2 -I{} pmstore flamegraph.control.start "pid=$SPAWNED dryrun=yes" >/dev/null || true
    expect_contains "$(as_user $OWNER value_of control.error)" "120 jobs within a minute"
    as_user $OTHER expect_refusal control.hz 50 "$DENIED" "change the defaults"
    kill "$(agent_pid)"
    wait_until grep -q "uid $OWNER: [0-9]* more stores that were refused" "$FLAMEGRAPH_LOG"
    logged=$(grep -c "control.start: .*uid $OWNER " "$FLAMEGRAPH_LOG")
    counted=$(sed -n "s/.*uid $OWNER: \([0-9]*\) more stores.*/\1/p" "$FLAMEGRAPH_LOG")
    expect_between "$logged" 300 420 "the number of lines"
    expect_equal $((logged + counted)) 500
    grep -q "control.hz: refused uid $OTHER " "$FLAMEGRAPH_LOG"
}

# logged_stacks PROGRAM: how many records it gets into an archive, running as pcp.
logged_stacks() {
    local dir
    dir=$(mktemp -d -p .) && chown pcp "$dir"
    echo 'log mandatory on 50 msec { flamegraph.event }' >"$dir/config"
    as_pcp "$1" -h local: -c "$dir/config" -l "$dir/log" -s 3 "$dir/archive" || fail "$(<"$dir/log")"
    pmdumplog "$dir/archive" | awk '/fake;main/ { n++ } END { print n + 0 }'
}

test_only_the_real_pmlogger_reads_and_only_if_configured() {
    run_job "pid=$$ $QUICK"
    expect_equal "$(logged_stacks pmlogger)" 0
    printf '[access]\npmlogger = yes\n' >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
    expect_equal "$(logged_stacks pmlogger)" 2
    cp "$(command -v pmlogger)" .
    expect_equal "$(logged_stacks ./pmlogger)" 0
    printf '[access]\npmlogger = no\n' >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
    run_job "pid=$$ $QUICK"
    expect_equal "$(logged_stacks pmlogger)" 0
}

test_the_sandbox_works_for_an_ordinary_user_and_leaves_nothing() {
    mkdir -p copy/qa copy/build/bin
    cp "$ROOT"/{pmns,domain.h} "$BUILT/tools/fake-collector" copy
    cp "$ROOT/qa/sandbox" copy/qa
    cp "$BUILT"/bin/{pmdaflamegraph,flamegraph-{monitor,publisher,logger}} copy/build/bin
    printf '[collector]\nprogram = %s\n' "$PWD/copy/fake-collector" >copy/conf
    chmod -R a+rX copy
    status=0
    output=$(BUILD=build FLAMEGRAPH_CONF=copy/conf as_user $OWNER copy/qa/sandbox bash -c "$(declare -f)
        job_value \"\$(run_job \"comm=x $QUICK\")\" state; echo \$SANDBOX_PMCD_PID \$PCP_CONF; exit 7") || status=$?
    read -r -d '' state pmcd conf <<<"$output" || true
    expect_equal "$status $state" "7 done"
    test ! -e "$conf" -a ! -e "/proc/$pmcd"
}
