# shellcheck shell=bash
# The directory store, with qa/tools/fake-collector.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

# As root, each test has its own mounts.
wrap_test() {
    if ((EUID == 0)) && [[ -z ${OWN_MOUNTS:-} ]]; then
        OWN_MOUNTS=1 unshare --mount "$1" --wrapped "${@:3}"
    else
        in_sandbox "$@"
    fi
}

expect_unstored() {
    local job
    job=$(run_job "pid=$$ title=start,stacks:3,finish")
    expect_job "$job" failed "$FLAMEGRAPH_STORE: $1"
    expect_no_output job_value "$job" url
    expect_equal "$(event_values samples job | grep -c "$job")" 3
    expect_equal "$(event_values jobs state | tail -n 1)" failed
}

stored_jobs_are() {
    [[ $(find "$FLAMEGRAPH_STORE" -name '2*' -printf '%f\n' | cut -d. -f1 | sort -u | xargs) == "$*" ]]
}

test_a_store_that_was_removed_is_made_again() {
    rmdir "$FLAMEGRAPH_STORE"
    job=$(run_job "pid=$$ title=start,stacks:3,finish")
    expect_job "$job" "done"
    test -s "$FLAMEGRAPH_STORE/$job.svg"
    expect_equal "$(stat -c %a "$FLAMEGRAPH_STORE")" 711
}

test_a_job_that_the_store_could_not_take_is_still_listed_after_a_restart() {
    rmdir "$FLAMEGRAPH_STORE"
    touch "$FLAMEGRAPH_STORE"
    expect_unstored "Not a directory"
    job=$(value_of control.job)
    wait_until test -s "${FLAMEGRAPH_STORE%/*}/failed/$job.json"
    rm "$FLAMEGRAPH_STORE"
    restart_agent TERM
    expect_job "$job" failed "Not a directory"
}

conf_of_test_the_web_server_may_read_the_graphs_and_nothing_else() {
    printf '[store]\nurl = http://example.org/\ngroup = 60007\n'
}
test_the_web_server_may_read_the_graphs_and_nothing_else() {
    need_root "acts as another user"
    job=$(run_job "pid=$$ title=start,stacks:3,finish")
    as_user 60007 grep -q '<svg' "$FLAMEGRAPH_STORE/$job.svg"
    expect_failure 1 "Permission denied" as_user 60007 cat "$FLAMEGRAPH_STORE/$job.json"
    expect_failure 1 "Permission denied" as_user 60008 cat "$FLAMEGRAPH_STORE/$job.svg"
}

test_a_read_only_or_full_store_fails_the_job_and_leaves_no_part() {
    need_root "mounts a small file system"
    mount -t tmpfs -o ro tmpfs "$FLAMEGRAPH_STORE"
    expect_unstored "Read-only file system"
    mount -o remount,rw,size=12k "$FLAMEGRAPH_STORE"
    expect_unstored "No space left on device"
    expect_equal "$(ls -A "$FLAMEGRAPH_STORE")" "$(value_of control.job).json"
    umount "$FLAMEGRAPH_STORE"
}

conf_of_test_the_oldest_go_when_the_store_is_too_large() { printf '[store]\nmax_size = 1K\n'; }
test_the_oldest_go_when_the_store_is_too_large() {
    echo mine >"$FLAMEGRAPH_STORE/notes.svg"
    for _ in 1 2 3; do job=$(run_job "pid=$$ title=start,stacks:3,finish"); done
    wait_until stored_jobs_are "$job"
    expect_equal "$(job_ids)" "$job"
    expect_equal "$(value_of agent.store_bytes)" "$(cat "$FLAMEGRAPH_STORE/$job".* | wc -c)"
    test -e "$FLAMEGRAPH_STORE/notes.svg"
}

conf_of_test_old_jobs_go_with_nothing_to_prompt_it() { printf '[store]\nmax_age = 1s\n[events]\nmax_age = 1s\n'; }
test_old_jobs_go_with_nothing_to_prompt_it() {
    start_job "pid=$$ title=start,stacks:3,finish"
    wait_until grep -q 'is done' "$FLAMEGRAPH_LOG"
    wait_until stored_jobs_are ""
    expect_no_output job_ids
    wait_until eval "((\$(value_of agent.log_bytes) == 0))"
}

conf_of_test_damaged_jobs_are_listed_as_failed_and_pruned() {
    printf '[store]\nmax_jobs = 3\nurl = https://graphs.example/a\ndirectory = "%s/my store"\n' "$PWD"
}
test_damaged_jobs_are_listed_as_failed_and_pruned() {
    cut=$(run_job "pid=$$ title=start,finish")
    junk=$(run_job "pid=$$ title=start,finish")
    newer=$(run_job "pid=$$ title=start,finish")
    cd "$FLAMEGRAPH_STORE" || exit
    truncate -s 100 "$cut.svg"
    echo '{' >"$junk.json"
    sed -i 's/"version": 1,/"version": 2, "more": [1],/' "$newer.json"
    touch .partial-20200101-000000000-0123abcd.svg
    restart_agent TERM
    expect_job "$cut" failed "its SVG is missing or has changed"
    expect_job "$junk" failed "not JSON"
    expect_equal "$(job_value "$cut" url)$(job_value "$newer" url)" "https://graphs.example/a/$newer.svg"
    wait_until test ! -e .partial-20200101-000000000-0123abcd.svg
    last=$(run_job "pid=$$ title=start,finish")
    wait_until stored_jobs_are "$junk" "$newer" "$last"
}
