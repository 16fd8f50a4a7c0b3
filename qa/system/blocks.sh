# shellcheck shell=bash
# event.blocks in archives.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/logger.sh
source "$ROOT/qa/support/logger.sh"

wrap_test() {
    [[ ${*: -1} != *_128_* ]] ||
        printf '[access]\npmlogger = yes\n[continuous]\nrequest = scope=host title=cpus:128,past:60,start,catch-up,busy,finish\n' >flamegraph.conf
    in_sandbox "$@"
}

# logged_beyond ARCHIVE SAMPLES
logged_beyond() {
    job_has_more_samples "$JOB" "$2" -a "$1"
}

is_logged_whole() {
    [[ $(job_field "$JOB" state -a "$1") == "done" ]] &&
        pmflamegraph replay -a "$1" --job "$JOB" -o replayed.folded -o replayed.json 2>replay.log &&
        ! grep -q 'has a gap' replay.log
}

# count_in ARCHIVE OPTION...: leaves part.json and part.log.
count_in() {
    pmflamegraph replay -a "$@" -o part.folded -o part.json 2>part.log || fail "$(cat part.log)"
    folded_count part.folded
}

# It compresses nothing until the pmlogger that it has restarted answers again.
is_compressed_by_daily() {
    pmlogger_daily -c control -l "$PWD/compression.log" -K -D -V -Z -x 0 && [[ -e $1.xz ]]
}

test_128_busy_cpus_lose_nothing_at_the_shipped_interval_across_pmlogger_daily() {
    local yesterday live
    yesterday=$(date -d yesterday +%Y%m%d)
    wait_until eval 'pmflamegraph jobs --json | jq -e ".[0].samples > 60 * 2432" >/dev/null'
    JOB=$(pmflamegraph jobs --json | jq -r '.[0].id')
    # pmlogger has become the user pcp by the time that it starts again.
    mkdir -m 777 logs
    chmod 777 . "${PMCD_SOCKET%/*}"
    mkdir "$(pmconfig PCP_VAR_DIR | cut -d = -f 2)/config/pmlogrewrite"
    for time in 23.50 23.55; do
        start_shipped_logger "$PWD/logs/$yesterday.$time"
        wait_until logged_beyond "logs/$yesterday.$time" 0
        stop_shipped_logger
    done
    pmflamegraph replay -a logs -o yesterday.folded 2>/dev/null

    start_shipped_logger "$PWD/logs/%Y%m%d.%H.%M"
    wait_until test -s "$(pmconfig PCP_TMP_DIR | cut -d = -f 2)/pmlogger/$LOGGER"
    # shellcheck disable=SC2016
    printf '$version=1.1\nlocal: n n %s -c %s\n' "$PWD/logs" "$PWD/logger.conf" >control
    pmlogger_daily -c control -l "$PWD/daily.log" -D -V -Z -x never || fail "$(cat daily.log)"
    expect_contains "$(cat daily.log)" "Sending SIGUSR2 to reexec $LOGGER"
    [[ ! -e logs/$yesterday.23.50.index ]] || fail "$(ls logs; cat daily.log)"
    wait_until is_compressed_by_daily "logs/$yesterday.0"
    pmflamegraph replay -a "logs/$yesterday" 2>/dev/null | cmp - yesterday.folded

    live=$(stop_job)
    wait_until is_logged_whole logs
    cmp "$live" replayed.folded
    expect_equal "$(jq -r '"\(.quality.samples) \(.quality.lost)"' replayed.json)" "$(job_field "$JOB" samples) 0"
    expect_equal "$(pmprobe -v flamegraph.agent.missed)" "flamegraph.agent.missed 1 0"

    # It would keep up for good: an interval's blocks take less than half of a reply.
    local seconds
    seconds=$(sed -n 's/^delta\t\([0-9]*\) seconds$/\1/p' "$ROOT/etc/pmlogconf")
    expect_between $(($(xz -dc "logs/$yesterday.0.xz" | wc -c) * 2432 * seconds / $(folded_count yesterday.folded))) 1 $((2 << 20))
}

test_a_job_that_outgrows_readable_records_replays_whole() {
    start_shipped_logger log "100 msec"
    # One by its size, one by its length.
    for script in start,oddities,stacks:60000,finish cpus:1,past:500,start,oddities,catch-up,slow:4,stacks:1,finish; do
        pmflamegraph record "pid=$$" seconds=600 "title=$script" -o live.folded -o live.json >/dev/null 2>&1
        JOB=$(pmflamegraph jobs --json | jq -r '.[-1].id')
        wait_until is_logged_whole log
        cmp live.folded replayed.folded
        diff <(jq -S . live.json) <(jq -S . replayed.json)
        expect_contains "$(grep "$JOB" "$FLAMEGRAPH_LOG")" "goes on in flamegraph.event.blocks"
    done
    expect_contains "$(cat replay.log)" "only 1/4 of its rate"
    stop_shipped_logger
    pmdumplog log flamegraph.event.blocks >dump
    grep -q 'flamegraph.event.param.block' dump
}

test_any_slice_of_an_archive_replays_and_a_window_is_sought() {
    export TZ=UTC
    invent-archive day 2 120
    pmlogcheck day
    expect_equal "$(count_in day -S '@2026-03-14 01:00:10' -T 5min)" $((300 * 38))
    expect_equal "$(jq -r '"\(.quality.lost) \(.name) \(.notes | length)"' part.json)" "0 host 0"
    cp part.folded window.folded
    # Windows that touch within a second add up, and selections see into blocks.
    local whole=0 keys
    for keys in "-S 3610 -T 0.5" "-S 3610.5 -T 299.5"; do
        # shellcheck disable=SC2086
        whole=$((whole + $(count_in day $keys)))
    done
    expect_equal $whole $((300 * 38))
    for keys in comm=server3 pid=1003; do
        expect_equal "$(count_in day -S 3610 -T 5min $keys)" "$(folded_count window.folded '^server3;')"
    done

    pmlogextract -S 59min -T 8min day slice
    count_in slice -S '@2026-03-14 01:00:10' -T 5min >/dev/null
    cmp window.folded part.folded
    expect_equal "$(count_in slice,day)" $((7200 * 38))
    expect_equal "$(job_field 20260314-000000000-0123abcd samples -a day,slice)" $((7200 * 38))

    pmlogextract -T 30min day early
    pmlogextract -S 2410 day late
    expect_equal "$(count_in early,late -S 25min -T 20min) $(jq .quality.lost part.json)" "$((600 * 38)) $((600 * 38))"
    expect_contains "$(cat part.log)" "has a gap: 22800 records are missing"
    expect_equal "$(count_in early,late -S 50min -T 1min) $(jq .quality.lost part.json)" "$((60 * 38)) 0"

    expect_equal "$(count_in late) $(jq .quality.lost part.json)" "$((4800 * 38)) 0"
    expect_contains "$(cat part.log)" "its records here begin at 2026-03-14 00:40:00 +0000"
    expect_equal "$(count_in late -S '@2026-03-14 00:39' -T 2min) $(jq .quality.lost part.json)" "$((60 * 38)) $((60 * 38))"

    # What is far from the window is not even read.
    for part in 1 7; do
        dd if=/dev/zero of=day.0 bs=1 count=40000 seek=$(($(stat -c %s day.0) * part / 8)) conv=notrunc status=none
    done
    count_in day -S 3610 -T 5min >/dev/null
    cmp window.folded part.folded
    expect_equal "$(jq '.notes | length' part.json)" 0
}

test_a_damaged_block_costs_only_its_own_samples() {
    invent-archive day 2 3
    printf XXXX | dd of=day.0 bs=1 seek=$(($(stat -c %s day.0) / 2)) conv=notrunc status=none
    expect_equal "$(count_in day) $(jq .quality.lost part.json)" "$((120 * 38)) $((60 * 38))"
    expect_contains "$(cat part.log)" "a block of stacks is damaged"
}
