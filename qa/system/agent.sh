# shellcheck shell=bash
# Jobs, from the store that asks for one to its files, with qa/tools/fake-collector.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() { in_sandbox "$@"; }

test_a_stored_pid_gives_events_and_four_files() {
    pmstore flamegraph.control.seconds 0.2
    pmstore flamegraph.control.hz 500
    pmstore flamegraph.control.pid $$
    job=$(value_of control.job)
    expect_job "$job" "done"
    expect_equal "$(job_value "$job" request)" "pid=$$ kind=cpu seconds=0.2 hz=500"
    expect_equal "$(job_value "$job" url)" "file://$FLAMEGRAPH_STORE/$job.svg"
    expect_equal "$(cd "$FLAMEGRAPH_STORE" && shopt -s dotglob && echo *)" "$job.folded $job.json $job.pb.gz $job.svg"
    xmllint --noout "$FLAMEGRAPH_STORE/$job.svg"
    gzip -t "$FLAMEGRAPH_STORE/$job.pb.gz"
    samples=$(job_value "$job" samples)
    expect_equal "$(<"$FLAMEGRAPH_STORE/$job.folded")" "fake;main;spin $samples"
    expect_equal "$(jq -r '"\(.version) \(.state) \(.samples)"' "$FLAMEGRAPH_STORE/$job.json")" "1 done $samples"
    expect_equal "$(event_values samples sequence)" "$(seq "$samples")"
    expect_equal "$(event_values jobs event | xargs)" "start end"
    expect_equal "$(event_values jobs records)" "$samples"
    wait_until agent_has_no_children
}

test_quality_notes_and_origins_are_passed_on() {
    job=$(run_job "pid=$$ name=odd title=start,oddities,finish")
    for pair in samples=5 lost=7 truncated=2 unnamed=3 late=1 progress=100 name=odd 'target=fake target' \
        'notes=A note with \x1b[31m in it.'; do
        expect_equal "$(job_value "$job" "${pair%%=*}")" "${pair#*=}" "${pair%%=*}"
    done
    expect_equal "$(event_values jobs build_id)" c0ffee
    expect_equal "$(event_values jobs lost)" 7
    expect_contains "$(pmval -s 1 -i odd flamegraph.job.samples | tail -n 1)" 5
    expect_contains "$(pminfo -l -f flamegraph.job.state)" '"kind":"cpu"'
}

test_refusals_give_the_fitting_error_and_say_why() {
    local bad="Bad input to pmstore"
    expect_refusal control.pid 4194304 "No such process" "no such process: 4194304"
    expect_refusal control.pid 0 "$bad" "pid=0 is out of range"
    expect_refusal control.start "pid=$$ secnds=3" "$bad" "did you mean 'seconds'"
    expect_refusal control.start "pid=$$ hz=99999" "$bad" "hz=99999 is out of range"
    expect_refusal control.start "pid=$$ colors=plaid" "$bad" plaid
    expect_refusal control.start "seconds=1" "$bad" "no target"
    expect_refusal control.hz 0 "$bad" "out of range"
    expect_refusal control.kind nonsense "$bad" cpu
    expect_refusal control.enabled 2 "$bad" "give 0 or 1"
    expect_refusal control.stop nothing "instance" "no such job"
    expect_refusal control.job x "No permission" "can only be read"
    expect_equal "$(value_of agent.refused) $(value_of control.hz) $(job_ids)" "11 99 "
    run_job "pid=$$ title=start,finish"
    expect_no_output value_of control.error
}

conf_of_test_jobs_queue_up_to_a_limit() { printf '[jobs]\nrunning = 2\nqueued = 2\n'; }
test_jobs_queue_up_to_a_limit() {
    for name in a b c d; do start_job "pid=$$ seconds=0 name=$name"; done >ids
    mapfile -t jobs <ids
    LC_ALL=C sort --check ids
    expect_refusal control.pid $$ "Try again" "the queue is full"
    expect_equal "$(value_of agent.running) $(value_of agent.queued)" "2 2"
    expect_refusal control.select job=a "Try again" "still running"

    pmstore flamegraph.control.stop latest
    expect_job "${jobs[3]}" failed "stopped before sampling had begun"
    expect_equal "$(job_value "${jobs[2]}" state)" queued
    wait_until job_is "${jobs[0]}" samples '[1-9].*'
    pmstore flamegraph.control.stop a
    expect_job "${jobs[0]}" "done"
    wait_until job_is "${jobs[2]}" samples '[1-9].*'
    expect_equal "$(job_value "${jobs[1]}" state)" running
}

test_a_dry_run_gives_a_plan_and_leaves_nothing() {
    job=$(run_job "pid=$$ dryrun=yes")
    expect_job "$job" "done"
    expect_contains "$(job_value "$job" plan)" "expect=$$:$(awk '{ print $22 }' /proc/$$/stat)"
    expect_no_output ls -A "$FLAMEGRAPH_STORE"
    expect_no_output event_values jobs event

    pmstore -h 'local:?container=web' flamegraph.control.start "pid=4194304 dryrun=yes"
    expect_equal "$(job_value "$(value_of control.job)" request | cut -d' ' -f1,2)" "pid=4194304 container=web"
}

conf_of_test_a_bad_collector_costs_one_job_and_keeps_its_stacks() { printf '[jobs]\ntimeout = 2s\nrunning = 8\n'; }
test_a_bad_collector_costs_one_job_and_keeps_its_stacks() {
    local -A reasons=([crash]="killed by signal 9" [garbage]="sent a message of" [start]="out of turn"
        [fail]="the script says to fail" [hang]="silent for 2 s" [chatter]="overdue for 2 s"
        [exit]="exited with status 0") jobs=()
    for step in "${!reasons[@]}"; do
        seconds=0.1
        [[ $step != hang ]] || seconds=0
        jobs[$step]=$(start_job "pid=$$ seconds=$seconds title=start,stacks:3,$step")
    done
    for step in "${!reasons[@]}"; do
        expect_job "${jobs[$step]}" failed "${reasons[$step]}"
        expect_equal "$(folded_count "$FLAMEGRAPH_STORE/${jobs[$step]}.folded")" 3
        grep -q "This profile is incomplete" "$FLAMEGRAPH_STORE/${jobs[$step]}.svg"
    done
    wait_until agent_has_no_children

    job=$(run_job "pid=$$ title=fail")
    expect_no_output job_value "$job" url
    expect_refusal control.select "job=$job" "Generic error" "has no graph"
}

conf_of_test_a_bad_publisher_fails_the_job_but_not_its_events() { printf '[jobs]\ntimeout = 2s\n'; }
test_a_bad_publisher_fails_the_job_but_not_its_events() {
    for case in "KILL:killed by signal 9" "STOP:without progress"; do
        job=$(start_job "pid=$$ seconds=0 title=start,idle,stacks:2,finish")
        wait_until job_is "$job" target "fake target"
        pkill "-${case%:*}" --parent "$(agent_pid)" --full 'flamegraph-publisher publish'
        pmstore flamegraph.control.stop "$job"
        expect_job "$job" failed "${case#*:}"
        expect_equal "$(event_values samples job | grep -c "$job")" 2
        wait_until agent_has_no_children
    done
    expect_no_output ls -A "$FLAMEGRAPH_STORE"
}

test_jobs_outlive_the_agent() {
    finished=$(run_job "pid=$$ name=café title=start,oddities,finish")
    failed=$(run_job "pid=$$ title=fail")
    pminfo -f flamegraph.job | sed 's/inst \[[0-9]*/inst/' >before
    restart_agent TERM
    pminfo -f flamegraph.job | sed 's/inst \[[0-9]*/inst/' | diff before -
    expect_equal "$(job_ids | xargs)" "$finished $failed"

    for signal in TERM KILL; do
        job=$(start_job "pid=$$ seconds=0 title=start,stacks:4,idle,finish")
        wait_until job_is "$job" samples 4
        restart_agent $signal
        # A publisher that is slower than the new agent is found at the next start.
        wait_until test -e "$FLAMEGRAPH_STORE/$job.json"
        job_is "$job" state failed || restart_agent TERM
        expect_job "$job" failed "the agent stopped"
        expect_equal "$(job_value "$job" samples) $(folded_count "$FLAMEGRAPH_STORE/$job.folded")" "4 4"
    done
}

test_the_brake_stops_all_jobs_and_holds_across_restarts() {
    job=$(start_job "pid=$$ seconds=0")
    wait_until job_is "$job" samples '[1-9].*'
    pmstore flamegraph.control.enabled 0
    expect_job "$job" "done"
    restart_agent TERM
    expect_refusal control.pid $$ "No permission" "switched off"
    pmstore flamegraph.control.enabled 1
    restart_agent TERM
    pmstore flamegraph.control.pid $$
}

conf_of_test_each_record_is_read_once_or_counted_as_missed() { printf '[events]\nmax_size = 64K\n[access]\npmlogger = no\n'; }
test_each_record_is_read_once_or_counted_as_missed() {
    run_job "pid=$$ title=start,stacks:1,finish"
    for reader in quick stalled; do
        spawn stdbuf -oL pmevent -t 0.02 flamegraph.event.samples >$reader
        wait_until grep -q work_0 $reader
    done
    kill -STOP "$SPAWNED"
    run_job "pid=$$ title=start,stacks:5000,finish"
    kill -CONT "$SPAWNED"
    for reader in quick stalled; do
        wait_until grep -q work_4999 $reader
        expect_equal "$(awk '/param.stack/ { n++ } /missed event records/ { n += $2 } END { print n }' $reader)" 5001
    done
    grep -q 'missed event records' stalled
    expect_between "$(value_of agent.missed)" 4000 10000
}

test_graphs_come_whole_through_metrics_in_parts() {
    job=$(run_job "pid=$$ title=start,stacks:60000,oddities,finish")
    expect_equal "$(value_of graph.svg)$(value_of graph.size)" 0
    pmflamegraph get "$job" -o got.folded
    cmp got.folded "$FLAMEGRAPH_STORE/$job.folded"
}

test_every_metric_has_help_and_the_committed_files_are_current() {
    for file in pmns help domain.h; do
        describe-metrics $file | diff "$ROOT/$file" - || fail "run make metric-files"
    done
    expect_equal "$(pminfo -t flamegraph | grep -c ' \[.*\]$')" "$(grep -c FLAMEGRAPH: "$ROOT/pmns")"
    expect_contains "$(pminfo -T flamegraph.control.start)" "key=value words"
    for metric in $(pminfo flamegraph); do
        grep -qw -- "${metric##*.}" "$ROOT/man/pmdaflamegraph.1" || fail "the manual lacks $metric"
    done
}
