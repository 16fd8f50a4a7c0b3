# shellcheck shell=bash
# A kind other than cpu, through the agent, an archive and the store.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() {
    need_root "samples with perf events"
    REAL_COLLECTOR=1 in_sandbox "$@"
}

test_an_owners_long_wait_is_spread_over_its_seconds() {
    spawn setpriv --reuid 60001 --regid 60001 --clear-groups sleep 600
    wait_until grep -q '(sleep) S' "/proc/$SPAWNED/stat"
    echo "log mandatory on 100 msec { flamegraph.event }" >logger.conf
    target=$SPAWNED
    spawn pmlogger -h local: -c logger.conf -l logger.log archive
    job=$(as_user 60001 start_job "pid=$target kind=offcpu seconds=2.2")
    expect_job "$job" "done"
    expect_between "$(folded_count "$FLAMEGRAPH_STORE/$job.folded" '^sleep;.*nanosleep.*;\[sleeping\]$')" 2199000 2200000
    expect_contains "$(cat "$FLAMEGRAPH_STORE/$job.svg")" "Off-CPU Flame Graph"
    event_values samples weight >weights
    expect_between "$(wc -l <weights)" 3 4 "the number of records"
    expect_between "$(sort -n weights | tail -n 1)" 999000000 1002000000 "the longest"
    wait_until replays_as_stored "$job"
}

replays_as_stored() {
    pmflamegraph replay -a archive --job "$1" -o replayed.folded &>replay.log &&
        cmp -s replayed.folded "$FLAMEGRAPH_STORE/$1.folded"
}
