# shellcheck shell=bash
# The dashboard on archives that take long to make.
# shellcheck source=qa/support/browser.sh
source "$ROOT/qa/support/browser.sh"
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/logger.sh
source "$ROOT/qa/support/logger.sh"
# shellcheck source=qa/support/serve.sh
source "$ROOT/qa/support/serve.sh"
export TZ=UTC

wrap_test() {
    if [[ ${*: -1} == *_real_* ]]; then
        need_root "for the proc agent"
        export SANDBOX_WITH=proc
    else
        printf '[access]\npmlogger = yes\n[events]\nblock_age = 1s\n' >flamegraph.conf
        printf '[continuous]\nrequest = name=always comm=any\n' >>flamegraph.conf
    fi
    SANDBOX_HOSTNAME=invented in_sandbox "$@"
}

# Four invented days of one job, in the pieces that a pmlogger leaves if it is restarted at noon.
# On the third, it was down from 6:00 to noon.
invent_days() {
    "$BUILT/tools/invent-archive" stacks 0 $((4 * 1440)) 0+$((4 * 86400))
    "$ROOT/qa/tools/invent-cpu-archive.py" cpu stacks
    pmlogextract stacks cpu whole
    local hour hours
    for hour in {0..84..12}; do
        hours=$((hour == 48 ? 6 : 12))
        pmlogextract -S "${hour}hour" -T "$((hours * 3600 - 1))sec" whole \
            "logs/$(date -d "2026-03-14 + $hour hours" +%Y%m%d.%H.%M)"
    done
}

test_days_that_pmlogger_daily_has_merged_and_compressed() {
    # pmlogger has become the user pcp by the time that it starts again.
    mkdir -m 777 logs
    chmod 777 . "${PMCD_SOCKET%/*}"
    mkdir "$(pmconfig PCP_VAR_DIR | cut -d = -f 2)/config/pmlogrewrite"
    invent_days
    start_shipped_logger "$PWD/logs/%Y%m%d.%H.%M" "1 second"
    wait_until test -s "$(pmconfig PCP_TMP_DIR | cut -d = -f 2)/pmlogger/$LOGGER"
    # shellcheck disable=SC2016
    printf '$version=1.1\nlocal: n n %s -c %s\n' "$PWD/logs" "$PWD/logger.conf" >control

    # It has been reading the files that are now taken away.
    start_serve -a logs
    api "timeline?from=1773446400000&to=1773792000000" >before.json
    pmlogger_daily -c control -l "$PWD/daily.log" -D -V -Z -x 0 -k forever || fail "$(<daily.log)"
    expect_contains "$(<daily.log)" "Sending SIGUSR2 to reexec $LOGGER"
    expect_equal "$(cd logs && echo 202603*.0*)" "$(echo 202603{14..17}.0.xz)" "the days"
    run_scenarios dashboard/days
    stop_serve
}

test_a_real_spike_leads_to_its_line() {
    echo "log mandatory on 500 msec { proc.io.wchar }" >metrics.conf
    mkdir logs
    spawn /usr/bin/python3 "$ROOT/qa/workloads/python/exporter.py"
    export TARGET=$SPAWNED
    start_shipped_logger logs/stacks "1 second"
    spawn pmlogger -h local: -c metrics.conf -l metrics.log logs/metrics
    pmflamegraph record "pid=$TARGET" seconds=50 hz=199 name=shop >record.log 2>&1 || fail "$(<record.log)"
    kill "$TARGET"
    wait_until has_logged_the_end_of "$(pmflamegraph jobs --json | jq -r '.[0].id')" logs
    start_serve -a logs --source-dir "$ROOT/qa/workloads"
    run_scenarios dashboard/why
    stop_serve
}
