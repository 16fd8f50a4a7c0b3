# shellcheck shell=bash
# For tests that talk to the agent under qa/sandbox. Metrics are named without "flamegraph.".

# in_sandbox COMMAND...: for wrap_test. The configuration is the output of conf_of_TEST, if there is
# such a function, after a line that selects qa/tools/fake-collector unless $REAL_COLLECTOR is set.
in_sandbox() {
    local own=conf_of_${*: -1}
    {
        [[ -n ${REAL_COLLECTOR:-} ]] || printf '[collector]\nprogram = %s\n' "$BUILT/tools/fake-collector"
        ! declare -F "$own" >/dev/null || "$own"
    } >sandbox.conf
    FLAMEGRAPH_CONF=$PWD/sandbox.conf BUILD=$BUILT "$ROOT/qa/sandbox" "$@"
}

# as_user UID COMMAND...: the command may be one of these functions.
as_user() {
    local uid=$1
    shift
    setpriv --reuid "$uid" --regid "$uid" --groups "${AS_GROUPS:-$uid}" \
        bash -euo pipefail -c "$(declare -f); \"\$@\"" as_user "$@"
}

# value_of METRIC
value_of() {
    pminfo -f "flamegraph.$1" | sed -n 's/^    value "\(.*\)"$/\1/p; s/^    value \([^"]*\)$/\1/p'
}

# job_value JOB METRIC
job_value() {
    pminfo -f "flamegraph.job.$2" | JOB=$1 awk '/^    inst \[/ { wanted = index($0, "\"" ENVIRON["JOB"] "\"]")
        sub(/^[^]]*\] value "?/, "") } wanted && NF { sub(/"$/, ""); print }'
}

job_is() {
    [[ $(job_value "$1" "$2") =~ ^($3)$ ]]
}

job_ids() {
    pminfo -f flamegraph.job.state | sed -n 's/^    inst \[[0-9]* or "\([^"]*\)".*/\1/p'
}

# start_job REQUEST: prints the job's id.
start_job() {
    pmstore flamegraph.control.start "$1" >/dev/null || fail "'$1' was refused: $(value_of control.error)"
    value_of control.job
}

await_job() {
    wait_until job_is "$1" state 'done|failed'
}

# run_job REQUEST: prints the job's id once it has ended.
run_job() {
    local job
    job=$(start_job "$1") || return
    await_job "$job"
    echo "$job"
}

# expect_job JOB STATE [WORDS_OF_ERROR]
expect_job() {
    await_job "$1"
    expect_equal "$(job_value "$1" state)" "$2" "the state (error: $(job_value "$1" error))"
    expect_contains "$(job_value "$1" error)" "${3:-}"
}

# expect_refusal METRIC VALUE PCP_ERROR REASON
expect_refusal() {
    expect_failure 1 "$3" pmstore "flamegraph.$1" "$2"
    expect_contains "$(value_of control.error)" "$4"
}

agent_pid() {
    newest_child "$SANDBOX_PMCD_PID" pmdaflamegraph
}

agent_answers() {
    [[ -n $(value_of agent.version) ]]
}

# pmcd answers nobody while it starts an agent, so no SIGHUP comes in the middle of that.
agent_is_back() {
    agent_answers || {
        kill -HUP "$SANDBOX_PMCD_PID"
        false
    }
}

# restart_agent SIGNAL
restart_agent() {
    local old
    old=$(agent_pid)
    kill "-$1" "$old"
    wait_until eval "[[ \$(agent_pid) != $old ]]"
    wait_until agent_is_back
}

private_logger_has_fetched() {
    find "$(pmconfig PCP_VAR_DIR | cut -d = -f 2)/flamegraph/archives" -name '*.0' -size +0 | grep -q .
}

# But for its monitor and its pmlogger.
agent_has_no_children() {
    (($(pgrep --parent "$(agent_pid)" --list-full | grep -vc 'pmlogger \|flamegraph-logger') == 1))
}

# event_values METRIC PARAMETER: of the records that a new reader gets at its first fetch.
event_values() {
    pminfo -f -x "flamegraph.event.$1" | LC_ALL=C sed -n "/flamegraph.event.param.$2 /{n;p}" |
        LC_ALL=C sed -n 's/^ *value "\{0,1\}\(.*[^"]\)"\{0,1\}$/\1/p'
}
