# shellcheck shell=bash
# For tests of Grafana's API.
# shellcheck source=qa/support/serve.sh
source "$ROOT/qa/support/serve.sh"

export TZ=UTC CPU=process_cpu:cpu:nanoseconds:cpu:nanoseconds
# Where invent-archive begins, in milliseconds, and what each of its samples weighs.
export MIDNIGHT=1773446400000 SAMPLE_NS=$((1000000000 / 19))

# copy_as_host ARCHIVE HOST: makes logs/HOST/day.
copy_as_host() {
    local part
    mkdir -p "logs/$2"
    for part in 0 meta index; do
        cp "$1.$part" "logs/$2/day.$part"
        printf '%s\0' "$2" | dd of="logs/$2/day.$part" bs=1 seek=24 conv=notrunc status=none
    done
}

# invent_host HOST ARGUMENT...: as invent-archive takes them after the name.
invent_host() {
    invent-archive invented "${@:2}"
    copy_as_host invented "$1"
}

# post METHOD JSON [CURL_OPTION...]
post() {
    curl -sS --noproxy '*' -u "grafana:$TOKEN" -H 'Content-Type: application/json' -d "$2" "${@:3}" \
        "$SITE/querier.v1.QuerierService/$1"
}

# question SELECTOR FROM UNTIL [MORE_JSON]: the times are seconds after $MIDNIGHT.
question() {
    jq -nc --arg type "$CPU" --arg selector "$1" "{ profileTypeID: \$type, labelSelector: \$selector,
        matchers: [\$selector], start: $((MIDNIGHT + $2 * 1000)), end: \"$((MIDNIGHT + $3 * 1000))\", ${4:-} }"
}

# ask METHOD SELECTOR FROM UNTIL [MORE_JSON]
ask() { post "$1" "$(question "${@:2}")" --fail-with-body; }

# run_grafana_scenarios PATTERN COUNT: those of qa/grafana/scenarios.js with such a name.
run_grafana_scenarios() {
    invent_host web1 0.3 2 70+30
    SEED=1 invent_host web2 0.2 2
    pmflamegraph replay -a logs -o replayed.folded 2>replay.log
    start_serve -a logs
    node --test-name-pattern="$1" --test-reporter=tap "$ROOT/qa/grafana/scenarios.js" >report 2>&1 ||
        fail "$(grep -A 20 '^not ok' report || cat report)"
    expect_contains "$(<report)" "# pass $2"
    stop_serve
}

# Of the reply on standard input, in samples.
graph_samples() { jq "(.flamegraph.total // 0 | tonumber) / $SAMPLE_NS"; }
series_samples() { jq "[.series[].points[].value / $SAMPLE_NS] | add // 0"; }
