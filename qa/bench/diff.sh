# shellcheck shell=bash
# False alarms of `diff --fail-above` on real recordings of one build: 100 pairs, none shared.
# The program that is recorded is `fold` itself.

# record NAME FILE...
record() {
    perf record -q -N --no-bpf-event -e cpu-clock -F 8000 -o "$1.data" pmflamegraph fold "${@:2}" >/dev/null
    perf script -i "$1.data" >"$1.txt"
    pmflamegraph fold "$1.txt" >"$1.folded"
}

# verdicts WORD EXTENSION POINTS BEFORE AFTER PAIRS: how many pairs get that verdict.
verdicts() {
    local pair
    for pair in $(seq "$6"); do
        pmflamegraph diff --fail-above "$3" "$4$pair.$2" "$5$pair.$2" 2>/dev/null | tail -n 1 || true
    done | grep -cE "^($1)" || true
}

invent-perf-script 50 1 >input
gzip -1 <input >input.gz
for pair in $(seq 100); do
    record "before$pair" input input
    record "after$pair" input input
    ((pair > 20)) || record "slower$pair" input input.gz
done

figure "samples in a recording" "$(wc -l <before1.txt)" samples
for points in 1 5; do
    figure "false alarms in 100 comparisons, --fail-above $points" \
        "$(verdicts 'regression|and' txt "$points" before after 100)" alarms at-most 1
done
figure "the same from folded text, whose counts are periods" \
    "$(verdicts 'regression|and' folded 5 before after 100)" alarms at-most 1
figure "passes in those 100, --fail-above 5; the rest are inconclusive" \
    "$(verdicts pass txt 5 before after 100)" passes
figure "regressions found in 20 runs that also gunzip, --fail-above 5" \
    "$(verdicts 'regression|and' txt 5 before slower 20)" found
