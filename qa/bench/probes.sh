# shellcheck shell=bash
# Tracepoints and probes that take every call, on work whose answers are known. bursts.sh has the
# floods. They run in a guest whose clock counts instructions.
if [[ -z ${QA_GUEST:-} ]]; then
    cd "$ROOT" && exec qa/guest/run amd64 qa/bench/run qa/bench/probes.sh
fi
# shellcheck source=qa/support/probes.sh
source "$ROOT/qa/support/probes.sh"

off_by() {
    echo $(($1 > $2 ? $1 - $2 : $2 - $1))
}

noted_calls() {
    notes | sed -n 's/.* bytes in \([0-9,]*\) calls.*/\1/p' | tr -d , | awk '{ sum += $1 } END { print sum }'
}

build_calls
record_calls transfer 10 kind=vfs
figure "vfs, every stack: bytes off the 25,700 moved" "$(off_by "$(folded_count out.folded)" 25700)" bytes at-most 0
figure "vfs, every stack: calls off the 150 made" "$(off_by "$(noted_calls)" 150)" calls at-most 0

record_calls flood 500000 kind=vfs hz=499 overhead=100%
figure "vfs, a million writes flat out: bytes off" \
    "$(off_by "$(folded_count out.folded)" $((500000 * 1600 + 1048576)))" bytes
figure "  calls off" "$(off_by "$(noted_calls)" 1000001)" calls
figure "  share of the larger writes, which is 62.5" "$(folded_share out.folded write_1000 'write_600|write_1000')" %

record_calls flood 500000 kind=vfs period=1009
figure "  with period=1009: bytes off" \
    "$(off_by "$(folded_count out.folded)" $((500000 * 1600 + 1048576)))" bytes at-most 0
figure "  with period=1009: calls off" "$(off_by "$(noted_calls)" 1000001)" calls at-most 0

record_calls steady 10000 kind=latency function=spin@calls hz=499 overhead=100%
figure "latency of a 100 us function: error of the mean" "$(calculate "sqrt(($(latency mean_ns) / 1000 - 100) ^ 2)")" % at-most 5
figure "  error of the median" "$(calculate "sqrt(($(latency p50_ns) / 1000 - 100) ^ 2)")" % at-most 5
figure "  calls off the 10,000 made" "$(off_by "$(latency count)" 10000)" calls at-most 0
figure "  the probes' cost, taken off" "$(calculate "$(latency cost_ns) / 1000")" us
figure "  by how much they slow a call" "$(calculate "$(latency overhead_ns) / 1000")" us

CALLS=2000000
start_redis
start_recording "pid=$REDIS" kind=latency function=lookupKeyReadOrReply@own-redis hz=499 overhead=100% >top
redis-benchmark "${REDIS_AT[@]}" -t get -n "$CALLS" -P 16 --csv >served
stop_recording
made=$(redis-cli "${REDIS_AT[@]}" info commandstats | sed -n 's/^cmdstat_get:calls=\([0-9]*\).*/\1/p')
figure "latency of redis's lookupKeyReadOrReply: calls counted" "$(latency count)" calls at-least "$CALLS"
figure "  off redis's own count" "$(off_by "$(latency count)" "$made")" calls at-most 0
figure "  records lost" "$(quality lost)" records at-most 0
figure "  served meanwhile" "$(awk -F '"' '$2 == "GET" { print int($4) }' served)" "a second"
