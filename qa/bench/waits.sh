# shellcheck shell=bash
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/waits.sh
source "$ROOT/qa/support/waits.sh"
# Waits against the workload's own clock, and the cost of measuring them.
need_root "to sample in the kernel"

ROUNDS=${WAITS_ROUNDS:-5}

distance() {
    calculate "$1 > $2 ? $1 - $2 : $2 - $1"
}

build_waits
record kind=offcpu -- ./waits naps 20 >truth
for function in short_nap middle_nap long_nap; do
    figure "offcpu: error in $function" "$(distance "$(percent_of_truth ";$function;" "$function")" 100)" % at-most 2
done
record kind=wall hz=99 -- ./waits naps 20 >truth
figure "wall: error in the elapsed time" "$(distance "$(percent_of_truth . elapsed)" 100)" % at-most 2
record kind=pagefault -- ./waits faults 1000 >truth
figure "pagefault: error in 750 faults, taken one by one" "$(distance "$(percent_of_truth ';touch_many;' touch_many)" 100)" % at-most 0
record kind=pagefault -- ./waits faults 400000 >truth
figure "pagefault: error in 300,000 faults, sampled" "$(distance "$(percent_of_truth ';touch_many;' touch_many)" 100)" %

declare -A errors
wholes=()
for ((round = 0; round < ROUNDS; round++)); do
    spawn_gated ./waits rally 2000 400 >truth
    record_gated kind=offcpu "pid=$TARGET" >/dev/null
    wholes+=("$(calculate "100 - $(folded_share out.folded '\[truncated\]')")")
    for function in quick_call slow_call rare_wait; do
        mapfile -t shares < <(rally_shares "$function")
        errors[$function]+=" $(distance "${shares[0]}" "${shares[1]}")"
    done
done
for function in quick_call slow_call rare_wait; do
    read -ra each <<<"${errors[$function]}"
    median_figure "offcpu, rally: error in the share of $function" points at-most 3 "${each[@]}"
done
figure "offcpu, rally: time with whole stacks" "$(median "${wholes[@]}")" % at-least 99

# How often the rally's threads get a CPU, over a second.
switch_rate() {
    local marks=() i
    for i in 0 1; do
        ((i == 0)) || sleep 1
        marks+=("$(awk '{ n += $3 } END { print n }' "/proc/$RALLY"/task/*/schedstat)" "$EPOCHREALTIME")
    done
    calculate "(${marks[2]} - ${marks[0]}) / (${marks[3]} - ${marks[1]})" 0
}

# slowdown WHAT TARGET PAIRS COMMAND...: of the one running rally, in close turns with and without the
# profiler, as a machine's speed drifts by more than the effect.
slowdown() {
    local what=$1 target=$2 pairs=$3 losses=() before with after
    shift 3
    after=$(switch_rate)
    while ((pairs--)); do
        before=$after
        spawn "$@" >/dev/null 2>&1
        sleep 0.5
        with=$(switch_rate)
        kill -TERM "$SPAWNED"
        wait "$SPAWNED" || true
        after=$(switch_rate)
        losses+=("$(calculate "100 * (1 - 2 * $with / ($before + $after))")")
    done
    median_figure "rally: slowdown under $what" % "${target:+at-most}" "$target" "${losses[@]}"
}

spawn ./waits rally 3600000
RALLY=$SPAWNED
sleep 0.3
figure "rally: switches, alone" "$(switch_rate)" "a second"
slowdown kind=offcpu 5 $((8 * ROUNDS)) pmflamegraph record --local kind=offcpu "pid=$RALLY" -o out.folded
slowdown kind=wall "" "$ROUNDS" pmflamegraph record --local kind=wall "pid=$RALLY" -o out.folded
for period in 1 100; do
    slowdown "perf record, a stack at one switch in $period" "" "$ROUNDS" perf record --quiet \
        -e context-switches -c "$period" --switch-events --call-graph dwarf -p "$RALLY" -o perf.data
    rm -f perf.data*
done
kill "$RALLY"
