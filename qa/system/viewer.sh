# shellcheck shell=bash
# The viewer, in Chromium. The scenarios are in qa/browser.
# shellcheck source=qa/support/browser.sh
source "$ROOT/qa/support/browser.sh"

# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"

test_frames_groups_and_lines_of_a_recording() {
    export SCRIPT=$WORKLOADS/python/shapes.py
    start_workload /usr/bin/python3 "$SCRIPT" threads
    pmflamegraph record --local "pid=$TARGET" seconds=1 hz=499 -o job.pb.gz >record.log 2>&1 ||
        fail "$(<record.log)"
    stop_workload
    run_scenarios views
}

test_a_key_hides_idle_threads() {
    spawn /usr/bin/python3 "$WORKLOADS/python/stuck.py" waits
    wait_until test -e ready
    pmflamegraph record --local "pid=$SPAWNED" kind=wall seconds=0.5 -o wall.pb.gz >record.log 2>&1 ||
        fail "$(<record.log)"
    run_scenarios idle
}

test_zoom_search_views_keys_and_links() {
    run_scenarios viewer
}

test_huge_hostile_differential_and_scriptless_graphs() {
    run_scenarios graphs
}
