# shellcheck shell=bash
# How long a fetch takes while something else has stopped. Each figure is the median of three
# measurements of the 99th percentile, which alternate with those of the same agent at rest.
need_root "mounts a file system"
[[ -n ${FLAMEGRAPH_STORE:-} ]] ||
    exec unshare --mount "$ROOT/qa/sandbox" "$ROOT/qa/bench/run" --one "${BASH_SOURCE[0]}"
# shellcheck source=qa/support/stalls.sh
source "$ROOT/qa/support/stalls.sh"

# compare WHAT BEGIN END: the last two are commands.
compare() {
    local idle=() faulty=()
    for _ in {1..3}; do
        idle+=("$(time-agent fetch 2)")
        "$2"
        faulty+=("$(time-agent fetch 2)")
        "$3"
    done
    median_figure "p99 of a fetch at rest" us '' '' "${idle[@]}"
    median_figure "  $1" us at-most $((2 * $(median "${idle[@]}"))) "${faulty[@]}"
}

end_client() {
    kill -KILL "$SPAWNED" || true
    wait "$SPAWNED" 2>/dev/null || true
}

hang_store() {
    stall
    use_store
}

use_store() {
    start_job "pid=$$ seconds=0.1" >/dev/null
    spawn bash -c "while sleep 0.1; do talk-to-agent local: control.select=job=$STORED graph.svg; done >asked"
}

free_store() {
    recover
    end_client
    wait_until agent_has_no_children
}

hang_target() {
    stall
    JOB=$(start_job "pid=$TARGET seconds=0")
}

free_target() {
    recover
    pmstore flamegraph.control.stop "$JOB" >/dev/null
    await_job "$JOB"
}

hang_caller() {
    rm -f go
    echo text >"$(mktemp -p backing unread.XXXX | tee unread)"
    spawn_stuck_caller caller "mounted/$(basename "$(<unread)")"
    stall
    echo x >&3
    JOB=$(start_job "pid=$SPAWNED seconds=0")
}

free_caller() {
    free_target
    end_client
}

suspend_pminfo() { suspend_in_fetch 1 pminfo -f flamegraph; }

suspend_pmlogger() {
    rm -f archive.*
    suspend_in_fetch 2 pmlogger -h local: -c "$PWD/logger.conf" -l "$PWD/logger.log" archive
}

cp "$FLAMEGRAPH_CONF" plain.conf
use_stalling_store 60s
STORED=$(run_job "pid=$$ seconds=0.1")
compare "with the store hung, and nothing asking for it" stall recover
compare "with the store hung, a job ending and a graph asked for" hang_store free_store
compare "with the same requests, and the store answering" use_store free_store

cp "$(command -v sleep)" mounted/file
spawn mounted/file 600
TARGET=$SPAWNED
cp plain.conf "$FLAMEGRAPH_CONF"
restart_agent TERM
compare "with a job's target on a hung mount" hang_target free_target
compare "with a caller and a target whose address space is locked" hang_caller free_caller

printf '[collector]\nprogram = %s\n' "$BUILT/tools/fake-collector" >>"$FLAMEGRAPH_CONF"
restart_agent TERM
run_job "pid=$$ title=start,stacks:20000,finish" >/dev/null
shipped_group 100msec >logger.conf
compare "with a new pmlogger suspended in a fetch of 1 MB" suspend_pmlogger end_client
store_many_jobs 980
compare "with 1,000 jobs, and pminfo suspended in its fetch" suspend_pminfo end_client
