# shellcheck shell=bash
# For tests of tracepoints and probes. They probe only programs that they have built or copied.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

[[ -n ${QA_GUEST:-} ]] || fail "run it under qa/guest/run"

build_calls() {
    need_root "for tracepoints and probes"
    compile calls "${CXX:-g++}" -O2 -pthread "$ROOT/qa/workloads/calls.cc"
}

# record_calls SHAPE COUNT KEY=VALUE...: profiles the whole of that work.
record_calls() {
    spawn_gated ./calls "$1" "$2"
    record_gated "pid=$TARGET" "${@:3}" >top
}

latency() {
    jq ".latency.$1" out.json
}

# start_redis: a copy of the stock program. Sets $REDIS, and $REDIS_AT to its clients' options.
start_redis() {
    need_root "for probes"
    cp -L "$(command -v redis-server)" own-redis-server
    spawn ./own-redis-server --port 0 --unixsocket redis.socket --save '' >redis.log
    REDIS=$SPAWNED REDIS_AT=(-s redis.socket)
    export REDIS
    wait_until redis-cli "${REDIS_AT[@]}" ping &>/dev/null
}
