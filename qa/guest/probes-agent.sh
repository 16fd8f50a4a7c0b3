# shellcheck shell=bash
# A histogram on its way through the agent: metrics, the store and an archive.
# shellcheck source=qa/support/probes.sh
source "$ROOT/qa/support/probes.sh"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

wrap_test() {
    need_root "for probes"
    REAL_COLLECTOR=yes in_sandbox "$@"
}

has_started() {
    ! job_is "$1" started 0
}

replays_as_stored() {
    pmflamegraph replay -a archive --job "$1" -o replayed.json &>replay.log &&
        [[ $(jq -c .latency replayed.json) == "$(jq -c .latency out.json)" ]]
}

test_a_histogram_is_the_same_in_metrics_store_archive_and_picture() {
    build_calls
    echo "log mandatory on 100 msec { flamegraph.event }" >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log archive
    spawn_gated ./calls slowly 120
    local job
    job=$(start_job "pid=$TARGET kind=latency function=spin@calls seconds=0")
    wait_until has_started "$job"
    open_gate
    await_job "$job"
    expect_job "$job" "done"

    pmflamegraph get "$job" -o out.json -o out.svg -o out.pb.gz &>get.log
    expect_contains "$(cat get.log)" "spin@calls: 120 calls"
    expect_equal "$(job_value "$job" latency.count)" 120
    expect_equal "$(job_value "$job" latency.p99)" "$(latency p99_ns)"
    expect_equal "$(job_value "$job" latency.histogram)" \
        "$(jq -r '[.latency.histogram[] | "\(.from_ns):\(.count)"] | join(" ")' out.json)"
    expect_contains "$(sed -n '/<g id="latency">/,/<\/g>/p' "$FLAMEGRAPH_STORE/$job.svg")" "120 calls"
    pmflamegraph render out.pb.gz out.pb.gz -o twice.svg
    expect_contains "$(cat twice.svg)" "spin@calls: 240 calls"

    wait_until replays_as_stored "$job"
    # The calls span more than a second, so cuts at the whole seconds part them.
    local second=$(($(job_value "$job" started) / 1000000000)) sum=0 parts=0 count
    for (( ; second <= $(job_value "$job" ended) / 1000000000; second++)); do
        TZ=UTC pmflamegraph replay -a archive --job "$job" -o part.json \
            -S "@$(date -u -d "@$second" '+%F %T')" -T "@$(date -u -d "@$((second + 1))" '+%F %T')" &>replay.log
        count=$(jq '.latency.count // 0' part.json)
        sum=$((sum + count)) parts=$((parts + (count > 0)))
    done
    expect_equal "$sum" 120 "the sum of the seconds"
    expect_between "$parts" 2 120
}

test_an_owner_without_a_grant_gets_no_probes() {
    spawn as_user 61234 sleep 60
    for keys in kind=vfs "kind=latency function=f" "kind=event event=a:b"; do
        as_user 61234 pmstore flamegraph.control.start "pid=$SPAWNED $keys" &>/dev/null && fail "$keys was let in"
        expect_contains "$(as_user 61234 value_of control.error)" "only root may use tracepoints and probes"
    done
}
