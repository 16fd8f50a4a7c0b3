# shellcheck shell=bash
# `fold` beside stackcollapse-perf.pl on one core.
need_flamegraph_scripts

invent-perf-script 50 1 >50.txt
# In turns, as a machine's speed drifts.
ours=() peers=() ratios=()
for _ in {1..7}; do
    measure_on_one_core 1 peer.folded "$FLAMEGRAPH_SCRIPTS/stackcollapse-perf.pl" 50.txt
    peers+=("$MS") peer_mb=$MB
    measure_on_one_core 9 out.folded pmflamegraph fold 50.txt
    ours+=("$MS") ratios+=("$(calculate "${peers[-1]} / $MS" 1)")
done
cmp out.folded peer.folded || fail "fold and stackcollapse-perf.pl disagree"
figure "input: samples in 50 MB of perf script" "$(grep -c '^$' 50.txt)" samples
figure "input: distinct frame lines" "$(grep $'^\t' 50.txt | sort -u | wc -l)" lines
figure "input: distinct stacks" "$(wc -l <peer.folded)" stacks
median_figure "stackcollapse-perf.pl: time" ms '' '' "${peers[@]}"
figure "stackcollapse-perf.pl: peak memory" "$peer_mb" MB
median_figure "fold: time, for the same output" ms '' '' "${ours[@]}"
figure "fold: peak memory" "$MB" MB
median_figure "fold: speed against stackcollapse-perf.pl" times at-least 30 "${ratios[@]}"

invent-perf-script 500 1 >500.txt
sync 500.txt
ratios=()
for _ in {1..7}; do
    measure_on_one_core 3 out.folded pmflamegraph fold 50.txt
    small_ms=$MS
    measure_on_one_core 1 out.folded pmflamegraph fold 500.txt
    ratios+=("$(calculate "$MS / $small_ms" 1)")
done
median_figure "fold: time for 500 MB against 50 MB" times at-most 11 "${ratios[@]}"
