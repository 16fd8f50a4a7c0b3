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

# An owner without a grant is refused probes, so none is set here.
test_an_owners_heap_job_does_without_probes() {
    compile blocks "${CC:-gcc}" -O2 -g -pthread "$ROOT/qa/workloads/memory/blocks.c"
    spawn setpriv --reuid 60001 --regid 60001 --clear-groups ./blocks huge 20000
    wait_until grep -q blocks "/proc/$SPAWNED/comm"
    job=$(as_user 60001 start_job "pid=$SPAWNED kind=heap seconds=1.5")
    expect_job "$job" "done"
    expect_share "$FLAMEGRAPH_STORE/$job.folded" '^blocks;\[first touch\];.*;leak;' 60 100
    expect_contains "$(cat "$FLAMEGRAPH_STORE/$job.svg")" "The allocator cannot be probed: no permission"
}

test_a_second_value_is_stored_archived_and_compared() {
    build_go objects memory/objects.go "$ROOT/qa/workloads/memory/records.go"
    spawn ./objects split 20000
    target=$SPAWNED
    wait_until grep -q objects "/proc/$target/comm"
    echo "log mandatory on 100 msec { flamegraph.event }" >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log archive
    job=$(start_job "pid=$target kind=alloc probes=no seconds=1")
    expect_job "$job" "done"
    kill "$target"
    wait_until replays_as_stored "$job"
    pmflamegraph get "$job" --value count -o counts.folded -o counts.pb.gz
    pmflamegraph replay -a archive --job "$job" value=count -o replayed.folded
    cmp counts.folded replayed.folded
    # Each of often()'s objects has 64 bytes.
    expect_between "$((100 * $(folded_count "$FLAMEGRAPH_STORE/$job.folded" often) / $(folded_count counts.folded often)))" 6390 6410
    pmflamegraph fold --value bytes counts.pb.gz >bytes.folded
    cmp bytes.folded "$FLAMEGRAPH_STORE/$job.folded"
    pmflamegraph get "$job" -o bytes.pb.gz
    pmflamegraph diff --value count bytes.pb.gz counts.pb.gz -o same.svg
    expect_contains "$(<same.svg)" allocations
}

replays_as_stored() {
    pmflamegraph replay -a archive --job "$1" -o replayed.folded &>replay.log &&
        cmp -s replayed.folded "$FLAMEGRAPH_STORE/$1.folded"
}
