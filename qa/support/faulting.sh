# shellcheck shell=bash
# For qa/system/sanitizers.sh: a test that succeeds only if a fault of each process is reported.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() { REAL_COLLECTOR=yes in_sandbox "$@"; }

# fault PID
fault() {
    kill -SEGV "$1"
    wait_until grep -qa "==$1==ERROR: AddressSanitizer: SEGV" "$QA_SANITIZER_REPORT"
}

# child_of PID NAME
child_of() {
    wait_until pgrep --parent "$1" "$2" >/dev/null
    pgrep --oldest --parent "$1" "$2"
}

is_confined() {
    grep -q '^Seccomp:.2' "/proc/$1/status" && ! grep -q '^Uid:.0\>' "/proc/$1/status"
}

test_faults() {
    local sampler publisher worker renderer
    wait_until job_is "$(start_job "pid=$$ seconds=100")" state running
    sampler=$(child_of "$(agent_pid)" flamegraph-help)
    publisher=$(child_of "$(agent_pid)" flamegraph-publ)
    worker=$(child_of "$sampler" .)
    renderer=$(child_of "$publisher" .)
    wait_until is_confined "$worker"
    wait_until is_confined "$renderer"
    # Stopped, they outlive what they start.
    kill -STOP "$sampler" "$publisher"
    fault "$worker"
    fault "$renderer"
    kill -SEGV "$sampler" "$publisher"
    kill -CONT "$sampler" "$publisher"
    wait_until grep -qa "==$sampler==ERROR" "$QA_SANITIZER_REPORT"
    wait_until grep -qa "==$publisher==ERROR" "$QA_SANITIZER_REPORT"
    fault "$(agent_pid)"

    mkfifo input
    spawn pmflamegraph fold input
    exec 3>input
    fault "$SPAWNED"
}
