# shellcheck shell=bash
# The public surface. Each list_* function prints a part of it, and qa/fixtures/surface has a file
# for each, which may gain lines but never lose or change one. `make surface` records additions.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

wrap_test() {
    [[ ${*: -1} != *json* ]] || { need_root "for PCP's proc agent" && export SANDBOX_WITH="linux proc"; }
    in_sandbox "$@"
}

# compare_surface RECORDED CURRENT
compare_surface() {
    local gone added
    gone=$(LC_ALL=C comm -23 <(LC_ALL=C sort -u "$1") <(LC_ALL=C sort -u "$2"))
    added=$(LC_ALL=C comm -13 <(LC_ALL=C sort -u "$1") <(LC_ALL=C sort -u "$2"))
    [[ -z $gone ]] || fail "users rely on these, which have gone or changed; bring them back:"$'\n'"$gone"
    [[ -n $added ]] || return 0
    [[ -n ${QA_RECORD:-} ]] || fail "these are new; if they are meant to last, run 'make surface':"$'\n'"$added"
    echo "$added" >>"$1"
    LC_ALL=C sort -o "$1" "$1"
}

# expect_surface PART
expect_surface() {
    "list_${1//-/_}" >"$1"
    compare_surface "$ROOT/qa/fixtures/surface/$1" "$1"
}

list_metrics() {
    pminfo -dm flamegraph | awk -v RS= '{ gsub(/[ \n]+/, " "); sub(/ 0x[0-9a-f]+/, ""); print }'
}

list_request_keys() {
    grep -ozP '\[KEY_\w+\] = \{ "[^[]*' "$ROOT/lib/request/request.c" | tr '\n\0' ' \n' |
        awk -F '"' '{ print $2; sub(/};.*/, ""); for (i = 4; i < NF; i += 2) print $2 "=" $i }'
}

list_config_keys() {
    sed -n 's/^    { "\([a-z0-9_]*\)", "\([a-z0-9_]*\)", .*/[\1] \2/p' "$ROOT/lib/config/config.c"
}

list_flags() {
    local command
    gcc -shared -fPIC "$ROOT/qa/workloads/list-options.c" -o options.so
    for command in $(pmflamegraph --help | awk '/^  [a-z]/ { print $1 }'); do
        echo "$command"
        [[ $command == version ]] ||
            LD_PRELOAD=$PWD/options.so pmflamegraph "$command" | sed "s/^/$command /"
    done
}

list_routes() {
    local method path parameters parameter
    grep -v '^#include' "$ROOT/cli/serve/routes.c" | cpp -P | tr -d '\n' |
        grep -oP '\{ *\K"[A-Z]+", *"/api/[^,]*,[^,]*' | tr -d '",' | sed 's/\.  */./g' |
        while read -r method path parameters; do
            echo "$method $path"
            for parameter in $parameters; do echo "$method $path?$parameter"; done
        done
}

# status_of WHEN ARGUMENT...
status_of() {
    local status=0
    pmflamegraph "${@:2}" >/dev/null 2>&1 || status=$?
    echo "$status $1"
}

list_exit_statuses() {
    printf 'a;b 9000\na;c 1000\n' >before
    printf 'a;b 1000\na;c 9000\n' >after
    echo 'a;b 1' >few
    status_of success fold before
    status_of "no such job" get nothing
    status_of "output that cannot be written" render before -o absent/out.svg
    status_of "a job that failed" record pid=$$ title=fail
    status_of "no such command" nonsense
    status_of "no such option" fold --nonsense
    status_of "no such request key" record nonsense=1
    status_of "no such input file" fold absent
    status_of "input without stacks" fold /dev/null
    status_of "input past a limit" fold /dev/zero
    status_of "diff finds no regression" diff --fail-above 5 before before
    status_of "diff finds a regression" diff --fail-above 5 before after
    status_of "diff --strict has too few samples" diff --strict --fail-above 5 few few
    status_of "some hosts are left out" jobs -h local: -h "unix:$PWD/absent"
    status_of "a profiled command exits with 7" record --local -o out.folded -- sh -c 'exit 7'
    status_of "a profiled command is not found" record --local -o out.folded -- ./absent
    status_of "a profiled command cannot be run" record --local -o out.folded -- ./before
    # shellcheck disable=SC2016
    status_of "a profiled command dies of SIGTERM" record --local -o out.folded -- sh -c 'kill $$'
}

# fields_of DOCUMENT: the members of the JSON on standard input, with their types. Only the name
# is certain of one that may be null.
fields_of() {
    jq -r --arg document "$1" 'paths as $path | getpath($path) as $value |
        ($path | map(if type == "number" then "[]" else "." + . end) | add) as $name |
        "\($document) \($name)", if $value == null then empty else "\($document) \($name) \($value | type)" end'
}

# api PATH [CURL_OPTION...]
api() {
    local url
    url=$(<address)
    curl -sS --noproxy '*' -H "Authorization: Bearer ${url#*token=}" "${@:2}" "${url%%#*}api/v1/$1"
}

list_json_fields() {
    local request="pid=$$ name=n title=start,oddities,finish" job host archive logged
    job=$(run_job "$request")
    pmflamegraph get "$job" -o got.json 2>/dev/null
    fields_of profile.json <got.json
    fields_of store/ID.json <"$FLAMEGRAPH_STORE/$job.json"
    pmflamegraph jobs --json | fields_of "jobs --json"

    spawn pmflamegraph serve -p 0 -h local: -a "$ROOT/qa/fixtures/releases/first/archive" >address
    wait_until test -s address
    api about >about.json
    host=$(jq -r '.sources[] | select(.type == "host") | .name | @uri' about.json)
    archive=$(jq -r '.sources[] | select(.type == "archive") | .name | @uri' about.json)
    fields_of api/v1/about <about.json
    jq -r '(.kinds[] | "api/v1/about kind \(.name)"), (.formats[] | "api/v1/about format \(.name) \(.extension)")' about.json
    api "jobs?source=$host" | fields_of api/v1/jobs
    api "processes?source=$host" | fields_of api/v1/processes
    api "stop?source=$host&job=$job" -X POST | fields_of api/v1/stop
    api "start?source=$host" --data "$request" | jq 'map_values(map_values(null))' | fields_of api/v1/start
    api "follow?source=$host&job=$job" | jq 'map_values(null)' | fields_of api/v1/follow
    logged=$(api "timeline?source=$archive")
    fields_of api/v1/timeline <<<"$logged"
    api "heat?source=$archive&job=readable&$(jq -r '"from=\(.from)&to=\(.to)"' <<<"$logged")" | fields_of api/v1/heat
    api "stop?source=$host&job=nothing" -X POST | fields_of "api/v1 refusal"
}

test_names_and_exit_statuses_are_as_recorded() {
    for part in metrics request-keys config-keys flags routes exit-statuses; do expect_surface $part; done
}

test_json_fields_are_as_recorded() {
    expect_surface json-fields
}

test_a_change_or_an_unrecorded_addition_is_noticed() {
    unset QA_RECORD
    printf 'a 1\nb 2\n' >recorded
    printf 'a 1\nb 3\n' >current
    QA_RECORD=yes expect_failure 1 "gone or changed" compare_surface recorded current
    printf 'a 1\nb 2\nc 3\n' >current
    expect_failure 1 "run 'make surface'" compare_surface recorded current
    QA_RECORD=yes compare_surface recorded current
    cmp recorded current
}
