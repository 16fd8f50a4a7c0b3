# shellcheck shell=bash
# The very lines of docs/remote.md, and the example page, against a real pmproxy.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/browser.sh
source "$ROOT/qa/support/browser.sh"
# shellcheck source=qa/support/manual.sh
source "$ROOT/qa/support/manual.sh"
# shellcheck source=qa/support/proxy.sh
source "$ROOT/qa/support/proxy.sh"

wrap_test() {
    need_root "runs pmproxy as pcp"
    SANDBOX_WITH=pmproxy in_sandbox "$@"
}

curl_line() { documented docs/remote.md "Profiling through pmproxy" "$1"; }

# run_documented NAME REQUEST SCRIPT: with the variables that the manual's lines use.
run_documented() {
    api=$PMPROXY_URL/pmapi no_proxy='*' name=$1 request=$2 token=${TOKEN:-} bash -e -o pipefail -c "$3"
}

# client NAME REQUEST
client() { run_documented "$1" "$2" "$(curl_line 2 && curl_line 3 && curl_line 4)"; }

stored_svg() { sed -n 's|.*\tfile://\([^\t]*\).*|\1|p' "$1"; }

# two_clients_get_their_own_graphs: the first one's job runs until the second has its graph.
two_clients_get_their_own_graphs() {
    spawn client large "pid=$$ seconds=0 title=start,oddities,stacks:45000,run,finish" >large.out
    wait_until eval 'pmflamegraph jobs | grep -q " large  *running"'
    client small "pid=$$ title=start,stacks:3,finish" >small.out
    pmflamegraph stop large >/dev/null
    wait "$SPAWNED"
    for name in large small; do
        expect_contains "$(<$name.out)" "$name"$'\tdone\tfile:'
        cmp $name.svg "$(stored_svg $name.out)"
    done
    expect_between "$(wc -c <large.svg)" $((1 << 20)) 1e9 "a size that takes several fetches"
}

test_anonymous_callers_are_refused_by_default() {
    expect_failure 1 "No permission" client nobody "pid=$$"
    expect_web_callers_are_refused
    expect_no_output job_ids
}

conf_of_test_the_three_lines_work_for_everyone() { printf '[access]\nprofile = everyone\n'; }
test_the_three_lines_work_for_everyone() {
    two_clients_get_their_own_graphs
    expect_equal "$(client doomed "pid=$$ title=fail" 2>log)" $'doomed\tfailed\t\tthe script says to fail'
    expect_contains "$(<log)" "failed to store"
}

conf_of_test_the_three_lines_work_with_a_token_that_shows_nowhere() { grant_token; }
test_the_three_lines_work_with_a_token_that_shows_nowhere() {
    echo 'log mandatory on 100 msec { flamegraph }' >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log archive
    logger=$SPAWNED
    expect_web_callers_are_refused
    TOKEN=$(<token)
    two_clients_get_their_own_graphs
    # As people get it wrong.
    for words in "$TOKEN" "tokn=$TOKEN" "token = $TOKEN" "token='$TOKEN" "token=$TOKEN token=$TOKEN" \
        "token=${TOKEN}x" "token=$TOKEN hz=0"; do
        context=$(web "store?name=flamegraph.control.start" --data-binary "pid=$$ $words" | tee -a replies | jq .context)
        web "fetch?context=$context&names=flamegraph.control.error" >>replies
    done
    wait_until eval 'pmflamegraph jobs -a archive 2>/dev/null | grep -q " large  *done"'
    kill "$logger"
    wait "$logger" || true

    pminfo -f flamegraph pmcd >metrics
    web ../metrics >>metrics
    zcat "$FLAMEGRAPH_STORE"/*.pb.gz >pprof
    grep -q 'with token:' "$FLAMEGRAPH_LOG"
    test -s "$SANDBOX_LOGS/pmproxy/pmproxy.log" -a -s "$SANDBOX_LOGS/pmcd/pmcd.log"
    expect_equal "$(grep -rlF -- "${TOKEN:0:12}" . "$SANDBOX_LOGS" "$FLAMEGRAPH_STORE")" ./token
}

has_expired() { [[ $(web "context?context=$1") == *"context identifier"* ]] || ! sleep 1.5; }

conf_of_test_a_client_goes_on_after_its_context_has_expired() { grant_token; }
test_a_client_goes_on_after_its_context_has_expired() {
    TOKEN=$(<token)
    context=$(run_documented late "pid=$$ seconds=0.2" "$(curl_line 2 | sed s/polltimeout=30/polltimeout=1/); echo \$context")
    sleep 1.2
    wait_until has_expired "$context"
    expect_contains "$(run_documented late "" "context=$context; $(curl_line 3)")" "context identifier"
    run_documented late "" "$(curl_line 5 && curl_line 3 && curl_line 4)" >late.out
    cmp late.svg "$(stored_svg late.out)"
}

conf_of_test_the_installed_page_in_chromium() { grant_token; }
test_the_installed_page_in_chromium() {
    stage_install
    EXAMPLE_PAGE=$(find "$PWD/stage" -name pmproxy.html) run_scenarios pmproxy
}
