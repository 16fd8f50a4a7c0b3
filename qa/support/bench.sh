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

need_flamegraph_scripts() {
    [[ -x ${FLAMEGRAPH_SCRIPTS:-}/flamegraph.pl ]] ||
        fail "set FLAMEGRAPH_SCRIPTS to a checkout of github.com/brendangregg/FlameGraph"
}
