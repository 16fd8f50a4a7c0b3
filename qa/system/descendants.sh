# shellcheck shell=bash
# pid= of a server's master process, whose workers were started before the job.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

wrap_test() {
    if [[ ${*: -1} == *_agent* ]]; then REAL_COLLECTOR=1 in_sandbox "$@"; else "$@"; fi
}

# start_family [PREFIX...]: an idle $MASTER with a busy $CHILD, and a busy $GRANDCHILD below an idle
# shell. PREFIX goes before the master's command, and $CHILD_PREFIX before the child's.
start_family() {
    build_shapes
    cp shapes child
    cp shapes grandchild
    spawn "$@" sh -c "${CHILD_PREFIX:-} ./child split 600000 &
        sh -c './grandchild split 600000 & wait' & wait"
    MASTER=$SPAWNED
    wait_until find_family
    wait_until has_used_cpu "$CHILD"
    wait_until has_used_cpu "$GRANDCHILD"
}

find_family() {
    CHILD=$(pgrep -x -P "$MASTER" child) && GRANDCHILD=$(pgrep -P "$(pgrep -x -P "$MASTER" sh || echo "$CHILD")" -x grandchild)
}

# record_family KEY=VALUE...: sets $CHILD_MS and $GRANDCHILD_MS to the CPU time that they got.
record_family() {
    kill -STOP "$CHILD" "$GRANDCHILD"
    wait_until is_stopped "$CHILD"
    wait_until is_stopped "$GRANDCHILD"
    local child grandchild
    child=$(cpu_ms "$CHILD") grandchild=$(cpu_ms "$GRANDCHILD")
    start_recording "$@"
    kill -CONT "$CHILD" "$GRANDCHILD"
    wait_until has_run_ms "$CHILD" $((child + 150))
    wait_until has_run_ms "$GRANDCHILD" $((grandchild + 150))
    kill -STOP "$CHILD" "$GRANDCHILD"
    stop_recording
    CHILD_MS=$(($(cpu_ms "$CHILD") - child)) GRANDCHILD_MS=$(($(cpu_ms "$GRANDCHILD") - grandchild))
}

test_existing_descendants_are_profiled_and_counted() {
    start_family
    record_family pid="$MASTER"
    expect_samples '^child;_start;.*;split;' "$CHILD_MS"
    expect_samples '^grandchild;_start;.*;split;' "$GRANDCHILD_MS"
    expect_equal "$(jq -r .target out.json)" "sh (pid $MASTER) with 3 descendants"
    expect_contains "$(pmflamegraph record --local --dry-run pid="$MASTER")" "process: $GRANDCHILD grandchild"

    record_family pid="$MASTER" children=no
    expect_equal "$(folded_count out.folded child)" 0
    expect_contains "$(notes)" "children=yes"
}

test_events_for_each_cpu_cover_descendants_too() {
    own_cgroup
    start_family in_cgroup "$CGROUP"
    record_family pid="$MASTER" attach=cpu
    expect_samples '^child;_start;.*;split;' "$CHILD_MS"
    expect_samples '^grandchild;_start;.*;split;' "$GRANDCHILD_MS"
}

test_a_list_as_pidof_prints_it_counts_each_process_once() {
    start_family
    record_family "pid=$GRANDCHILD" "$CHILD" "$MASTER"
    expect_samples '^child;' "$CHILD_MS"
    expect_samples '^grandchild;' "$GRANDCHILD_MS"
    expect_contains "$(jq -r .target out.json)" "(pid $MASTER) with 1 descendant"
}

test_descendants_that_are_not_permitted_are_named() {
    record_as_ordinary_user
    cp "$(command -v setpriv)" as-root
    chmod u+s as-root
    CHILD_PREFIX='./as-root --reuid 0' start_family "${AS_USER[@]}"
    record_family pid="$MASTER"
    expect_samples '^grandchild;_start;.*;split;' "$GRANDCHILD_MS"
    expect_equal "$(folded_count out.folded '^child')" 0
    expect_contains "$(notes)" "No permission to profile 1 of the 3 descendants: child (pid $CHILD)."
}

test_the_agent_takes_descendants_and_lists_with_blanks() {
    start_family
    pmstore flamegraph.control.seconds 1
    pmstore flamegraph.control.pid "$MASTER"
    job=$(value_of control.job)
    expect_job "$job" "done"
    expect_share "$FLAMEGRAPH_STORE/$job.folded" '^(grand)?child;' 90 100

    job=$(run_job "pid=$CHILD $GRANDCHILD seconds=0.1")
    expect_job "$job" "done"
    expect_contains "$(job_value "$job" request)" "pid=$CHILD,$GRANDCHILD "
}
