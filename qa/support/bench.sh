# shellcheck shell=bash
# What benchmarks can use, besides system.sh.

# figure WHAT VALUE UNIT [at-most|at-least TARGET]
figure() {
    awk -v what="$1" -v value="$2" -v unit="$3" -v bound="${4:-}" -v target="${5:-}" 'BEGIN {
        if (value == "") { print "no value for " what > "/dev/stderr"; exit 1 }
        met = bound == "at-most" ? value <= target : value >= target
        sub(/-/, " ", bound)
        printf "  %-66s %10s %-8s%s\n", what, value, unit,
            bound ? sprintf(" %s (%s %s)", met ? "met" : "MISSED", bound, target) : ""
    }'
}

# calculate EXPRESSION [DECIMALS]
calculate() {
    awk "BEGIN { printf \"%.${2:-2}f\\n\", ($1) }"
}

# median NUMBER...
median() {
    printf '%s\n' "$@" | sort -g | awk '{ v[NR] = $1 } END { print v[int((NR + 1) / 2)] }'
}

# spread NUMBER...: as "LEAST to MOST".
spread() {
    printf '%s\n' "$@" | sort -g | sed -n '1h; $ { H; x; s/\n/ to /p }'
}

# median_figure WHAT UNIT BOUND TARGET NUMBER...: BOUND and TARGET may be empty.
median_figure() {
    figure "$1 ($(spread "${@:5}"))" "$(median "${@:5}")" "$2" "$3" "$4"
}

# cpu_ns PID...: what all their threads have used.
cpu_ns() {
    local pid
    for pid; do cat "/proc/$pid"/task/*/schedstat; done | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

need_flamegraph_scripts() {
    [[ -x ${FLAMEGRAPH_SCRIPTS:-}/flamegraph.pl ]] ||
        fail "set FLAMEGRAPH_SCRIPTS to a checkout of github.com/brendangregg/FlameGraph"
}

# measure_on_one_core RUNS OUTPUT COMMAND...: sets $MS and $MB to the medians of its elapsed time
# and peak memory.
measure_on_one_core() {
    local runs=$1 output=$2 times=() sizes=() began cpu
    cpu=$(taskset -cp $$ | grep -o '[0-9]*$')
    shift 2
    while ((runs--)); do
        rm -f "$output"
        began=$EPOCHREALTIME
        taskset -c "$cpu" /usr/bin/time -f %M -o peak "$@" >"$output"
        times+=("$(calculate "($EPOCHREALTIME - $began) * 1000" 1)")
        sizes+=("$(calculate "$(<peak) / 1024" 1)")
    done
    MS=$(median "${times[@]}") MB=$(median "${sizes[@]}")
    export MS MB
}
