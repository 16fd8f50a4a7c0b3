# shellcheck shell=bash
# `fold` and `render` beside inferno, on one core and in turns. INFERNO names the directory of its
# programs; Debian has only its source, in sid.
if [[ ! -x ${INFERNO:-}/inferno-flamegraph ]]; then
    echo "  inferno is NOT MEASURED: set INFERNO to the directory that has inferno-flamegraph"
    exit
fi

# compare WHAT TARGET OUR_COMMAND THEIR_COMMAND
compare() {
    local ours=() ratios=() peer_ms words
    for _ in {1..5}; do
        read -ra words <<<"$4"
        measure_on_one_core 1 theirs "$INFERNO/${words[0]}" "${words[@]:1}"
        peer_ms=$MS
        read -ra words <<<"$3"
        measure_on_one_core 5 ours pmflamegraph "${words[@]}"
        ours+=("$MS") ratios+=("$(calculate "$peer_ms / $MS" 1)")
    done
    median_figure "$1: time" ms '' '' "${ours[@]}"
    median_figure "  speed against inferno" times '' '' "${ratios[@]}"
    figure "  in the worst turn" "$(printf '%s\n' "${ratios[@]}" | sort -g | sed -n 1p)" times at-least "$2"
}

invent-perf-script 50 1 >50.txt
compare "fold, 50 MB" 10 "fold 50.txt" "inferno-collapse-perf --nthreads 1 50.txt"
expect_equal "$(wc -l <ours)" "$(wc -l <theirs)" "the number of stacks"
invent-perf-script 430 1 | pmflamegraph fold --all | sed -n 1,100000p >large.folded
compare "render, 100,000 stacks" 5 "render large.folded" "inferno-flamegraph large.folded"
