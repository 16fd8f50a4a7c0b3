# shellcheck shell=bash
# `render` beside flamegraph.pl on one core, and the viewer on the graph that it draws.
need_flamegraph_scripts

# stacks COUNT MEGABYTES: that many distinct stacks, spread over a recording of that size.
stacks() {
    invent-perf-script "$2" 1 | pmflamegraph fold --all >all.folded
    local found
    found=$(wc -l <all.folded)
    ((found >= $1)) || fail "$2 MB of samples have only $found distinct stacks"
    awk -v wanted="$1" -v found="$found" 'int(NR * wanted / found) > kept { kept++; print }' \
        all.folded >"$1.folded"
}

stacks 100000 430
figure "input: 100,000 distinct stacks" "$(calculate "$(wc -c <100000.folded) / 1e6" 0)" MB
measure_on_one_core 1 out.svg "$FLAMEGRAPH_SCRIPTS/flamegraph.pl" 100000.folded
peer_ms=$MS peer_mb=$MB
figure "flamegraph.pl: time" "$MS" ms
figure "flamegraph.pl: peak memory" "$MB" MB
figure "flamegraph.pl: graph, without frames under 0.1 pixel" \
    "$(calculate "$(wc -c <out.svg) / 1e6" 1)" MB
measure_on_one_core 9 out.svg pmflamegraph render 100000.folded
figure "render: time" "$MS" ms
figure "render: peak memory" "$MB" MB
figure "render: graph, with every stack" "$(calculate "$(wc -c <out.svg) / 1e6" 1)" MB
figure "render: speed against flamegraph.pl" "$(calculate "$peer_ms / $MS" 1)" times at-least 30
figure "render: memory against flamegraph.pl" "$(calculate "$MB / $peer_mb" 3)" times at-most 0.333

timing=$(node "$ROOT/qa/browser/timing.js" out.svg)
read -r open_ms zoom_ms slowest_ms <<<"$timing"
figure "viewer: open that graph in Chromium, 1920x1080" "$open_ms" ms at-most 1000
figure "viewer: zoom, median of 40" "$zoom_ms" ms at-most 100
figure "viewer: zoom, slowest of 40" "$slowest_ms" ms at-most 100

stacks 30000 120
measure_on_one_core 9 out.svg pmflamegraph render 30000.folded
small_ms=$MS
stacks 300000 1500
measure_on_one_core 5 out.svg pmflamegraph render 300000.folded
figure "render: time for 300,000 stacks against 30,000" "$(calculate "$MS / $small_ms" 1)" times \
    at-most 11
