# shellcheck shell=bash
# The table of docs/access.md, tried cell by cell on the stock configuration.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() {
    need_root "acts as other users"
    PCP_BIN_DIR=$PWD/bin SANDBOX_WITH=pmproxy in_sandbox "$@"
}

OWNER=60001 OTHER=60002

# Each is tried against a running job of the owner's. "empty" is an answer without that job.
MATRIX='
caller        start  stop  defaults  brake  list   events  graph
root          yes    yes   yes       yes    yes    yes     yes
owner         yes    yes   no        no     yes    yes     yes
other         no     no    no        no     empty  empty   no
pmlogger      no     no    no        no     yes    yes     yes
tcp           no     no    no        no     no     no      no
pmproxy       no     no    no        no     no     no      no
pmproxy_local no     no    no        no     no     no      no'

# talk CALLER STEP...: on one connection, stores each NAME=VALUE and fetches each NAME.
talk() {
    local caller=$1 pcp
    shift
    pcp=$(id -u pcp)
    case $caller in
    root) talk-to-agent local: "$@" ;;
    owner) as_user $OWNER ./talk-to-agent local: "$@" ;;
    other) as_user $OTHER ./talk-to-agent local: "$@" ;;
    pmlogger) as_user "$pcp" "$PWD/bin/pmlogger" local: "$@" ;;
    tcp) talk-to-agent 127.0.0.1 "$@" ;;
    pmproxy) talk_through_pmproxy 127.0.0.1 "$@" ;;
    pmproxy_local) talk_through_pmproxy local: "$@" ;;
    esac
}

talk_through_pmproxy() {
    local context step web=(curl -s --noproxy '*' -G)
    context=$("${web[@]}" "$PMPROXY_URL/pmapi/context" -d "hostspec=$1" -d polltimeout=60 | jq .context)
    for step in "${@:2}"; do
        if [[ $step == *=* ]]; then
            "${web[@]}" "$PMPROXY_URL/pmapi/store" -d "context=$context" -d "name=flamegraph.${step%%=*}" \
                --data-urlencode "value=${step#*=}" | jq -r '.message // "stored"'
        else
            # It passes on no error of a single metric.
            "${web[@]}" "$PMPROXY_URL/pmapi/fetch" -d "context=$context" -d "names=flamegraph.$step" |
                jq -r '.message // .values[0].instances[0].value // "No permission"'
        fi
    done
}

# outcome CALLER SIGN_OF_SUCCESS STEP...
outcome() {
    local said
    said=$(talk "$1" "${@:3}" 2>&1) || true
    case $said in
    *"No permission"*) echo no ;;
    *"$2"*) echo yes ;;
    "") echo empty ;;
    *) echo "'$said'" ;;
    esac
}

conf_of_test_each_caller_gets_its_row_and_each_store_is_logged() { printf '[access]\npmlogger = yes\n'; }
test_each_caller_gets_its_row_and_each_store_is_logged() {
    # The agent knows pmlogger by its file. The real one cannot store, so another stands in its place.
    install -D "$BUILT/tools/talk-to-agent" "$PCP_BIN_DIR/pmlogger"
    cp "$BUILT/tools/talk-to-agent" .
    spawn setpriv --reuid $OWNER --regid $OWNER --clear-groups sleep 600
    wait_until grep -qx sleep "/proc/$SPAWNED/comm"
    ended=$(as_user $OWNER run_job "pid=$SPAWNED title=start,stacks:2,finish")

    while read -r caller expected; do
        [[ $caller && $caller != caller ]] || continue
        running=$(as_user $OWNER start_job "pid=$SPAWNED seconds=0")
        before=$(grep -c 'flamegraph.control' "$FLAMEGRAPH_LOG")
        row=("$(outcome "$caller" stored "control.start=pid=$SPAWNED title=start,finish")"
            "$(outcome "$caller" stored "control.stop=$running")"
            "$(outcome "$caller" stored control.kind=cpu)"
            "$(outcome "$caller" stored control.enabled=1)"
            "$(outcome "$caller" "uid:$OWNER" job.owner)"
            "$(outcome "$caller" "fake;main;group_1" event.samples)"
            "$(outcome "$caller" "<svg" "control.select=job=$ended" graph.svg)")
        expect_equal "${row[*]}" "$(xargs <<<"$expected")" "the row of $caller"
        expect_equal "$(grep -cE 'flamegraph.control[a-z.]*: (refused )?(uid [0-9]|a caller without)' "$FLAMEGRAPH_LOG")" \
            $((before + 5)) "the number of logged stores after $caller's"
        pmstore flamegraph.control.stop "$running" >/dev/null
        await_job "$running"
    done <<<"$MATRIX"
}
