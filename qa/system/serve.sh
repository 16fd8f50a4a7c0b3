# shellcheck shell=bash
# The dashboard's server and its routes, with curl. dashboard.sh has its page.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/serve.sh
source "$ROOT/qa/support/serve.sh"

wrap_test() {
    case ${*: -1} in
    *_processes_*)
        need_root "for a PID namespace"
        export SANDBOX_WITH=proc
        ;;
    *_timeline_*)
        export SANDBOX_WITH=linux
        use_invented_proc
        ;;
    esac
    in_sandbox "$@"
}

job_count() {
    pmflamegraph jobs --json | jq length
}

server_children() {
    pgrep --count --parent "$SERVER" || true
}

has_children() {
    (($(server_children) == $1))
}

test_only_the_tokens_holder_on_loopback_gets_anything() {
    start_serve
    [[ $ADDRESS =~ ^http://127\.0\.0\.1:([0-9]+)/#token=[0-9a-f]{32}$ ]] || fail "it printed $ADDRESS"
    local port=${BASH_REMATCH[1]} good=$TOKEN route wrong
    expect_equal "$(ss -Hltn "sport = :$port" | awk '{ print $4 }')" "127.0.0.1:$port"
    for route in about processes jobs start stop follow profile timeline heat nonsense; do
        TOKEN='' expect_status 401 "send the dashboard's token" "$route"
    done
    for wrong in "${good%?}" "${good}0" "$good$good" "${good%?}x"; do
        TOKEN=$wrong expect_status 401 denied start -d "pid=$$"
    done
    TOKEN='' expect_status 401 denied "start?token=$good" -b "token=$good" -d "pid=$$"

    for wrong in "rebound.test:$port" localhost.test 127.0.0.1.test localhost:1@x ""; do
        expect_status 403 "answers only as 127.0.0.1" start -H "Host: $wrong" -d "pid=$$"
    done
    for wrong in "Origin: http://other.test" "Origin: null" "Origin: http://127.0.0.1:1" \
        "Sec-Fetch-Site: cross-site" "Sec-Fetch-Site: same-site"; do
        expect_status 403 "no other site's" start -H "$wrong" -d "pid=$$"
    done
    expect_status 405 "takes POST" "start?pid=$$"
    expect_equal "$(job_count)" 0
    # As through a tunnel.
    expect_status 201 '"job"' start -H "Host: localhost:9" -H "Origin: http://localhost:9" -d "pid=$$"

    local page data
    page=$(curl -sS --noproxy '*' -D - -o page.html "$SITE/")
    data=$(api about -D - -o body)
    expect_contains "$page" "default-src 'none'; script-src 'self';"
    expect_contains "$page" "frame-ancestors 'none'"
    expect_contains "$data" "; sandbox"
    expect_lacks "$page$data" "Access-Control"
    expect_lacks "$page$data" "$good"
    expect_files_lack "$good" page.html body
    expect_status 404 "no such route" ../../web/../../etc/passwd --path-as-is
    stop_serve
}

test_a_token_from_a_file_is_never_shown() {
    printf '\xef\xbb\xbf  correct-horse-battery \r\n' >token
    start_serve --web-token-file token -h "local:?password=hunter2"
    expect_equal "$ADDRESS" "$SITE/"
    TOKEN=correct-horse-battery
    expect_equal "$(api about | jq -c .sources)" '[{"name":"local","type":"host"}]'
    expect_failure 1 "choose another with --port" pmflamegraph serve -p "${SITE##*:}"
    stop_serve
    echo short >token
    expect_failure 2 "token: a token needs 16 to" pmflamegraph serve --web-token-file token
    expect_failure 2 "cannot open the archive missing" pmflamegraph serve -a missing
    expect_failure 2 "--port needs a number" pmflamegraph serve -p 65536
    expect_output_lacks microhttpd ldd "$BUILT/bin/pmflamegraph"
}

test_wrong_and_oversized_requests_are_refused() {
    start_serve
    head -c 17000 /dev/zero | tr '\0' ' ' >large
    echo "pid=$$" >>large
    expect_status 413 "may have 16384 bytes" start --data-binary @large
    ! api start -H "Transfer-Encoding: chunked" --data-binary @large 2>curl.log || fail "it answered"
    printf 'pid=%s\0 x' $$ >nul
    expect_status 400 "no NUL" start --data-binary @nul
    expect_status 400 "did you mean" start -d "pdi=1"
    expect_equal "$(job_count)" 0
    expect_status 431 "" about -H "Filler: $(printf %070000d 0)"
    expect_status 400 "takes no 'sauce'" "jobs?sauce=local"
    expect_status 400 "with NUL" "profile?job=latest%00x"
    expect_status 404 "no source '127.0.0.1:1'" "jobs?source=127.0.0.1:1"
    expect_status 400 "needs job" follow
    expect_status 404 "there is no job" "follow?job=%ff%3c"
    jq -e .error.message body >/dev/null
    expect_status 400 "whole milliseconds" "profile?job=latest&from=-1"
    expect_status 400 "but not both" "profile?job=latest&from=1&last=1"
    expect_status 400 "use one of svg" "profile?job=latest&format=png"
    expect_status 400 "needs an archive" timeline
    expect_status 501 "proc agent is not running on local: run ./Install" processes
    stop_serve
}

has_graphs() {
    (($(grep -c '^{"graph"' lines) >= $1))
}

test_a_job_is_followed_stopped_and_fetched_in_each_format() {
    start_serve
    local job follower name extension
    job=$(api start -d "pid=$$ seconds=0 name='a \"b\"/<c>' title=start,oddities,run,finish" | jq -er .job.id)
    spawn api "follow?job=$job" -N >lines
    follower=$SPAWNED
    wait_until has_graphs 3
    expect_status 200 "$job" "stop?job=latest" -X POST
    wait "$follower"
    jq -se 'map(.graph.weights | select(.) | add) | . == sort and .[0] < .[-1]' lines >/dev/null ||
        fail "the graph did not grow: $(<lines)"
    expect_equal "$(jq -sr 'map(.job | select(.))[-1].state' lines)" "done"
    expect_equal "$(tail -n 1 lines | jq -c .graph)" "$(api "profile?job=$job&format=viewer" | jq -c .)"
    expect_equal "$(api jobs | jq -c .jobs)" "$(pmflamegraph jobs --json | jq -c .)"

    api about | jq -r '.formats[] | "\(.name) \(.extension)"' >formats
    expect_between "$(wc -l <formats)" 6 100 "the number of formats"
    while read -r name extension; do
        pmflamegraph get "$job" -o "wanted$extension" 2>/dev/null
        api "profile?job=$job&format=$name" -OJ
        cmp "wanted$extension" a__b___c_-cpu-*Z"$extension"
    done <formats

    pmflamegraph get "$job" --last 1s 2>/dev/null >last.folded
    api "profile?job=$job&last=1&format=folded" | cmp - last.folded

    pmflamegraph record "pid=$$" seconds=0.1 name=later -o later.pb.gz &>/dev/null
    api "profile?job=later&base.job=$job&format=folded" >difference
    pmflamegraph diff -n wanted.pb.gz later.pb.gz 2>/dev/null | cmp - difference
    expect_status 404 "the baseline: there is no job" "profile?job=later&base.job=none"

    job=$(api start -d "pid=$$ title=fail" | jq -er .job.id)
    expect_contains "$(api "follow?job=$job" | tail -n 1 | jq -r .error.message)" "script says to fail"
    stop_serve
}

test_a_host_that_hangs_or_is_down_stalls_nothing_else() {
    spawn_silent_host
    local down waiting=()
    down=127.0.0.1:$(free_port)
    start_serve -h "$SILENT_HOST" -h "$down" -h local:
    for _ in {1..16}; do
        spawn curl -s --noproxy '*' -H "Authorization: Bearer $TOKEN" "$SITE/api/v1/jobs?source=$SILENT_HOST"
        waiting+=("$SPAWNED")
    done
    wait_until has_children 16
    expect_status 503 "16 requests for $SILENT_HOST are under way" "jobs?source=$SILENT_HOST"
    expect_status 502 "cannot reach pmcd on $down" "jobs?source=$down"
    expect_status 200 '{"jobs":[]' "jobs?source=local"
    expect_status 400 "source is missing" jobs
    # The work for a client that leaves is ended, and so is the rest with the server.
    kill "${waiting[@]:2}"
    wait_until has_children 2
    stop_serve
}

test_a_process_that_dies_costs_one_request() {
    spawn_silent_host
    start_serve -h "$SILENT_HOST"
    spawn expect_status 502 "the process that was to answer died" jobs
    local client=$SPAWNED
    wait_until has_children 1
    kill -KILL "$(pgrep --parent "$SERVER")"
    wait "$client"
    expect_status 200 version about
    stop_serve
}

busiest_is() {
    api processes >listing
    jq -e ".processes[0].pid == $1" listing >/dev/null
}

test_processes_come_busiest_first_with_their_containers() {
    own_cgroup
    local id
    id=$(printf 'c0ffee%058d' 7)
    mkdir "$CGROUP/docker-$id.scope"
    cp "$(command -v bash)" $'<b>"\xff'
    spawn $'./<b>"\xff' -c 'while :; do :; done'
    local busy=$SPAWNED
    echo "$busy" >"$CGROUP/docker-$id.scope/cgroup.procs"
    start_serve
    wait_until busiest_is "$busy"
    expect_contains "$(jq -r '.processes[0].name' listing)" '<b>"'
    expect_equal "$(jq -r '.processes[0] | "\(.user) \(.container)"' listing)" "root $id"
    expect_between "$(jq '.processes[0].cpu' listing)" 0.1 120 "its CPU use"
    jq -e '.processes | map(.cpu) | . == (sort | reverse)' listing >/dev/null
    stop_serve
    start_serve -h "127.0.0.1:$PMCD_PORT"
    expect_status 403 "add -A to its line in pmcd.conf" processes
    stop_serve
}

test_an_archives_timeline_heat_map_and_ranges_agree_with_replay() {
    spawn keep_inventing_cpu_use
    mkdir web
    log_two_jobs web/day kernel.all.cpu
    echo 'metric kernel.all.cpu.user { delete }' >rewrite.conf
    pmlogrewrite -c rewrite.conf web/day without
    start_serve -a web/ -a without

    api "timeline?source=web" >timeline
    expect_equal "$(jq -c '.cpu | map(map(select(.)) | unique)' timeline)" "[[30],[10]]"
    expect_equal "$(api "timeline?source=without" | jq -r '"\(.cpu) \(.notes[0][:22])"')" \
        "null CPU use was not logged"

    local start from to
    api "jobs?source=web" >listing
    expect_equal "$(jq -r '.jobs | map(.name) | join(" ")' listing)" "first second"
    expect_equal "$(jq -c '.logged | map(length)' listing)" "[1,1]"
    expect_equal "$(api "jobs?source=web&to=$(jq '[.logged[]][0][0].to' listing)" | jq -r '.jobs[].name')" first
    start=$(date -d "$(jq -r '.jobs[0].start' listing)" +%s%3N)
    api "heat?source=web&from=$((start - 1000))&to=$((start + 100000))" >heat
    expect_equal "$(jq '.counts | add' heat)" "$(jq '.jobs | map(.samples) | add' listing)"
    # The cells of a range add up to its graph.
    from=$((start / 20 * 20)) to=$((start / 20 * 20 + 1240))
    api "profile?source=web&from=$from&to=$to&format=folded" >range.folded
    expect_equal "$(jq ".counts[($from - .from) / 20:($to - .from) / 20] | add" heat)" \
        "$(folded_count range.folded)"
    expect_between "$(folded_count range.folded)" 1 13 "the samples of 1.24 s"

    pmflamegraph replay -a web name=second 2>/dev/null >second.folded
    api "profile?source=web&keys=name%3Dsecond&format=folded" | cmp - second.folded
    api "heat?source=web&from=$start&to=$((start + 100000))&keys=name%3Dsecond" >heat
    expect_equal "$(jq '.counts | add' heat)" "$(folded_count second.folded)"
    expect_status 400 "at most 900 s apart" "heat?source=web&from=$start&to=$((start + 901000))"
    expect_status 400 "the range is empty" "timeline?source=web&from=$start&to=$start"
    expect_status 400 "needs a host" "start?source=web" -d pid=1
    stop_serve

    echo 'global { time -> -48:00:00 }' >rewrite.conf
    pmlogrewrite -c rewrite.conf web/day web/older
    start_serve -a web/* without.*
    expect_equal "$(api about | jq -r '.sources | map(.name) | join(" ")')" "day.0 without.0"
    expect_equal "$(api "timeline?source=day.0" | jq -c '[.archive, .] | map((.to - .from) / 3600000 | floor)')" \
        "[48,24]"
    stop_serve
    echo 'global { hostname -> other }' >rewrite.conf
    pmlogrewrite -c rewrite.conf web/day web/other
    expect_failure 2 "give each an -a" pmflamegraph serve -p 0 -a web
}
