# shellcheck shell=bash
# A loaded redis, 10 s at 999 Hz, through a real pmcd and beside the perf pipeline.
need_root "the agent profiles kernel stacks too"
need_flamegraph_scripts
[[ -n ${FLAMEGRAPH_STORE:-} ]] || exec "$ROOT/qa/sandbox" "$ROOT/qa/bench/run" --one "${BASH_SOURCE[0]}"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

LENGTH=10 RATE=999 RUNS=3

# trigger PID SECONDS: sets $job.
trigger() {
    pmstore flamegraph.control.start "pid=$1 seconds=$2 hz=$RATE" >/dev/null
    job=$(value_of control.job)
}

# Asks only once the job should be over, as each question costs the agent CPU time.
await_end() {
    sleep "$1.3"
    wait_until job_is "$job" state "done"
}

# Of the agent and, as it has waited for them, the collector, its child and the publisher.
our_cpu_us() {
    echo $(($(value_of agent.cpu) + $(value_of agent.job_cpu)))
}

# peer PID NAME: leaves NAME.folded and NAME.svg, and the pipeline's CPU seconds in NAME.cpu.
peer() {
    local TIMEFORMAT='%3U %3S' HOME=$PWD
    {
        time {
            perf record -q -e cpu-clock -F "$RATE" --call-graph dwarf -p "$1" -o perf.data \
                -- sleep "$LENGTH"
            perf script -i perf.data | "$FLAMEGRAPH_SCRIPTS/stackcollapse-perf.pl" >"$2.folded"
            "$FLAMEGRAPH_SCRIPTS/flamegraph.pl" "$2.folded" >"$2.svg"
        } 2>peer.log
    } 2>&1 | awk '{ print $1 + $2 }' >"$2.cpu"
    [[ -s $2.svg ]] || fail "the perf pipeline drew nothing: $(cat peer.log)"
    rm perf.data
}

start_loaded_redis() {
    local port
    port=$(free_port)
    spawn redis-server --bind 127.0.0.1 --port "$port" --save '' >/dev/null
    redis=$SPAWNED
    wait_until redis-cli -p "$port" ping &>/dev/null
    spawn redis-benchmark -p "$port" -r 10000000 -n 2000000 -t get -P 16 -q -l >/dev/null
    load=$SPAWNED
}

compare_cost() {
    local ours=() peers=() before
    for _ in $(seq "$RUNS"); do
        before=$(our_cpu_us)
        trigger "$redis" "$LENGTH"
        await_end "$LENGTH"
        ours+=("$(calculate "($(our_cpu_us) - $before) / 1e6" 3)")
        peer "$redis" peer
        peers+=("$(<peer.cpu)")
    done
    pmflamegraph get "$job" -o ours.folded 2>/dev/null
    figure "samples in the last profile" "$(folded_count ours.folded)" ""
    figure "stacks that reach main" "$(folded_share ours.folded ';main(;|$)')" % at-least 99.5
    figure "  perf" "$(folded_share peer.folded ';main(;|$)')" %
    median_figure "CPU from trigger to SVG" s '' '' "${ours[@]}"
    median_figure "  perf" s '' '' "${peers[@]}"
    figure "  perf's over ours" \
        "$(calculate "$(median "${peers[@]}") / $(median "${ours[@]}")" 1)" times at-least 30
}

# peak_mb SECONDS
peak_mb() {
    peak-memory "$(pgrep --parent "$SANDBOX_PMCD_PID")" >peak &
    local watcher=$!
    trigger "$redis" "$1"
    await_end "$1"
    kill "$watcher"
    wait "$watcher"
    cat peak
}

measure_memory() {
    local short
    short=$(peak_mb "$LENGTH")
    figure "peak RSS of the agent and the job's processes together" "$short" MB at-most 30
    figure "  at ten times the duration" "$(peak_mb $((10 * LENGTH)))" MB at-most "$short"
}

measure_waits() {
    local idle=() busy=() done_ms=()
    for _ in $(seq "$RUNS"); do
        idle+=("$(time-agent fetch $((LENGTH - 2)))")
        trigger "$redis" "$LENGTH"
        busy+=("$(time-agent fetch $((LENGTH - 2)))")
        done_ms+=("$(time-agent "done" "$job")")
    done
    median_figure "from the end of sampling to done" ms at-most 100 "${done_ms[@]}"
    median_figure "p99 of a fetch with no job" us '' '' "${idle[@]}"
    median_figure "  while a job runs" us at-most $((2 * $(median "${idle[@]}"))) "${busy[@]}"
}

measure_start() {
    local ms=()
    for _ in {1..9}; do ms+=("$(time-agent start "pid=$redis seconds=0.05 hz=$RATE")"); done
    median_figure "from the store to the start of sampling" ms at-most 20 "${ms[@]}"
}

# Of the sampler, the worker and the monitor, once most addresses have been met.
measure_cost_of_a_sample() {
    local us=() floors=() collector before samples
    trigger "$redis" 0
    sleep 10
    mapfile -t collector < <(pgrep --session "$SANDBOX_PMCD_PID" --full 'flamegraph-(helper|monitor)')
    for _ in $(seq "$RUNS"); do
        before=$(cpu_ns "${collector[@]}") samples=$(redis_cpu_samples)
        sleep 4
        us+=("$(calculate "($(cpu_ns "${collector[@]}") - $before) / 1000 / ($(redis_cpu_samples) - $samples)")")
    done
    pmflamegraph stop "$job" >/dev/null
    wait_until job_is "$job" state "done"
    for _ in $(seq "$RUNS"); do floors+=("$(drain-ring "$redis" "$RATE" 3)"); done
    median_figure "the collector's CPU for a sample, once warm" us at-most 5 "${us[@]}"
    median_figure "  a reader that only drains the same rings" us '' '' "${floors[@]}"
    figure "  ours over that" "$(calculate "$(median "${us[@]}") / $(median "${floors[@]}")" 1)" times at-most 1.7
}

# job.samples moves only once a second.
redis_cpu_samples() {
    echo $(($(cpu_ns "$redis") * RATE / 1000000000))
}

measure_idle_agent() {
    local agent before
    agent=$(pgrep --parent "$SANDBOX_PMCD_PID") before=$(cpu_ns "$agent")
    sleep 5
    figure "an idle agent's CPU in 5 s" $((($(cpu_ns "$agent") - before) / 1000)) us at-most 0
    figure "  its RSS" "$(calculate "$(ps -o rss= -p "$agent") / 1024" 1)" MB at-most 8
}

# worst_error FILE: over the functions of qa/workloads/shares.c, in points.
worst_error() {
    local share
    for share in 50 30 15 5; do
        calculate "$(folded_share "$1" ";spend_$share(;|\$)") - $share" | tr -d -
    done | sort -g | tail -n 1
}

compare_shares() {
    cc -O2 -o split "$ROOT/qa/workloads/shares.c"
    spawn ./split
    trigger "$SPAWNED" "$LENGTH"
    await_end "$LENGTH"
    pmflamegraph get "$job" -o split.folded 2>/dev/null
    peer "$SPAWNED" peer-split
    kill "$SPAWNED"
    figure "largest error in a share of a known split" "$(worst_error split.folded)" points at-most 2
    figure "  perf" "$(worst_error peer-split.folded)" points
}

measure_idle_agent
start_loaded_redis
measure_memory
measure_start
measure_cost_of_a_sample
compare_cost
measure_waits
kill "$load" "$redis"
compare_shares
