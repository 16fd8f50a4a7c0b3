# shellcheck shell=bash
# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# What a CPU profile at 99 Hz costs a native target.
own_cgroup
cc -O2 -pthread -o steady "$WORKLOADS/steady.c"

# slowdown_figure LABEL HZ TARGET [KEY=VALUE...]
slowdown_figure() {
    local loss
    loss=$(QA_ROUNDS=${QA_ROUNDS:-5} throughput_loss "$2" pmflamegraph record --local "pid=$TARGET" "hz=$2" seconds=60 "${@:4}" -o cost.folded)
    figure "$1 ($(<losses.spread))" "$loss" % "${3:+at-most}" "$3"
}

start_workload in_cgroup "$CGROUP" ./steady alone
slowdown_figure "a thread that never waits, scaled from 4,999 Hz" 4999 0.5
stop_workload

# What a switch costs does not depend on the rate, so it cannot be scaled.
for placing in together apart; do
    start_workload in_cgroup "$CGROUP" ./steady "$placing"
    figure "two threads $placing: their switches" "$(calculate "$(throughput)" 0)" "a second"
    slowdown_figure "  by default" 99 ''
    slowdown_figure "  attach=task" 99 '' attach=task
    slowdown_figure "  attach=cpu" 99 '' attach=cpu
    stop_workload
done
