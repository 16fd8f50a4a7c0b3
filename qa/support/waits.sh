# shellcheck shell=bash
# For tests and benchmarks of the kinds other than cpu, after collector.sh.

# build_waits [FLAG...]: ./waits
build_waits() {
    compile waits gcc -O2 -pthread "$@" "$ROOT/qa/workloads/waits.c"
}

# truth NAME: what the workload wrote of it to ./truth.
truth() {
    awk -v name="$1" '$1 == name { print $2 }' truth
}

# percent_of_truth REGEX NAME
percent_of_truth() {
    awk -v ours="$(folded_count out.folded "$1")" -v own="$(truth "$2")" \
        'BEGIN { printf "%.2f\n", 100 * ours / own }'
}

# rally_shares FUNCTION: its part of the client's waits in out.folded, and then in ./truth.
rally_shares() {
    grep -E ';\[(sleeping|waiting for CPU)\]' out.folded >waiting.folded
    folded_share waiting.folded ";$1;" ';(quick_call|slow_call|rare_wait);'
    awk -v name="$1" '/^(quick_call|slow_call|rare_wait) / { all += $2 } $1 == name { own = $2 }
        END { printf "%.2f\n", 100 * own / all }' truth
}
