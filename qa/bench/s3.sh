# shellcheck shell=bash
# What the S3 store costs, against SeaweedFS on loopback.
# shellcheck source=qa/support/s3.sh
source "$ROOT/qa/support/s3.sh"

spool_is_empty() { (($(value_of agent.spool_jobs) == 0)); }
wakeups() { awk '/^voluntary_ctxt/ { print $2 }' "/proc/$1/status"; }

bench_uploads() {
    local jobs=50 cpu began agent before
    start_seaweed
    make_bucket
    await_upload "$(quick_job)"

    # Without credentials, jobs collect in the spool and no uploader runs.
    rm credentials
    for ((i = 0; i < jobs; i++)); do
        await_job "$(start_job "pid=$$ title=start,stacks:2000,finish")"
    done
    wait_until agent_has_no_children
    figure "size of a job's files" "$(calculate "$(value_of agent.spool_bytes) / $jobs / 1024" 0)" KB
    cpu=$(value_of agent.job_cpu) began=$EPOCHREALTIME
    save_credentials "$SECRET"
    wait_until spool_is_empty
    figure "time to empty a spool of $jobs jobs" "$(calculate "$EPOCHREALTIME - $began" 1)" s
    wait_until agent_has_no_children
    figure "CPU time of an upload, over plain HTTP" "$(calculate "($(value_of agent.job_cpu) - $cpu) / $jobs / 1000" 1)" ms

    agent=$(agent_pid)
    sleep 0.5
    before=$(wakeups "$agent")
    sleep 3
    figure "wake-ups of the idle agent in 3 s" "$(($(wakeups "$agent") - before))" "" at-most 0
}

if [[ -n ${S3_URL:-} && -e s3.conf ]]; then
    bench_uploads
else
    in_s3_sandbox "$ROOT/qa/bench/run" --one "${BASH_SOURCE[0]}" uploads
fi
