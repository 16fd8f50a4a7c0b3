# shellcheck shell=bash
# `diff` of two folded files of 100 MB, and of two of 1 GB, on one core. The large ones have ten
# times as many distinct stacks. The sizes take turns, so that both meet the same machine.

# The two runs are the halves of one recording, and so share their commoner stacks.
invent-perf-script 740 1 | split -C 370M --filter "pmflamegraph fold --all >\$FILE.small" - run 2>log
for run in runaa runab; do
    for copy in {0..9}; do sed "s/^/$copy/" "$run.small"; done >"$run.large"
done
figure "a small input" "$(calculate "$(wc -c <runaa.small) / 1e6" 0)" MB
figure "its distinct stacks" "$(wc -l <runaa.small)" stacks

# cpu_ms SIZE OPTION...: what is printed is thrown away, as a disk's speed is not at issue.
cpu_ms() {
    local user system
    /usr/bin/time -f '%U %S %M' -o used pmflamegraph diff "${@:2}" "runaa.$1" "runab.$1" >/dev/null 2>log ||
        fail "$(<log)"
    read -r user system _ <used
    calculate "($user + $system) * 1000" 0
}

taskset -cp "$(taskset -cp $$ | grep -o '[0-9]*$')" $$ >log
for options in "" "--top 15" "-o diff.svg"; do
    read -ra words <<<"$options"
    smalls=() larges=() ratios=()
    for _ in $(seq "${DIFF_ROUNDS:-3}"); do
        smalls+=("$(cpu_ms small "${words[@]}")")
        larges+=("$(cpu_ms large "${words[@]}")")
        ratios+=("$(calculate "${larges[-1]} / ${smalls[-1]}" 1)")
    done
    median_figure "diff${options:+ $options}: CPU time for 100 MB" ms "" "" "${smalls[@]}"
    median_figure "for 1 GB" ms "" "" "${larges[@]}"
    median_figure "the one against the other" times at-most 11 "${ratios[@]}"
    figure "peak memory for 1 GB" "$(($(cut -d ' ' -f 3 used) / 1024))" MB
done
