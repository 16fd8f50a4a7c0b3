# shellcheck shell=bash
# For tests of the dashboard.

# start_serve OPTION...: sets $ADDRESS as it was printed, $SITE, $TOKEN and $SERVER, its pid.
start_serve() {
    rm -f address
    spawn pmflamegraph serve -p 0 "$@" >address 2>serve.log
    SERVER=$SPAWNED
    wait_until test -s address
    ADDRESS=$(<address)
    SITE=${ADDRESS%/*} TOKEN=${ADDRESS#*#token=}
    export ADDRESS SITE TOKEN
}

# It ends in order, and has had nothing to say: a sanitizer's report would be there too.
stop_serve() {
    kill "$SERVER"
    wait "$SERVER" || fail "serve exited with $?: $(<serve.log)"
    expect_no_output cat serve.log
}

# api ROUTE [CURL_OPTION...]
api() {
    curl -sS --noproxy '*' -H "Authorization: Bearer $TOKEN" "${@:2}" "$SITE/api/v1/$1"
}

# expect_status STATUS WORDS ROUTE [CURL_OPTION...]
expect_status() {
    expect_equal "$(api "${@:3}" -o body -w '%{http_code}')" "$1" "the status of $3 ($(<body))"
    expect_contains "$(<body)" "$2"
}

# A host that takes connections and never answers. Sets $SILENT_HOST.
spawn_silent_host() {
    spawn "$BUILT/tools/silent-server" >silent-port
    wait_until test -s silent-port
    SILENT_HOST=127.0.0.1:$(<silent-port)
    export SILENT_HOST PMCD_CONNECT_TIMEOUT=600 PMCD_REQUEST_TIMEOUT=600
}

# For wrap_test: the linux agent then reads a /proc of ours, where invent_cpu_use writes.
use_invented_proc() {
    mkdir -p linux/proc
    export LINUX_STATSPATH=$PWD/linux LINUX_NCPUS=1
    invent_cpu_use 0
}

# invent_cpu_use STEP: the counters of a host at 30% user and 10% system.
invent_cpu_use() {
    local counters="$((30 * $1)) 0 $((10 * $1)) $((60 * $1)) 0 0 0 0 0 0"
    printf 'cpu  %s\ncpu0 %s\n' "$counters" "$counters" >linux/stat
    mv linux/stat linux/proc/stat
}

keep_inventing_cpu_use() {
    for ((step = 1; ; step++)); do
        invent_cpu_use "$step"
        sleep 0.05
    done
}

has_logged_the_end_of() {
    [[ $(job_field "$1" state -a "$2") == "done" ]]
}

# log_two_jobs ARCHIVE [METRIC...]: `first` for 2 s, then `second`, of the fake collector.
log_two_jobs() {
    echo "log mandatory on 200 msec { flamegraph.event ${*:2} }" >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log "$1"
    local logger=$SPAWNED last
    wait_until pmdumplog -l "$1" &>/dev/null
    pmflamegraph record "pid=$$" seconds=2 name=first &>/dev/null
    last=$(pmflamegraph record --detach "pid=$$" seconds=0.3 name=second title=start,oddities,run,finish)
    wait_until has_logged_the_end_of "$last" "$1"
    kill "$logger"
    wait "$logger" || true
}
