# shellcheck shell=bash
# The installed pmie rule, with the real pmieconf, pmie and proc agent.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/proxy.sh
source "$ROOT/qa/support/proxy.sh"

wrap_test() {
    need_root "runs pmie as pcp, in a PID namespace"
    REAL_COLLECTOR=1 SANDBOX_WITH="proc pmproxy" in_sandbox "$@"
}

RULE=flamegraph.hot_process

configure() { pmieconf -r "$PWD/stage/etc/pcp/pmieconf" -f pmie.conf "$@"; }

# spawn_hot NAME: a busy process that goes by that name.
spawn_hot() {
    # shellcheck disable=SC2016
    spawn bash -c 'exec -a "$0" dash -c "while :; do :; done"' "$1"
}

# pmie gives its actions a PATH of its own.
start_pmie() {
    cp -r stage/etc/pcp/derived "$(sed -n 's/^PCP_VAR_DIR=//p' "$PCP_CONF")/config"
    spawn env PCP_PLATFORM_PATHS="$PWD/stage/usr/bin:$PWD/stage/usr/lib/pcp/bin" \
        setpriv --reuid pcp --regid pcp --clear-groups pmie -h local: -c pmie.conf >pmie.log 2>&1
}

jobs_named() { pmflamegraph jobs --json | jq -r --arg name "$1" '.[] | select(.name == $name) | .id'; }
has_job() { [[ -n $(jobs_named "$1") ]]; }
firings() { grep -c '^Hot process' pmie.log || true; }
has_fired() { (($(firings) >= $1)); }

conf_of_test_hot_processes_are_profiled_once_while_web_callers_stay_refused() { grant_token; }
test_hot_processes_are_profiled_once_while_web_callers_stay_refused() {
    stage_install
    cp -rL /etc/pcp/pmieconf/global stage/etc/pcp/pmieconf
    configure modify global syslog_action no
    expect_files_lack flamegraph-profile-hot pmie.conf
    configure enable $RULE
    expect_contains "$(<pmie.conf)" "shell 10 min \"flamegraph-profile-hot '/etc/pcp/flamegraph/pmie.token'"
    for setting in "token_file $PWD/token" "threshold 1" "delta 0.3" "holdoff 0" "max_jobs 1" \
        "request seconds=0.5 hz=499" "ignore pm|spared" "user_action yes"; do
        configure modify $RULE "${setting%% *}" "${setting#* }"
    done
    expect_files_lack %i pmie.conf

    # These come first, so they would be the first to be chosen.
    mkdir -m 777 open
    spawn sleep 600
    spared=("$SPAWNED")
    for name in /var/lib/pcp/pmdas/flamegraph/flamegraph-helper spared; do
        spawn_hot $name
        spared+=("$SPAWNED")
    done
    hot=()
    # shellcheck disable=SC2016
    for name in server '$(>open/ran)'; do
        spawn_hot "$name"
        hot+=("$SPAWNED")
    done
    # As on any host, processes come and go all the time.
    spawn bash -c 'while :; do sleep 0.01; done'
    start_pmie
    for pid in "${hot[@]}"; do wait_until has_job "hot-$pid"; done
    expect_web_callers_are_refused
    wait_until has_fired $(($(firings) + 3))
    kill "$SPAWNED" "${spared[@]}"

    for pid in "${hot[@]}"; do
        job=$(jobs_named "hot-$pid")
        expect_equal "$(wc -w <<<"$job")" 1 "the number of jobs for $pid"
        expect_job "$job" "done"
        expect_files_lack "$job" pmie.log
        expect_files_lack "hot-$pid" pmie.log
        expect_equal "$(job_value "$job" owner)" "token:$PWD/token"
        expect_contains "$(job_value "$job" request)" "pid=$pid "
        expect_contains "$(job_value "$job" request)" "hz=499"
    done
    for pid in "${spared[@]}"; do expect_no_output jobs_named "hot-$pid"; done
    expect_equal "$(grep -A1 '^flamegraph: job' pmie.log | uniq -dw 12 | grep -c ^flamegraph)" 0 "firings past max_jobs"
    expect_no_output ls open
    expect_files_lack "$(<token)" pmie.* "$SANDBOX_LOGS" "$FLAMEGRAPH_STORE"
}

conf_of_test_only_a_process_that_keeps_growing_gets_a_heap_profile() { grant_token; }
test_only_a_process_that_keeps_growing_gets_a_heap_profile() {
    RULE=flamegraph.growing_process
    stage_install
    cp -rL /etc/pcp/pmieconf/global stage/etc/pcp/pmieconf
    configure enable $RULE
    mkdir -m 777 open
    for setting in "token_file $PWD/token" "state_file $PWD/open/state" "interval 1" "times 2" \
        "threshold 1000" "request kind=heap probes=no seconds=1"; do
        configure modify $RULE "${setting%% *}" "${setting#* }"
    done
    compile blocks "${CC:-gcc}" -O2 -g -pthread "$ROOT/qa/workloads/memory/blocks.c"
    start_pmie
    spawn ./blocks huge 60000
    growing=$SPAWNED
    wait_until test -s open/state
    STAY=1 spawn ./blocks huge 1 >made
    once=$SPAWNED
    wait_until has_job "growing-$growing"
    expect_job "$(jobs_named "growing-$growing")" "done"
    pmflamegraph get "growing-$growing" -o held.folded
    expect_share held.folded ';leak;' 50 100
    pmflamegraph get "growing-$growing" -o held.pb.gz
    expect_contains "$(zcat held.pb.gz | tr -cd '[:print:]')" inuse_objects
    expect_no_output jobs_named "growing-$once"
}

conf_of_test_an_alert_keeps_the_minutes_before_it() {
    grant_token
    printf 'read = token:%s\n[collector]\nprogram = %s\n' "$PWD/token" "$BUILT/tools/fake-collector"
    printf '[continuous]\nrequest = name=host comm=absent\n'
}
has_samples() { (($(pmflamegraph jobs --json | jq 'map(.samples) | add // 0') > 10)); }
test_an_alert_keeps_the_minutes_before_it() {
    stage_install
    {
        echo 'delta = 0.3; pmcd.numagents > 0'
        sed -n "/-> shell/s|/etc/pcp/flamegraph/pmie.token|$PWD/token|p" "$ROOT/docs/always-on.md"
    } >pmie.conf
    wait_until has_samples
    start_pmie
    wait_until has_job before-load
    expect_job "$(jobs_named before-load)" "done"
    pmflamegraph get before-load -o before.folded
    expect_between "$(folded_count before.folded)" 10 1e9
}
