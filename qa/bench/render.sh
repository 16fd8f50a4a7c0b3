# shellcheck shell=bash
# `render` beside flamegraph.pl on one core, and the viewer on the graph that it draws.
need_flamegraph_scripts
cpu=$(taskset -cp $$ | grep -o '[0-9]*$')

# stacks COUNT MEGABYTES: that many distinct stacks, spread over a recording of that size.
stacks() {
    invent-perf-script "$2" 1 | pmflamegraph fold --all >all.folded
    local found
    found=$(wc -l <all.folded)
    ((found >= $1)) || fail "$2 MB of samples have only $found distinct stacks"
    awk -v wanted="$1" -v found="$found" 'int(NR * wanted / found) > kept { kept++; print }' \
        all.folded >"$1.folded"
}

# measure RUNS COMMAND...: sets $ms and $mb to the medians of elapsed time and peak memory.
measure() {
    local runs=$1 times=() sizes=() began
    shift
    while ((runs--)); do
        rm -f out.svg
        began=$EPOCHREALTIME
        taskset -c "$cpu" /usr/bin/time -f %M -o size "$@" >out.svg
        times+=("$(calculate "($EPOCHREALTIME - $began) * 1000" 1)")
        sizes+=("$(calculate "$(<size) / 1024" 1)")
    done
    ms=$(median "${times[@]}") mb=$(median "${sizes[@]}")
}

stacks 100000 430
figure "input: 100,000 distinct stacks" "$(calculate "$(wc -c <100000.folded) / 1e6" 0)" MB
measure 3 "$FLAMEGRAPH_SCRIPTS/flamegraph.pl" 100000.folded
peer_ms=$ms peer_mb=$mb
figure "flamegraph.pl: time" "$ms" ms
figure "flamegraph.pl: peak memory" "$mb" MB
figure "flamegraph.pl: graph, without frames under 0.1 pixel" \
    "$(calculate "$(wc -c <out.svg) / 1e6" 1)" MB
measure 9 pmflamegraph render 100000.folded
figure "render: time" "$ms" ms
figure "render: peak memory" "$mb" MB
figure "render: graph, with every stack" "$(calculate "$(wc -c <out.svg) / 1e6" 1)" MB
figure "render: speed against flamegraph.pl" "$(calculate "$peer_ms / $ms" 1)" times at-least 30
figure "render: memory against flamegraph.pl" "$(calculate "$mb / $peer_mb" 3)" times at-most 0.333

timing=$(node "$ROOT/qa/browser/timing.js" out.svg)
read -r open_ms zoom_ms slowest_ms <<<"$timing"
figure "viewer: open that graph in Chromium, 1920x1080" "$open_ms" ms at-most 1000
figure "viewer: zoom, median of 40" "$zoom_ms" ms at-most 100
figure "viewer: zoom, slowest of 40" "$slowest_ms" ms at-most 100

stacks 30000 120
measure 9 pmflamegraph render 30000.folded
small_ms=$ms
stacks 300000 1500
measure 5 pmflamegraph render 300000.folded
figure "render: time for 300,000 stacks against 30,000" "$(calculate "$ms / $small_ms" 1)" times \
    at-most 11
