# shellcheck shell=bash
# A C++ program with over 100 MB of DWARF, whose time is spread over all its compilation units: how
# long after sampling ends the graph is there, with inlined frames, and whether samples are lost.
need_flamegraph_scripts
SAMPLED_SECONDS=10
HZ=999

debug_megabytes() {
    size -A "$1" | awk '/^\.debug_/ { bytes += $2 } END { printf "%.1f\n", bytes / 1e6 }'
}

g++ -O2 -g -c "$ROOT/qa/workloads/large-unit.cc" -o unit.o
mapfile -t units < <(yes unit.o | head -n 100)
g++ -O2 -g "$ROOT/qa/workloads/large-main.cc" "${units[@]}" -o large
expect_between "$(debug_megabytes large)" 100 1e6 "the megabytes of DWARF"
figure "DWARF in the program" "$(debug_megabytes large)" MB

spawn ./large 3600
target=$SPAWNED
wait_until grep -q libstdc++ "/proc/$target/maps"

# seconds_after_sampling COMMAND...
seconds_after_sampling() {
    local began=$EPOCHREALTIME
    "$@" >log 2>&1 || fail "$* failed: $(cat log)"
    calculate "$EPOCHREALTIME - $began - $SAMPLED_SECONDS" 3
}

peer() {
    perf record -o perf.data --no-buildid-cache -e cpu-clock -F "$HZ" --call-graph dwarf -p "$target" -- \
        sleep "$SAMPLED_SECONDS"
    kill -STOP "$target"
    perf script -i perf.data | "$FLAMEGRAPH_SCRIPTS/stackcollapse-perf.pl" |
        "$FLAMEGRAPH_SCRIPTS/flamegraph.pl" >peer.svg
}

ours=$(seconds_after_sampling pmflamegraph record --local "pid=$target" "hz=$HZ" \
    "seconds=$SAMPLED_SECONDS" -o ours.svg -o ours.folded -o ours.json)
expect_share ours.folded '_\[i\]' 50 100
theirs=$(seconds_after_sampling peer)
expect_contains "$(cat peer.svg)" tally

figure "lost samples, of $(jq .quality.samples ours.json)" "$(jq .quality.lost ours.json)" samples \
    at-most 0
figure "from the end of sampling to the graph, start-up included" "$ours" s
figure "the same for the perf pipeline" "$theirs" s
figure "sooner than the perf pipeline" "$(calculate "$theirs / $ours" 1)" times at-least 10
