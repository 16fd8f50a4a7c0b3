# shellcheck shell=bash
# A restart of the agent, a reader that leaves or a full disk loses no profile.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

wrap_test() { in_sandbox "$@"; }

archive_has() {
    pmflamegraph replay -a "${FLAMEGRAPH_STORE%/*}/archives" --job "$1" -o replayed.folded 2>replay.log &&
        cmp -s replayed.folded "$FLAMEGRAPH_STORE/$1.folded"
}

has_samples() { (($(job_value "$1" samples) > 0)); }

test_jobs_just_before_a_restart_reach_the_archive() {
    # No fetch of the agent's pmlogger can come between.
    wait_until newest_child "$(agent_pid)" pmlogger
    logger=$(newest_child "$(agent_pid)" pmlogger)
    kill -STOP "$logger"
    ended=$(run_job "pid=$$ title=start,stacks:100,finish")
    running=$(start_job "pid=$$ seconds=0")
    wait_until has_samples "$running"
    restart_agent TERM
    kill -KILL "$logger" || true
    wait_until archive_has "$ended"
    wait_until archive_has "$running"
    expect_contains "$(cat replay.log)" "the agent"
}

test_a_waiting_record_gets_its_profile_from_the_next_agent() {
    spawn pmflamegraph record "pid=$$" seconds=0 -o out.folded 2>record.log
    wait_until eval "[[ -n \$(job_ids) ]]"
    job=$(job_ids)
    wait_until has_samples "$job"
    restart_agent TERM
    wait "$SPAWNED" || status=$?
    expect_equal "${status:-0}" 1 "the status of a job that was cut short"
    expect_contains "$(cat record.log)" "$job"
    cmp out.folded "$FLAMEGRAPH_STORE/$job.folded"
}

test_a_reader_that_leaves_does_not_cost_the_file() {
    mkfifo unread
    # Opened for reading only so that it can be opened for writing.
    exec 5<>unread
    exec 6>unread 5<&-
    pmflamegraph record "pid=$$" title=start,stacks:3,finish -o out.svg >&6 2>&6 || status=$?
    expect_equal "${status:-0}" 141
    grep -q '</svg>' out.svg
}

test_a_file_that_cannot_be_made_is_refused_before_sampling() {
    for path in /proc/out.svg "$(printf %0300d 0).svg" "$PWD/sandbox.conf/out.svg"; do
        expect_failure 1 "cannot write" pmflamegraph record "pid=$$" -o "$path"
    done
    expect_no_output job_ids
}

test_a_local_profile_is_kept_elsewhere_if_its_file_fails_at_the_end() {
    mkdir gone
    TMPDIR=$PWD expect_failure 1 "The profile is kept in $PWD/flamegraph-" \
        pmflamegraph record --local -o gone/out.svg -- bash -c 'rmdir gone; while ((SECONDS < 1)); do :; done'
    pmflamegraph fold flamegraph-*.pb.gz >/dev/null
}

test_a_cut_archive_says_so() {
    cp "$ROOT"/qa/fixtures/releases/first/archive/* .
    truncate -s 400 example.0
    expect_failure 2 "cannot read the archive example to its end" pmflamegraph replay -a example
}

test_a_mistyped_zone_is_refused() {
    archive=$ROOT/qa/fixtures/releases/first/archive/example
    for zone in Europe/Pariss PST +02:00; do
        expect_failure 2 "no time zone '$zone'" pmflamegraph jobs -a "$archive" -Z "$zone"
    done
    expect_contains "$(pmflamegraph jobs -a "$archive" -Z EST5EDT)" " 04:33:04"
    expect_contains "$(pmflamegraph jobs -a "$archive" -Z Asia/Tokyo)" " 18:33:04"
    started=$(pmflamegraph jobs -a "$archive" --json | jq -r '.[0].start')
    ended=$(pmflamegraph jobs -a "$archive" --json | jq -r '.[0].end')
    pmflamegraph replay -a "$archive" -Z Asia/Tokyo -S "$started" -T "$ended" name=compact -o first.folded
    cmp first.folded "$ROOT"/qa/fixtures/releases/first/expected/20261225-093304371-825bd292.folded
}

test_old_private_archives_are_compressed_and_culled() {
    archives=${FLAMEGRAPH_STORE%/*}/archives
    for age in 5 20; do
        for part in 0 meta index; do
            name=$archives/$(date -d "$age days ago" +%Y%m%d.00.00).$part
            cp "$ROOT/qa/fixtures/releases/first/archive/example.$part" "$name"
            touch -d "$age days ago" "$name"
        done
    done
    restart_agent TERM
    wait_until test -e "$archives/$(date -d '5 days ago' +%Y%m%d.00.00).0.xz"
    expect_no_output find "$archives" -mtime +14
    wait_until eval "pmflamegraph jobs -a '$archives' | grep -q 20261225-093304371"
    expect_equal "$(value_of agent.archiving)" 1
}
