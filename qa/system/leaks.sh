# shellcheck shell=bash
# Nothing shows a job or a token to someone whom the agent would refuse. Each probe is also run where
# it must find the secret. qa/system/install.sh has the archives.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/leaks.sh
source "$ROOT/qa/support/leaks.sh"

wrap_test() {
    need_root "acts as other users"
    case ${*: -1} in
    *serve*) "$@" ;;
    *sasl*)
        printf 'mech_list: plain\nsasldb_path: %s\n' "$PWD/passwords" >pmcd.conf
        echo password | saslpasswd2 -p -c -f "$PWD/passwords" -a pmcd root
        SASL_CONF_PATH=$PWD in_sandbox "$@"
        ;;
    *) REAL_COLLECTOR=1 in_sandbox "$@" ;;
    esac
}

STRANGER=60002

# session_pids: of pmcd and the agent's processes, and of this test's own.
session_pids() {
    pgrep --session "$SANDBOX_PMCD_PID,0"
}

# proc_shows TEXT: whether this user finds it in /proc, among the files that describe the processes.
proc_shows() {
    local pid
    for pid in $PIDS; do
        grep -qsaF -- "$1" "/proc/$pid"/{cmdline,environ,comm,status,maps,mountinfo,cgroup,sched} && return
    done
    false
}

has_sampled() { pmflamegraph jobs --json | jq -e '.[0].samples > 0' >/dev/null; }

test_no_process_shows_a_running_request() {
    spawn sha256sum /dev/zero
    target=$SPAWNED
    spawn pmflamegraph record "pid=$target" seconds=0 "name=$SECRET" -o "$SECRET.svg" 2>record.log
    spawn pmflamegraph record --local "pid=$target" seconds=0 "title=$SECRET" -o local.svg 2>local.log
    wait_until newest_child "$SPAWNED" flamegraph-help
    wait_until has_sampled
    PIDS=$(session_pids) && export PIDS
    for text in "$SECRET" "pid=$target" "$(job_ids)"; do
        expect_failure 1 "" proc_shows "$text"
        expect_failure 1 "" as_user $STRANGER proc_shows "$text"
    done
    as_user $STRANGER proc_shows flamegraph-helper
}

test_no_file_of_the_agent_shows_a_job() {
    echo "$SECRET" >"$FLAMEGRAPH_LOG.prev"
    restart_agent TERM
    spawn sha256sum /dev/zero
    job=$(run_job "pid=$SPAWNED seconds=0.3 name=$SECRET")
    top=$(dirname "$PCP_CONF")
    found=$(files_showing "$SECRET" "$top")
    for file in "$FLAMEGRAPH_LOG" "$FLAMEGRAPH_LOG.prev" "$FLAMEGRAPH_STORE/$job.json"; do
        expect_contains "$found" "$file"
    done
    for uid in $STRANGER "$(id -u nobody)" "$(id -u pcp)"; do
        for text in "$SECRET" "$job" sha256sum; do
            expect_no_output as_user "$uid" files_showing "$text" "$top" "$FLAMEGRAPH_STORE/$job".{json,svg,folded}
        done
    done
}

test_a_name_from_sasl_gives_no_rights() {
    job=$(run_job "pid=$$ title=start,stacks:1,finish")
    expect_contains "$(pminfo -f flamegraph.job.state)" "$job"
    host="127.0.0.1:$PMCD_PORT?method=plain&username=root&password=password"
    pminfo -h "$host" -f flamegraph.job.state >answer
    grep -q 'Successful authentication for user "root' "$SANDBOX_LOGS/pmcd/pmcd.log"
    expect_contains "$(<answer)" "No permission"
    expect_failure 1 "No permission" pmstore -h "$host" flamegraph.control.enabled 0
    expect_failure 1 "No permission" pmstore -h "$host" flamegraph.control.start "pid=$$"
}

# expect_token_only_in_a_file: for a server whose output and messages come to the file `log`.
expect_token_only_in_a_file() {
    wait_until grep -q '^http://127' log
    local file address
    file=$(sed -n 's/.*with its token is in //p' log)
    address=$(<"$file")
    expect_equal "$(stat -c %a "$file")" 600
    expect_files_lack "${address#*#token=}" log
    curl -fsS --noproxy '*' -H "Authorization: Bearer ${address#*#token=}" "${address%#*}api/v1/about" >about
    kill "$SPAWNED"
    wait "$SPAWNED"
    test ! -e "$file"
}

test_serve_keeps_its_token_out_of_the_journal() {
    # The journal gives a service a connection to its socket.
    python3 -c 'import socket, sys
journal = socket.create_server("journal", family=socket.AF_UNIX)
with open("log", "wb", 0) as log:
    log.writelines(journal.accept()[0].makefile("rb"))' &
    wait_until test -e log
    spawn python3 -c 'import os, socket
stream = socket.socket(socket.AF_UNIX)
stream.connect("journal")
for fd in 1, 2:
    os.dup2(stream.fileno(), fd)
os.execvp("pmflamegraph", ["pmflamegraph", "serve", "-p", "0"])'
    expect_token_only_in_a_file
}

test_serve_keeps_its_token_out_of_a_log_file() {
    umask 022
    spawn pmflamegraph serve -p 0 >>log 2>&1
    expect_token_only_in_a_file
    expect_equal "$(stat -c %a log)" 644

    spawn pmflamegraph serve -p 0 >address
    wait_until grep -q '#token=' address
    expect_equal "$(stat -c %a address)" 600
}
