# shellcheck shell=bash
# A continuous request at its defaults over a busy mixed workload, with a real pmcd and pmlogger.
# SOAK_MINUTES (20) is how long it is measured, after SOAK_WARMUP (60) seconds. SOAK_KEYS are added
# to the request.
need_root "to make a cgroup"
[[ -n ${FLAMEGRAPH_STORE:-} ]] || exec "$ROOT/qa/sandbox" "$ROOT/qa/bench/run" --one "${BASH_SOURCE[0]}"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/logger.sh
source "$ROOT/qa/support/logger.sh"

MINUTES=${SOAK_MINUTES:-20}

# A server with its clients, an interpreter, a computation, and processes that come and go.
start_workload() {
    local port
    port=$(free_port)
    build_shapes
    spawn in_cgroup "$CGROUP" redis-server --bind 127.0.0.1 --port "$port" --save '' >/dev/null
    wait_until redis-cli -p "$port" ping &>/dev/null
    spawn in_cgroup "$CGROUP" redis-benchmark -p "$port" -r 10000 -t set,get,incr,zadd,hset -P 16 -q -l >/dev/null
    spawn in_cgroup "$CGROUP" /usr/bin/python3 "$ROOT/qa/workloads/python/split.py" 2000 10 >/dev/null
    spawn in_cgroup "$CGROUP" ./shapes split 86400000
    # shellcheck disable=SC2016
    spawn in_cgroup "$CGROUP" bash -c 'while :; do seq 1000000 | sort -r | gzip | md5sum; sleep 1; done' >/dev/null
}

our_pids() {
    local parents
    parents=$(agent_pid)
    while [[ -n $parents ]]; do
        echo "${parents//,/ }"
        parents=$(pgrep -d , --parent "$parents" || true)
    done
}

# memory_mb_of FIELD_REGEX PID...: of their proportional set sizes, in which the rings have no part.
memory_mb_of() {
    local fields=$1 pid
    shift
    for pid; do
        cat "/proc/$pid/smaps_rollup"
    done | awk -v fields="^($fields):" '$1 ~ fields { kb += $2 } END { printf "%.1f\n", kb * 1.024 / 1000 }'
}

own_cgroup
start_workload
printf '[continuous]\nrequest = name=mixed cgroup=%s %s\n' "$CGROUP" "${SOAK_KEYS:-}" >>"$FLAMEGRAPH_CONF"
restart_agent TERM 2>/dev/null
start_shipped_logger log
wait_until job_is "$(job_ids)" samples '[1-9].*'
job=$(job_ids)
sleep "${SOAK_WARMUP:-60}"

read -ra ours < <(our_pids | xargs)
ours_ns=$(cpu_ns "${ours[@]}") pcp_ns=$(cpu_ns "$SANDBOX_PMCD_PID" "$LOGGER")
began=$EPOCHSECONDS owned=() all=()
for ((minute = 0; minute < MINUTES; minute++)); do
    sleep 60
    owned+=("$(memory_mb_of 'Pss_Anon|Pss_Shmem' "${ours[@]}")") all+=("$(memory_mb_of Pss "${ours[@]}")")
done
ours_ns=$(($(cpu_ns "${ours[@]}") - ours_ns)) pcp_ns=$(($(cpu_ns "$SANDBOX_PMCD_PID" "$LOGGER") - pcp_ns))
seconds=$((EPOCHSECONDS - began))
expect_equal "$(job_ids) $(job_value "$job" state)" "$job running"
expect_output_lacks "To keep to its budget" job_value "$job" notes
pmflamegraph get mixed --last "$((seconds < 600 ? seconds : 600))" -o recent.folded 2>/dev/null
pmflamegraph stop mixed >/dev/null
wait_until eval 'pmflamegraph jobs --json -a log | jq -e ".[0].state == \"done\"" >/dev/null'
stop_shipped_logger

pmflamegraph replay -a log --job "$job" -S "@$(date -d "@$began" '+%F %T')" -T "$seconds" -o measured.folded 2>/dev/null
pmflamegraph replay -a log --job "$job" -o whole.folded 2>/dev/null
profiled=$(calculate "$(folded_count measured.folded) / 19")
figure "busy CPUs that were profiled, over $MINUTES min" "$(calculate "$profiled / $seconds")" ""
figure "CPU of the agent, collector and publisher, of the profiled time" "$(calculate "$ours_ns / 1e7 / $profiled" 3)" % at-most 0.1
figure "CPU of pmcd and pmlogger, likewise" "$(calculate "$pcp_ns / 1e7 / $profiled" 3)" %
figure "their most memory besides rings, with mapped files" "$(printf '%s\n' "${all[@]}" | sort -g | tail -n 1)" MB at-most 64
figure "the same without mapped files" "$(printf '%s\n' "${owned[@]}" | sort -g | tail -n 1)" MB
figure "its growth over the second half" "$(calculate "${owned[-1]} - ${owned[(MINUTES - 1) / 2]}" 1)" MB at-most 2
figure "archive for a busy CPU and a day, before compression" \
    "$(calculate "$(stat -c %s log.0) / 1e6 * 86400 * 19 / $(folded_count whole.folded)" 1)" MB at-most 12
figure "samples lost" "$(job_value "$job" lost)" "" at-most 0
disown -a
