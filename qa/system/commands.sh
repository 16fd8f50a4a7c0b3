# shellcheck shell=bash
# record, jobs, get and stop, through a real pmcd.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"

wrap_test() {
    (umask 077 && echo 'a-token-of-sufficient-length' >token)
    printf '[access]\nprofile = token:%s\n' "$PWD/token" >flamegraph.conf
    in_sandbox "$@"
}

only_job() {
    pmflamegraph jobs --json | jq -er 'select(length == 1) | .[0].id'
}

test_a_real_recording_gives_every_format_and_says_what_is_hot_and_where_the_graph_is() {
    spawn_busy
    pmflamegraph record "pid=$SPAWNED" seconds=0.5 hz=997 'title=Two words' \
        -o p.svg -o p.folded -o p.json -o p.pb.gz -o p.speedscope.json >out 2>log
    JOB=$(only_job)
    expect_contains "$(cat out)" "self%"
    expect_contains "$(cat out)" "Stored at $(job_field "$JOB" url)"
    expect_contains "$(cat out)" "Written to p.svg"
    expect_contains "$(cat log)" " lost, "
    expect_files_lack "Ctrl-C" log
    cmp p.folded "$FLAMEGRAPH_STORE/$JOB.folded"
    cmp p.svg "$FLAMEGRAPH_STORE/$JOB.svg"
    pmflamegraph fold p.pb.gz | cmp - p.folded
    expect_equal "$(jq -r '[.job, .title] | join(",")' p.json)" "$JOB,Two words"
    jq -e .profiles p.speedscope.json >/dev/null
    expect_contains "$(pmflamegraph jobs | grep "^$JOB")" "done"
}

test_ctrl_c_keeps_what_was_collected() {
    spawn pmflamegraph record "pid=$$" seconds=600 -o kept.folded
    wait_until only_job
    JOB=$(only_job)
    wait_until job_has_more_samples "$JOB" 0
    kill -INT "$SPAWNED"
    wait "$SPAWNED"
    expect_equal "$(job_field "$JOB" state)" "done"
    expect_equal "$(folded_count kept.folded)" "$(job_field "$JOB" samples)"
}

test_a_real_detached_job_can_be_read_while_it_runs_and_stopped_by_name() {
    spawn_busy
    start_job "pid=$SPAWNED" name=$'we\e[2Jb' hz=997
    expect_equal "$(job_field "$JOB" state)" running
    expect_contains "$(pmflamegraph jobs)" 'we\x1b[2Jb'
    pmflamegraph get latest >partial.folded 2>log
    expect_contains "$(cat log)" "is unfinished"
    expect_files_lack $'\e' log
    let_job_run
    expect_equal "$(pmflamegraph stop $'we\e[2Jb')" "$(job_field "$JOB" url)"
    pmflamegraph get "$JOB" -o whole.folded
    expect_between "$(folded_count partial.folded)" 1 $(($(folded_count whole.folded) - 1))
    expect_failure 0 "had ended already" pmflamegraph stop "$JOB"

    pmflamegraph get "$JOB" --drop '^malloc$' --title Filtered -o less.folded -o less.svg
    pmflamegraph fold --drop '^malloc$' whole.folded | cmp - less.folded
    grep -q Filtered less.svg
    pmflamegraph get "$JOB" --range ,0.5 -o early.folded
    pmflamegraph get "$JOB" --range 0.5, -o late.folded
    expect_equal $(($(folded_count early.folded) + $(folded_count late.folded))) \
        "$(folded_count whole.folded)"
}


test_get_reads_the_store_once_the_event_records_are_gone() {
    pmflamegraph record "pid=$$" title=start,oddities,stacks:100000,finish -o before.json >/dev/null
    # shellcheck source=qa/support/agent.sh
    (source "$ROOT/qa/support/agent.sh" && restart_agent KILL)
    pmflamegraph get latest -o after.json
    cmp before.json after.json
    expect_equal "$(jq -c .quality after.json)" \
        '{"samples":100005,"lost":7,"truncated":2,"unnamed":3,"late":1}'
    expect_between "$(cat "$FLAMEGRAPH_STORE"/*.pb.gz | wc -c)" 800000 1e9 "a size that takes several fetches"
    expect_failure 1 "no longer has the event records" pmflamegraph get latest --range 1,2
}

test_stacks_are_delivered_even_if_the_store_cannot_be_written() {
    rm -r "$FLAMEGRAPH_STORE"
    touch "$FLAMEGRAPH_STORE"
    expect_failure 1 "failed: " pmflamegraph record "pid=$$" seconds=0.5 hz=997 -o kept.folded
    expect_share kept.folded '^fake;' 100 100
}

test_a_real_dry_run_prints_its_plan_and_samples_nothing() {
    spawn_busy
    expect_contains "$(pmflamegraph record --dry-run "pid=$SPAWNED" -o none.svg)" "process: $SPAWNED bash"
    [[ ! -e none.svg ]] || fail "a dry run wrote a graph"
    expect_failure 1 "it was a dry run" pmflamegraph get "$(only_job)"
}

test_a_token_lets_a_caller_from_the_network_in() {
    local host=127.0.0.1:$PMCD_PORT
    expect_failure 1 "grant" pmflamegraph record -h "$host" "pid=$$" seconds=0.2
    printf '\xef\xbb\xbf%s\r\n' "$(cat token)" >saved-on-windows
    pmflamegraph record -h "$host" --token-file saved-on-windows "pid=$$" seconds=0.3 hz=997 \
        -o remote.folded
    expect_share remote.folded '^fake;' 100 100
    pmflamegraph get -h "$host" --token-file token latest | cmp - remote.folded
    pmflamegraph record -h "$host" "token=$(cat token)" "pid=$$" seconds=0.1
    expect_output_lacks "$(cat token)" pmflamegraph jobs --json
    : >empty
    expect_failure 2 "should hold a token" pmflamegraph jobs --token-file empty
}

test_container_is_passed_on_in_the_request() {
    expect_contains "$(pmflamegraph record --dry-run --container abc123 pid=1)" "pid=1 container=abc123"
    expect_contains "$(PCP_CONTAINER=abc123 pmflamegraph record --dry-run)" "container=abc123"
}

test_refusals_name_their_cause_and_start_no_job() {
    expect_failure 1 "4194304" pmflamegraph record pid=4194304
    expect_failure 2 "did you mean 'seconds'" pmflamegraph record "pid=$$" secnds=1
    expect_failure 2 "no target" pmflamegraph record seconds=1
    expect_failure 2 "did you mean --detach" pmflamegraph record --detahc "pid=$$"
    expect_failure 2 "-o needs a value" pmflamegraph record "pid=$$" -o
    expect_failure 2 "end its name with" pmflamegraph record "pid=$$" -o graph.png
    expect_failure 1 "cannot write absent/x.svg" pmflamegraph record "pid=$$" -o absent/x.svg
    expect_failure 2 "leave out -o" pmflamegraph record --detach "pid=$$" -o x.svg
    expect_failure 2 "add --local" pmflamegraph record -- true
    expect_failure 1 "cannot reach pmcd" pmflamegraph jobs -h "unix:$PWD/absent"
    expect_failure 1 "there is no job 'latest'" pmflamegraph get latest
    expect_failure 1 "there is no job 'x'" pmflamegraph stop x
    expect_failure 1 "there is no job 'x'" pmflamegraph get x --last 5s
    expect_failure 2 "did you mean 'record'" pmflamegraph recrod
    expect_equal "$(pmflamegraph jobs --json)" "[]"
}
