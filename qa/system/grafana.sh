# shellcheck shell=bash
# Grafana's API, in JSON with curl. qa/long/grafana.sh has an independent Connect client.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/grafana.sh
source "$ROOT/qa/support/grafana.sh"

wrap_test() {
    case ${*: -1} in
    *_agent_*) in_sandbox "$@" ;;
    *_off_loopback_*) need_root "makes a network namespace" && unshare --net "$@" ;;
    *) "$@" ;;
    esac
}

replayed_samples() { pmflamegraph replay "$@" -o replayed.folded 2>replay.log && folded_count replayed.folded; }

# expect_code STATUS CODE WORDS METHOD JSON [CURL_OPTION...]
expect_code() {
    expect_equal "$(post "${@:4}" -o body -w '%{http_code}') $(jq -r .code body)" "$1 $2" "the answer to $5 ($(<body))"
    expect_contains "$(jq -r .message body)" "$3"
}

test_graphs_series_and_labels_agree_with_replay() {
    invent_host web1 0.3 4 70+30
    SEED=1 invent_host web2 0.2 4
    start_serve -a logs
    all=$(replayed_samples -a logs -S @00:00:37 -T @00:03:11)
    # As pprof, whose stacks are easily spelled.
    ask SelectMergeProfile '{}' 37 191 | jq -r --argjson each "$SAMPLE_NS" '.stringTable as $texts |
        (.function | map({ (.id): $texts[.name | tonumber] }) | add) as $names | .sample[] |
        "\(.locationId | reverse | map($names[.]) | join(";")) \((.value[0] | tonumber) / $each)"' | sort >ours
    sort replayed.folded | diff - ours
    ask SelectMergeStacktraces '{}' 37 191 'maxNodes: 20' >small
    expect_equal "$(graph_samples <small) $(jq -r '.flamegraph.names[0]' small)" "$all total"
    expect_between "$(jq '[.flamegraph.levels[].values | length / 4] | add' small)" 22 42
    expect_equal "$(jq "[.flamegraph.levels[].values | .[range(2; length; 4)] | tonumber] | add / $SAMPLE_NS" small)" "$all"
    expect_equal "$(ask SelectSeries '' 37 191 'step: 7.5' | series_samples)" "$all"

    expect_equal "$(ask SelectSeries '{service_name="backup"}' 60 125 'step: 20, groupBy: ["host", "absent"]' |
        jq -c ".series[] | .labels, (.points | map([(.timestamp | tonumber - $MIDNIGHT) / 1000, .value / $SAMPLE_NS]))")" \
        '[{"name":"host","value":"web1"}]'$'\n''[[80,190],[100,380]]'
    expect_equal "$(ask SelectSeries '{}' 0 240 'step: 60, group_by: ["service_name"], limit: 1' | jq -r '.series[].labels[].value')" servers
    expect_equal "$(ask SelectMergeStacktraces '{host=~"web\\d", host!="web1", comm!~"x|y"}' 37 191 | graph_samples)" \
        "$(replayed_samples -a logs/web2 -S @00:00:37 -T @00:03:11)"
    expect_equal "$(ask SelectMergeStacktraces '{host=~"web"}' 0 240)" '{}'
    expect_equal "$(ask SelectMergeStacktraces '{}' 0 240 'stackTraceSelector: { callSite: [{ name: "backup" }, { name: "main" }] }' | graph_samples)" 570

    expect_equal "$(post ProfileTypes '{}' | jq -r '.profileTypes[] | .ID, .sampleUnit' | xargs)" "$CPU nanoseconds"
    expect_equal "$(post ProfileTypes '{"start": 1000, "end": 4000}')" '{"profileTypes":[]}'
    expect_equal "$(ask LabelNames '{}' 0 240 | jq -r '.names[]' | xargs)" \
        "__name__ __profile_type__ cgroup comm host job name pid service_name thread unit"
    expect_equal "$(ask LabelValues "{__profile_type__=\"$CPU\", }" 0 240 'name: "service_name"' | jq -c .names)" '["backup","servers"]'
    expect_equal "$(ask LabelValues "$CPU{}" 100 240 'name: "service_name"' | jq -c .names)" '["servers"]'
    expect_equal "$(ask Series '{pid="900"}' 0 240 'labelNames: ["service_name", "__profile_type__"]' | jq -r '.labelsSet[].labels[].value' | xargs)" "$CPU backup"
    expect_equal "$(post GetProfileStats '{}' | jq -r '.[]' | xargs)" "true $MIDNIGHT $((MIDNIGHT + 240000))"

    post Diff "{\"left\": $(question '{comm="backup"}' 0 80), \"right\": $(question '{comm="backup"}' 80 240)}" >compared
    expect_equal "$(jq -c '.flamegraph.levels[1].values | map(tonumber)' compared)" "[0,$((190 * SAMPLE_NS)),0,0,$((380 * SAMPLE_NS)),0,1]"
    curl -sS --noproxy '*' -H "Authorization: Bearer $TOKEN" -G "$SITE/pyroscope/render-diff" \
        --data-urlencode "leftQuery=$CPU{comm=\"backup\"}" --data-urlencode "rightQuery=$CPU{comm=\"backup\"}" \
        -d "leftFrom=$MIDNIGHT&leftUntil=$((MIDNIGHT + 80000))&rightFrom=$((MIDNIGHT / 1000 + 80))&rightUntil=now" >rendered
    diff <(jq -c '.flamegraph.levels | map(.values | map(tonumber))' compared) <(jq -c .flamebearer.levels rendered)

    # A host that appears later is found, and more queries than can run wait their turn.
    copy_as_host invented web3
    post LabelValues "$(question '{}' 0 240 'name: "host"')" --parallel --parallel-immediate --no-progress-meter --fail \
        -o 'many#1' "$SITE/querier.v1.QuerierService/[1-24]/LabelValues" >many0
    expect_equal "$(cat many* | uniq -c | xargs)" '25 {names:[web1,web2,web3]}'
    stop_serve
}

test_a_long_series_is_the_same_from_the_cache_and_follows_the_archives() {
    invent_host web1 0.06 200 3590+20
    start_serve -a logs
    ask SelectSeries '{}' 77 11999 'step: 90, groupBy: ["comm"]' >first
    expect_equal "$(series_samples <first)" "$(replayed_samples -a logs -S @00:01:17 -T @03:19:59)"
    ask SelectSeries '{}' 77 11999 'step: 90, groupBy: ["comm"]' | cmp - first
    expect_equal "$(ask SelectSeries '{comm="backup"}' 3595 11999 'step: 1e9' | series_samples)" $((15 * 19))

    rm logs/web1/day.*
    invent-archive invented 0.06 200 7000+3
    copy_as_host invented web1
    for part in 0 meta index; do mv "logs/web1/day.$part" "logs/web1/merged.$part"; done
    expect_equal "$(ask SelectSeries '{comm="backup"}' 0 11999 'step: 60' | series_samples)" $((3 * 19))
    stop_serve
}

test_a_host_that_cannot_be_read_is_named_and_the_others_count() {
    invent_host web1 0.2 3
    copy_as_host invented web2
    truncate -s 10 logs/web2/day.meta
    start_serve -a logs -h "127.0.0.1:$(free_port)"
    ask SelectMergeStacktraces '{}' 0 180 >graph
    expect_equal "$(graph_samples <graph)" "$(replayed_samples -a logs/web1)"
    expect_contains "$(jq -r '.flamegraph.names[0]' graph)" "total (incomplete: cannot open the archive logs/web2/day"
    expect_contains "$(jq -r '.flamegraph.names[0]' graph)" "and 1 more"
    expect_contains "$(<serve.log)" "an answer to Grafana is incomplete"
    rm -r logs/web1
    expect_code 503 unavailable logs/web2/day SelectSeries "$(question '{}' 0 180 'step: 15')"
}

test_the_agent_and_its_archive_count_once_and_so_do_jobs_that_overlap() {
    echo 'log mandatory on 200 msec { flamegraph.event }' >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log logged
    logger=$SPAWNED
    wait_until pmdumplog -l logged &>/dev/null
    MIDNIGHT=$((EPOCHSECONDS - 10))000
    outer=$(pmflamegraph record --detach "pid=$$" seconds=0 name=outer)
    wait_until job_has_more_samples "$outer" 0
    pmflamegraph record "pid=$$" seconds=1 name=inner -o inner.svg 2>inner.log
    pmflamegraph stop "$outer" &>stop.log
    wait_until has_logged_the_end_of "$outer" logged
    kill "$logger"
    wait "$logger" || true
    pmflamegraph record "pid=$$" seconds=0.3 name=later title=start,oddities,run,finish -o later.svg 2>later.log
    total_of() { ask SelectMergeStacktraces "$1" 0 900 | jq -r .flamegraph.total; }

    start_serve -a logged
    logged_inner=$(total_of '{name="inner"}') logged_outer=$(total_of '{name="outer"}')
    expect_equal "$(total_of '{}')" "$logged_outer"
    expect_between "$logged_inner" 1 1e12
    stop_serve
    start_serve -a logged -h local: -h "unix:$PMCD_SOCKET"
    expect_equal "$(total_of '{name="inner"}') $(total_of '{name!="later"}')" "$logged_inner $logged_outer"
    later=$(total_of '{name="later"}')
    expect_between "$later" 1 1e12
    expect_equal "$(total_of '{}')" $((logged_outer + later))
    expect_equal "$(ask SelectSeries '{}' 0 9000 'step: 1' | jq '[.series[].points[].value] | add')" $((logged_outer + later))
    stop_serve
}

test_the_token_that_reads_does_nothing_else_and_mistakes_are_named() {
    invent_host web1 0.1 1
    echo 0123456789abcdef0123 >read.token
    start_serve -a logs --read-token-file read.token
    expect_equal "$(api about | jq -r '.sources[].name')" web1
    expect_equal "$(curl -sS --noproxy '*' -u "x:$TOKEN" -o body -w '%{http_code}' "$SITE/api/v1/about")" 401
    TOKEN=0123456789abcdef0124 expect_code 401 unauthenticated --read-token-file ProfileTypes '{}'
    TOKEN=$(<read.token)
    expect_status 403 "only for Grafana" start -d pid=1
    expect_status 403 "only for Grafana" 'stop?job=latest' -d ''
    expect_contains "$(post ProfileTypes '{}')" "$CPU"

    expect_code 400 invalid_argument "a value in quotes at byte 7" SelectMergeStacktraces "$(question '{host=web1}' 0 60)"
    expect_code 400 invalid_argument "the pattern for comm is wrong" LabelNames "$(question '{comm=~"("}' 0 60)"
    expect_code 400 invalid_argument "takes too long" LabelNames "$(question '{cgroup=~"((.*)*.*)*\\1[0-9]"}' 0 60)"
    expect_code 400 invalid_argument "in order" SelectMergeStacktraces "$(question '{}' 60 0)"
    expect_code 400 invalid_argument "take a longer step" SelectSeries "$(question '{}' 0 900000 'step: 1')"
    expect_code 400 invalid_argument "choose a profile type" SelectMergeStacktraces '{}'
    expect_code 400 invalid_argument "start has a value of the wrong type" ProfileTypes '{"start": "noon"}'
    expect_code 400 invalid_argument "no JSON object" ProfileTypes '{'
    expect_code 501 unimplemented "only by their call_site" SelectMergeStacktraces "$(question '{}' 0 60 'stackTraceSelector: { goPgo: {} }')"
    expect_code 501 unimplemented "no such method" SelectHeatmap '{}'
    expect_code 501 unimplemented "without compression" ProfileTypes '{}' -H 'Content-Encoding: gzip'
    expect_code 403 permission_denied "no other site" ProfileTypes '{}' -H 'Origin: http://other.invalid'
    stop_serve
}

test_off_loopback_it_needs_tls_and_a_token() {
    ip link set lo up && ip address add 192.0.2.1/32 dev lo
    invent_host web1 0.1 1
    echo 0123456789abcdef0123 >read.token
    for name in own other; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=profiles \
            -addext subjectAltName=IP:192.0.2.1 -keyout $name.key -out $name.pem 2>openssl.log
    done
    serve=(pmflamegraph serve -a logs --listen 192.0.2.1:0)
    expect_failure 2 "it needs --tls-cert" "${serve[@]}" --read-token-file read.token
    expect_failure 2 "--read-token-file" "${serve[@]}" --tls-cert own.pem --tls-key own.key
    expect_failure 2 "holds no private key" "${serve[@]}" --read-token-file read.token --tls-cert own.pem --tls-key own.pem
    expect_failure 2 "belong together" "${serve[@]}" --read-token-file read.token --tls-cert own.pem --tls-key other.key
    expect_failure 2 "give --read-token-file another" pmflamegraph serve -a logs --read-token-file read.token --web-token-file read.token

    start_serve "${serve[@]:2}" --read-token-file read.token --tls-cert own.pem --tls-key own.key
    expect_contains "$SITE" https://192.0.2.1:
    expect_contains "$(api about --cacert own.pem -H "Origin: $SITE")" web1
    TOKEN=$(<read.token)
    expect_equal "$(post SelectMergeStacktraces "$(question '{}' 0 60)" --cacert own.pem | graph_samples)" 60
    ! SITE=${SITE/https/http} post ProfileTypes '{}' --fail &>plain || fail "it answers without TLS"
    stop_serve
}

test_the_shipped_dashboard_asks_what_can_be_answered() {
    invent_host web1 0.1 1
    start_serve -a logs
    expect_contains "$(<"$ROOT/etc/grafana/datasource.yaml")" "uid: $(jq -r '.templating.list[0].current.value' "$ROOT/etc/grafana/dashboard.json")"
    jq -c --arg type "$CPU" '.panels[].targets[] | { queryType, groupBy, profileTypeID: (.profileTypeId | sub("\\$type"; $type)),
        labelSelector: (.labelSelector | gsub("\\$\\{[a-z_]+:regex\\}"; ".*")) }' "$ROOT/etc/grafana/dashboard.json" >targets
    expect_equal "$(wc -l <targets)" 3
    while read -r target; do
        request=$(jq -c ". + { start: $MIDNIGHT, end: ($MIDNIGHT + 60000), step: 15 }" <<<"$target")
        if [[ $target == *'"metrics"'* ]]; then
            expect_equal "$(post SelectSeries "$request" | series_samples)" 60
        else
            expect_equal "$(post SelectMergeStacktraces "$request" | graph_samples)" 60
        fi
    done <targets
    stop_serve
}
