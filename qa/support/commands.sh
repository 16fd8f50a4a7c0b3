# shellcheck shell=bash
# For tests that drive jobs through pmflamegraph.

# in_sandbox COMMAND...: for wrap_test, with ./flamegraph.conf. A test with "real" in its name gets
# the real collector; the others get qa/tools/fake-collector, whose script is the job's title.
in_sandbox() {
    touch flamegraph.conf
    [[ ${*: -1} == *_real_* ]] ||
        printf '[collector]\nprogram = %s\n' "$BUILT/tools/fake-collector" >>flamegraph.conf
    FLAMEGRAPH_CONF=$PWD/flamegraph.conf "$ROOT/qa/sandbox" "$@"
}

# A shell that keeps a CPU busy in many different stacks. Sets $SPAWNED.
spawn_busy() {
    # shellcheck disable=SC2016
    spawn bash -c 'while :; do printf -v x %s "${x:0:9}$((RANDOM / 7))"; [[ $x =~ 9$ ]]; done'
    wait_until grep -qx bash "/proc/$SPAWNED/comm"
}

# job_field ID FIELD [OPTION...]: as `pmflamegraph jobs OPTION...` lists it.
job_field() {
    pmflamegraph jobs --json "${@:3}" 2>/dev/null |
        jq -r --arg id "$1" ".[] | select(.id == \$id) | .$2"
}

# job_has_more_samples ID THAN [OPTION...]
job_has_more_samples() {
    local samples
    samples=$(job_field "$1" samples "${@:3}")
    ((${samples:-0} > $2))
}

# start_job KEY=VALUE...: one that runs until stopped. Sets $JOB once it has samples.
start_job() {
    JOB=$(pmflamegraph record --detach seconds=0 "$@")
    wait_until job_has_more_samples "$JOB" 0
}

# Waits until $JOB has made more records.
let_job_run() {
    wait_until job_has_more_samples "$JOB" "$(job_field "$JOB" samples)"
}

# stop_job [ID]: prints the path of its stored folded stacks.
stop_job() {
    pmflamegraph stop "${1:-$JOB}" >/dev/null
    find "$FLAMEGRAPH_STORE" -path "*${1:-$JOB}*.folded" | grep .
}
