# shellcheck shell=bash
# `fold` beside stackcollapse-perf.pl on one core.
need_flamegraph_scripts

invent-perf-script 50 1 >50.txt
measure_on_one_core 3 peer.folded "$FLAMEGRAPH_SCRIPTS/stackcollapse-perf.pl" 50.txt
peer_ms=$MS
figure "input: samples in 50 MB of perf script" "$(grep -c '^$' 50.txt)" samples
figure "input: distinct frame lines" "$(grep $'^\t' 50.txt | sort -u | wc -l)" lines
figure "input: distinct stacks" "$(wc -l <peer.folded)" stacks
figure "stackcollapse-perf.pl: time ($MS_SPREAD)" "$MS" ms
figure "stackcollapse-perf.pl: peak memory" "$MB" MB

measure_on_one_core 15 out.folded pmflamegraph fold 50.txt
cmp out.folded peer.folded || fail "fold and stackcollapse-perf.pl disagree"
figure "fold: time, for the same output ($MS_SPREAD)" "$MS" ms
figure "fold: peak memory" "$MB" MB
figure "fold: speed against stackcollapse-perf.pl" "$(calculate "$peer_ms / $MS" 1)" times at-least 30

invent-perf-script 500 1 >500.txt
sync 500.txt
# In turns, as a machine's speed drifts.
ratios=()
for _ in {1..7}; do
    measure_on_one_core 3 out.folded pmflamegraph fold 50.txt
    small_ms=$MS
    measure_on_one_core 1 out.folded pmflamegraph fold 500.txt
    ratios+=("$(calculate "$MS / $small_ms" 1)")
done
median_figure "fold: time for 500 MB against 50 MB" times at-most 11 "${ratios[@]}"
