# shellcheck shell=bash
# Java, in namespaces of its own under another uid, with no flags.

# shellcheck source=qa/support/java.sh
source "$ROOT/qa/support/java.sh"

# java_accuracy VERSION LABEL [SCALE]
java_accuracy() {
    JAVA_WARM=$((30000 / ${3:-1})) start_java "$1" Requests "${3:-1}"
    record_target x.folded 5000
    own_stacks x.folded >own.folded
    accuracy_figures "Java $1, $2" own.folded 'Requests\.main' "$WORKLOADS/java/requests.calls" \
        "${JAVA_SPLIT[@]}"
    stop_workload
}

measure_accuracy() {
    local version
    for version in 8 11 17 21 25; do
        java_accuracy "$version" "100 us requests"
    done
    java_accuracy 17 "10 ms requests" 100
}

# Of the main thread: the compilers and the garbage collector have no Java stack.
measure_hard_cases() {
    local shape
    for shape in calls library; do
        JAVA_WARM=10000 start_java 17 Shapes "$shape"
        record_target all.folded 5000 threads=yes
        grep '^java;java (tid' all.folded | sed -E 's/;java \(tid [0-9]+\)//' >x.folded
        figure "Java 17, $shape: whole language stacks" \
            "$(whole_share x.folded 'Shapes\.main')" % at-least 98
        own_stacks x.folded >own.folded
        figure "Java 17, $shape: impossible caller and callee pairs" \
            "$(impossible_pairs own.folded "$WORKLOADS/java/shapes.calls" | wc -l)" pairs at-most 0
        stop_workload
    done
}

measure_cost() {
    JAVA_WARM=30000 start_java 17 Requests
    cost_figure "Java 17, 100 us requests"
    stop_workload
}

# ASYNC_PROFILER is as in memory-peers.sh, and has bin/asprof beside its own directory.
measure_peer() {
    if [[ ! -e ${ASYNC_PROFILER:-} ]]; then
        echo "  async-profiler is NOT MEASURED: set ASYNC_PROFILER to its libasyncProfiler.so"
        return
    fi
    local attach=("${ASYNC_PROFILER%/*}/../bin/asprof" -e cpu)
    build_java_workloads
    start_workload "$(java_home 17)/bin/java" -Dwarm=30000 Requests
    "${attach[@]}" -i 1001us -d 5 -o collapsed -f "$PWD/peer.folded" "$TARGET" >/dev/null
    figure "async-profiler: largest error of a share" "$(split_error peer.folded "${JAVA_SPLIT[@]}")" points
    figure "async-profiler: whole language stacks" "$(folded_share peer.folded 'Requests\.main')" %
    figure "async-profiler: throughput lost at 99 Hz" \
        "$(throughput_loss 1999 "${attach[@]}" -i 500us -d 60 -o collapsed -f "$PWD/cost.folded" "$TARGET")" %
    stop_workload
}

measure_accuracy
measure_hard_cases
measure_cost
measure_peer
