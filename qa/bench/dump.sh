# shellcheck shell=bash
# How long a dump takes, from the command's start to its end, and what kind=wall pays for tasks.
# shellcheck source=qa/support/dump.sh
source "$ROOT/qa/support/dump.sh"
need_root "to read other processes"

# time_dump WHAT COUNT REGEX TARGET_SECONDS: of $TARGET, all of whose stacks must be there.
time_dump() {
    local times=() began
    for _ in 0 1 2; do
        began=$EPOCHREALTIME
        pmflamegraph dump --local "pid=$TARGET" -o dump.folded >dump.out 2>dump.log
        times+=("$(calculate "$EPOCHREALTIME - $began")")
        expect_stacks "$2" "$3"
    done
    median_figure "$1" s "${4:+at-most}" "${4:-}" "${times[@]}"
}

# time_wall REGEX PERCENT: those tasks are that share of 10,000.
time_wall() {
    /usr/bin/time -f '%U %S %e' -o used pmflamegraph record --local "pid=$TARGET" kind=wall seconds=5 \
        -o wall.folded &>wall.log
    figure "  kind=wall: error of their total" \
        "$(calculate "sqrt((100 * $(folded_count wall.folded "$1") / ($2 * 100 * 5e6) - 100) ^ 2)")" % at-most 5
    figure "  kind=wall: the collector's CPU" "$(awk 'END { printf "%.1f", 100 * ($1 + $2) / $3 }' used)" "% of one"
}

# measure WHAT COUNT REGEX TARGET_SECONDS COMMAND...
measure() {
    start_stuck "${@:5}"
    sleep 1
    time_dump "$@"
    [[ $1 != 10,000* ]] || time_wall "$3" 75
    stop_workload
}

build_stuck
build_go parked parked.go
build_java_workloads
python=(/usr/bin/python3 "$WORKLOADS/python/stuck.py")
java=("$(java_home 25)/bin/java" Stuck)

measure "2,000 threads in C" 2000 ';await_work;' 1 ./stuck crowd 2000
measure "2,000 threads in Java" 2000 ';Stuck.awaitReply ' 1 "${java[@]}" crowd 2000
measure "2,000 threads in Python" 2000 ';await_reply ' 1 "${python[@]}" crowd 2000
measure "10,000 virtual threads" 7500 ';Stuck.awaitReply ' 1 "${java[@]}" virtual 10000
measure "10,000 asyncio tasks" 7500 ';query ' 1 "${python[@]}" tasks 10000
measure "10,000 goroutines" 7500 ';main.awaitReply' 1 ./parked 10000
start_stuck "${python[@]}" restless 1000
pmflamegraph record --local "pid=$TARGET" kind=wall seconds=10 -o wall.folded &>wall.log
stop_workload
figure "1,000 asyncio tasks, each replaced 5 times a second: error of a share" \
    "$(calculate "sqrt(($(folded_share wall.folded ';long_wait ' ';(long|short)_wait ') - 75) ^ 2)")" points at-most 3
figure "  error of their total" \
    "$(calculate "sqrt((100 * $(folded_count wall.folded ';(long|short)_wait ') / 1e10 - 100) ^ 2)")" % at-most 5

measure "20,000 threads in C" 20000 ';await_work;' '' ./stuck crowd 20000
measure "100,000 virtual threads" 75000 ';Stuck.awaitReply ' '' "${java[@]}" virtual 100000
measure "100,000 asyncio tasks" 75000 ';query ' '' "${python[@]}" tasks 100000
measure "100,000 goroutines" 75000 ';main.awaitReply' '' ./parked 100000
