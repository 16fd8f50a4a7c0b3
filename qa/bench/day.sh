# shellcheck shell=bash
# Five minutes out of a day's archive, as a graph. The samples are invented (qa/support/synthetic.h);
# pmlogextract then writes the archive anew, as pmlogger_daily would. DAY_CPUS (8) were busy.
export TZ=UTC

# slowest_window ARCHIVE CPUS MINUTE...: prints the milliseconds.
slowest_window() {
    local minute times=()
    for minute in "${@:3}"; do
        measure_on_one_core 3 said pmflamegraph replay -a "$1" -S "${minute}min 7sec" -T 5min -o window.svg 2>window.log
        times+=("$MS")
    done
    pmflamegraph replay -a "$1" -S "${minute}min 7sec" -T 5min -o window.folded 2>window.log
    expect_equal "$(folded_count window.folded)" $(($2 * 19 * 300))
    printf '%s\n' "${times[@]}" | sort -g | tail -n 1
}

cpus=${DAY_CPUS:-8}
invent-archive raw "$cpus" 1440
pmlogextract raw day
rm raw.*
figure "a day of $cpus busy CPUs" "$(calculate "$(stat -c %s day.0) / 1e6" 0)" MB
figure "the slowest of four 5-minute windows of it" "$(slowest_window day "$cpus" 0 192 720 1434)" ms at-most 1000
measure_on_one_core 3 jobs.out pmflamegraph jobs -a day
figure "listing its jobs" "$MS" ms
# As pmlogger_daily compresses it. The worst window has one block to unpack, and the next one's start.
across=$((1440 * (20 << 20) / $(stat -c %s day.0) - 4))
xz -0 --block-size=10MiB day.0
figure "the same windows and one across two blocks, once it is compressed" "$(slowest_window day "$cpus" 0 192 720 $((across < 1434 ? across : 1434)) 1434)" ms at-most 1000

invent-archive large 128 25
figure "a 5-minute window of 128 busy CPUs, out of 25 minutes" "$(slowest_window large 128 7)" ms at-most 1000
