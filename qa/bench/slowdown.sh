# shellcheck shell=bash
# What a CPU profile at 99 Hz costs a native target.
#
# The machine's speed drifts more in seconds than the profile costs. So two copies of the workload take
# turns of 20 ms, and only one is profiled. The same is done with neither profiled, for the error.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
own_cgroup
cc -O2 -pthread -o steady "$ROOT/qa/workloads/steady.c"

# loss SHAPE [KEY=VALUE...]: in percent. Without keys, nothing is profiled.
loss() {
    local profiled
    rm -f turns-*
    mkfifo turns-a turns-b
    spawn in_cgroup "$CGROUP/a" ./steady "$1" 3<>turns-a 4<>turns-b >a.log
    profiled=$SPAWNED
    spawn in_cgroup "$CGROUP/b" ./steady "$1" 3<>turns-b 4<>turns-a >b.log
    echo >turns-a
    wait_until test -s b.log
    if (($# > 1)); then start_recording "pid=$profiled" hz=99 "${@:2}" >/dev/null; fi
    sleep 1
    local skipped
    skipped=$(wc -l <b.log)
    sleep "${SLOWDOWN_SECONDS:-4}"
    paste a.log b.log | awk -v skipped="$skipped" 'NR > skipped && NF == 2 { print $1 / $2 }' | sort -g |
        awk '{ ratios[NR] = $1 } END { for (i = int(NR / 10) + 1; i <= NR - int(NR / 10); i++) { sum += ratios[i]; n++ }
            printf "%.2f\n", 100 - 100 * sum / n }'
    if (($# > 1)); then stop_recording; fi
    kill "$profiled" "$SPAWNED" 2>/dev/null || true
}

# loss_figure LABEL TARGET SHAPE [KEY=VALUE...]
loss_figure() {
    local losses=()
    for _ in 1 2 3; do losses+=("$(loss "${@:3}")"); done
    median_figure "$1" % "${2:+at-most}" "$2" "${losses[@]}"
}

loss_figure "a thread that never waits" 0.5 alone kind=cpu
for shape in together apart bare; do
    loss_figure "two threads, $shape: not profiled" '' "$shape"
    mapfile -t rates <b.log
    figure "  their switches" "$(median "${rates[@]}")" "a second"
    loss_figure "  by default" 2 "$shape" kind=cpu
    loss_figure "  with events for each thread, as beside other processes" 2 "$shape" attach=task
done
