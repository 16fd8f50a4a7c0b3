# shellcheck shell=bash disable=SC2119
# Debug files from a server: a real one on loopback, and one that never answers.
# shellcheck source=qa/support/names.sh
source "$ROOT/qa/support/names.sh"

export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1

# Debian 12's debuginfod listens on every address, so it gets a network with loopback alone.
wrap_test() {
    local as_root=()
    ((EUID == 0)) || as_root=(--map-current-user --keep-caps)
    unshare --net "${as_root[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
}

is_served() {
    DEBUGINFOD_CACHE_PATH=$(mktemp -d -p "$PWD") debuginfod-find debuginfo "$1" >/dev/null 2>&1
}

# serve FILE...
serve() {
    mkdir served
    mv "$@" served/
    DEBUGINFOD_URLS='' spawn debuginfod -F -d :memory: -p 8002 served >server.log 2>&1
    export DEBUGINFOD_URLS=http://127.0.0.1:8002
    local file
    for file in served/*; do
        wait_until is_served "$(build_id_of "$file")"
    done
}

serve_nothing_ever() {
    spawn silent-server >port
    wait_until test -s port
    DEBUGINFOD_URLS=http://127.0.0.1:$(cat port)
    export DEBUGINFOD_URLS
}

test_names_come_from_a_server_and_then_from_the_cache() {
    build_app
    split_app
    cp app.debug twin.debug
    dwz -m shared.debug -M /nowhere/shared.debug app.debug twin.debug
    serve app.debug shared.debug
    FLAMEGRAPH_DEBUGINFOD_WAIT=60 record_app
    expect_app_named
    expect_files_lack debuginfod app.log
    ((EUID != 0)) || expect_equal "$(stat -c %U "cache/$(build_id_of app)/debuginfo")" nobody
    kill "$SPAWNED"
    record_app
    expect_app_named
}

test_the_agent_asks_the_server_of_its_configuration() {
    build_app
    split_app
    serve app.debug
    printf '[debuginfod]\nurls = %s\nwait = 60s\n' "$DEBUGINFOD_URLS" >flamegraph.conf
    unset DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH
    spawn ./app 60000
    FLAMEGRAPH_CONF=flamegraph.conf "$ROOT/qa/sandbox" \
        pmflamegraph record "pid=$SPAWNED" seconds=1 hz=999 stacks=user -o app.folded
    expect_app_named
}

test_a_silent_server_costs_no_sample_and_is_given_up() {
    build_app
    split_app
    serve_nothing_ever
    FLAMEGRAPH_DEBUGINFOD_WAIT=2 pmflamegraph record --local hz=999 stacks=user \
        -o app.folded -o app.json -- ./app 3000 2>app.log
    expect_contains "$(cat app.log)" 'Gave up waiting for debuginfod after 2 s'
    expect_app_unnamed
    expect_between "$(folded_count app.folded)" 2700 3300 "the number of samples"
    expect_equal "$(jq '.. | .lost? // empty' app.json)" 0 "the number of lost samples"
    expect_no_output find cache -name 'debuginfo.*'
}

test_a_server_that_is_down_is_reported() {
    build_app
    split_app
    DEBUGINFOD_URLS=http://127.0.0.1:8002 record_app
    expect_contains "$(cat app.log)" 'A download from debuginfod failed (Connection refused)'
    expect_app_unnamed
}

test_symbolize_and_doctor_ask_the_server_too() {
    build_app
    split_app
    record_app
    serve app.debug
    spawn ./app 60000
    wait_until grep -q libc "/proc/$SPAWNED/maps"
    expect_contains "$(pmflamegraph doctor -p "$SPAWNED" | grep -A4 '/app$')" 'DWARF, from a debug'
    kill "$SPAWNED"
    rm app
    pmflamegraph symbolize app.pb.gz >named.folded
    expect_share named.folded ';exported_work;hidden_work$' 90 100
}
