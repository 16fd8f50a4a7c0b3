# shellcheck shell=bash
# replay and `jobs -a`, on archives that a real pmlogger wrote.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"

wrap_test() {
    [[ ${*: -1} != *_gap* ]] || printf '[events]\nmax_size = 64K\n' >flamegraph.conf
    in_sandbox "$@"
}

# start_logger ARCHIVE [OPTION...]: sets $LOGGER.
start_logger() {
    echo "log mandatory on ${INTERVAL:-100 msec} { ${LOGGED:-flamegraph.event} }" >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log "${@:2}" "$1"
    LOGGER=$SPAWNED
    wait_until pmdumplog -l "$1" &>/dev/null
}

stop_logger() {
    kill "$LOGGER"
    wait "$LOGGER" || true
}

is_logged_to_its_end() {
    [[ $(job_field "$JOB" state -a "$1") == "done" ]]
}

has_no_gap() {
    pmflamegraph replay -a "$1" --job "$JOB" 2>gaps.log >/dev/null && ! grep -q 'has a gap' gaps.log
}

# finish_logging ARCHIVE
finish_logging() {
    wait_until is_logged_to_its_end "$1"
    wait_until has_no_gap "$1"
    stop_logger
}

# expect_replay FILE ARGUMENT...: gives that file's stacks, and has no gap to report.
expect_replay() {
    pmflamegraph replay "${@:2}" -o replayed.folded 2>replay.log || fail "$(cat replay.log)"
    [[ -s $1 ]] || fail "$1 is empty"
    cmp "$1" replayed.folded || fail "replay ${*:2} differs from $1: $(cat replay.log)"
    ! grep -E 'has a gap|is unfinished|fell behind' replay.log || fail "replay ${*:2} reports a gap"
}

replayed_count() {
    pmflamegraph replay "$@" -o part.folded 2>part.log || fail "$(cat part.log)"
    folded_count part.folded
}

test_a_replay_equals_the_real_job_however_the_archive_is_kept() {
    spawn_busy
    local target=$SPAWNED live
    mkdir logs
    start_logger logs/day -v 4
    spawn pmevent -t 50msec flamegraph.event.samples >pmevent.out
    start_job "pid=$target" hz=997 name=shell 'title=A title'
    let_job_run
    wait_until test -e logs/day.2
    live=$(stop_job)
    finish_logging logs/day
    wait_until grep -q 'bash;' pmevent.out

    expect_replay "$live" -a logs/day
    expect_replay "$live" -a logs/day.1 --job "$JOB"
    expect_replay "$live" -a logs/day.* --job shell
    expect_replay "$live" -a logs --job latest kind=cpu "pid=$target" comm=bash name=shell
    pmflamegraph replay -a logs 2>/dev/null | cmp - "$live"

    pmflamegraph get shell -o live.json 2>/dev/null
    pmflamegraph replay -a logs -o replayed.json -o replayed.svg 2>/dev/null
    diff <(jq -S . live.json) <(jq -S . replayed.json)
    xmllint --noout replayed.svg
    grep -q 'A title' replayed.svg
    diff <(pmflamegraph jobs --json) <(pmflamegraph jobs --json -a logs)

    pmlogextract logs/day extract
    expect_replay "$live" -a extract
    expect_replay "$live" -a extract,logs/day
    pmlogrewrite -V 3 logs/day version3
    expect_replay "$live" -a version3
    xz -0 logs/day.0 logs/day.meta
    gzip logs/day.1
    expect_replay "$live" -a logs
    expect_replay "$live" -a logs/day.0.xz
}

test_a_pmlogger_restarted_midway_neither_loses_nor_repeats_samples() {
    local live
    mkdir logs
    start_logger logs/first
    start_job "pid=$$" title=start,oddities,stacks:500,run,stacks:20000,finish
    wait_until job_has_more_samples "$JOB" 0 -a logs/first
    stop_logger
    let_job_run
    start_logger logs/second
    live=$(stop_job)
    finish_logging logs/second

    expect_replay "$live" -a logs
    expect_replay "$live" -a logs/second -a logs/first
    pmlogextract logs/first logs/second merged
    expect_replay "$live" -a merged
    expect_equal "$(job_field "$JOB" samples -a merged)" "$(job_field "$JOB" samples)"
    pmflamegraph replay -a merged -o replayed.json -o replayed.pb.gz
    pmflamegraph get "$JOB" -o live.json
    cmp live.json replayed.json
    zgrep -qa c0ffee replayed.pb.gz || fail "an unnamed frame lost its build id"

    expect_between "$(replayed_count -a logs/first)" 1 $(($(folded_count "$live") - 1))
    expect_contains "$(cat part.log)" "Job $JOB is unfinished"
    expect_equal "$(job_field "$JOB" state -a logs/first)" unfinished
}

test_windows_go_by_the_real_times_of_samples_and_add_up() {
    spawn_busy
    start_job "pid=$SPAWNED" hz=997
    let_job_run
    local live start end middle before after
    live=$(stop_job)
    # Every fetch comes after the last sample.
    start_logger late
    finish_logging late
    start=$(date -d "$(job_field "$JOB" start)" +%s%3N)
    end=$(date -d "$(job_field "$JOB" end)" +%s%3N)
    middle=$(((start + end) / 2))
    at() { TZ=$2 date -d "@${1:0:-3}.${1: -3}" '+@%a %b %d %T.%3N %Y'; }

    before=$(replayed_count -a late -Z UTC -T "$(at "$middle" UTC)")
    after=$(replayed_count -a late -Z UTC -S "$(at "$middle" UTC)")
    ((before > 0 && after > 0)) || fail "a half is empty: $before and $after"
    expect_equal $((before + after)) "$(folded_count "$live")"
    expect_equal "$(replayed_count -a late -Z JST-9 -S "$(at "$middle" JST-9)")" "$after"
    expect_equal "$(TZ=JST-9 replayed_count -a late -z -S "$(at "$middle" "${TZ:-:/etc/localtime}")")" "$after"
    expect_equal $(($(replayed_count -a late --range ,0.5) + $(replayed_count -a late --range 0.5,))) \
        "$(folded_count "$live")"
    expect_replay "$live" -a late -Z UTC -S "$(date -u -d "@$((start / 1000))" '+@%F %T')" -T 1min
    expect_failure 1 "no samples match" pmflamegraph replay -a late -S 0
    expect_failure 2 "-S teatime" pmflamegraph replay -a late -S teatime
}

test_jobs_are_added_up_only_if_they_do_not_overlap() {
    local one=$$ other=$PPID first second third first_id
    start_logger archive
    start_job "pid=$one" name=one hz=500
    first_id=$JOB
    start_job "pid=$other" name=other
    first=$(stop_job "$first_id")
    second=$(stop_job)
    start_job "pid=$one" name=one hz=100
    third=$(stop_job)
    finish_logging archive

    expect_failure 2 "overlap in time" pmflamegraph replay -a archive -o sum.svg
    [[ ! -e sum.svg ]] || fail "a refused replay wrote its output"
    expect_replay "$first" -a archive --job "$first_id"
    expect_replay "$second" -a archive "pid=$other"
    expect_replay "$second" -a archive --job latest "pid=$other"
    expect_replay "$third" -a archive --job one
    # A sample at 100 Hz stands for five at 500 Hz.
    expect_equal "$(replayed_count -a archive name=one)" \
        $(($(folded_count "$first") + 5 * $(folded_count "$third")))
    expect_contains "$(cat part.log)" "different rates"
    expect_failure 1 "there is no job 'nobody'" pmflamegraph replay -a archive --job nobody
    expect_failure 1 "no samples match" pmflamegraph replay -a archive pid=1
}

test_jobs_of_different_kinds_are_never_added_up() {
    local live part
    start_logger archive
    start_job "pid=$$"
    live=$(stop_job)
    finish_logging archive
    # As a later release might have logged it: another job, of a kind that this one does not know.
    for part in 0 meta index; do
        LC_ALL=C sed "s/cpu/gpu/g; s/$JOB/${JOB%?}z/g" "archive.$part" >"later.$part"
    done
    expect_failure 2 "measure different things" pmflamegraph replay -a archive -a later
    expect_replay "$live" -a archive -a later kind=cpu
    expect_replay "$live" -a later
}

test_a_gap_is_reported_and_its_samples_count_as_lost() {
    local live
    # The job's last stacks fill the log ten times over, far sooner than this. A pmlogger that was
    # suspended instead might connect anew, and so miss nothing.
    INTERVAL="2 sec" start_logger archive
    start_job "pid=$$" title=start,run,stacks:5000,finish
    wait_until job_has_more_samples "$JOB" 0 -a archive
    live=$(stop_job)
    wait_until is_logged_to_its_end archive
    # The job's end and its last stacks are of two metrics, and need not come in one fetch.
    wait_until eval 'pmflamegraph replay -a archive 2>&1 >/dev/null | grep "pmlogger fell behind"'
    stop_logger

    pmflamegraph replay -a archive -o gap.json 2>gap.log
    expect_contains "$(cat gap.log)" "Job $JOB has a gap"
    expect_contains "$(jq .notes gap.json)" "pmlogger fell behind"
    expect_between "$(jq .quality.samples gap.json)" 1 $(($(folded_count "$live") - 1))
    expect_equal "$(jq '.quality | .samples + .lost' gap.json)" "$(folded_count "$live")"
}

test_damage_costs_only_what_it_touches() {
    local live
    mkdir logs
    LOGGED=flamegraph.event.samples start_logger bare
    local bare_logger=$LOGGER
    start_logger logs/good
    start_job "pid=$$"
    live=$(stop_job)
    finish_logging logs/good
    wait_until job_has_more_samples "$JOB" $(($(folded_count "$live") - 1)) -a bare
    LOGGER=$bare_logger stop_logger
    pmflamegraph replay -a bare 2>/dev/null | cmp - "$live"

    touch logs/empty.{0,meta,index}
    expect_replay "$live" -a logs
    expect_contains "$(cat replay.log)" "cannot open the archive logs/empty"
    printf '%100s' 'not a record' >>logs/good.0
    expect_replay "$live" -a logs/good
    expect_contains "$(cat replay.log)" "cannot read the archive logs/good to its end"
}

test_what_holds_no_profiles_is_refused_with_the_reason() {
    LOGGED=pmcd.pid start_logger other -s 1
    wait "$LOGGER"
    start_logger quiet -s 2
    wait "$LOGGER"
    mkdir nothing
    echo 'a;b 1' >stacks.folded
    expect_failure 2 "did not log flamegraph.event" pmflamegraph replay -a other
    expect_failure 1 "no job ran" pmflamegraph replay -a quiet
    expect_equal "$(pmflamegraph jobs -a quiet --json)" "[]"
    expect_failure 2 "no archives in nothing" pmflamegraph replay -a nothing
    expect_failure 2 "no file of a PCP archive" pmflamegraph replay -a stacks.folded
    expect_failure 2 "cannot open the archive absent" pmflamegraph replay -a absent
    expect_failure 2 "give -a" pmflamegraph replay
    expect_failure 2 "hz= does not apply" pmflamegraph replay -a quiet hz=99
}
