# shellcheck shell=bash
# Continuous requests, their budget, and their last minutes.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

wrap_test() {
    [[ ${*: -1} != *_real_* ]] || export REAL_COLLECTOR=1
    in_sandbox "$@"
}

# newest_job NAME
newest_job() {
    pmflamegraph jobs --json | jq -r --arg name "$1" '[.[] | select(.name == $name)][-1].id // empty'
}

# is_sampling NAME [OTHER_THAN_JOB]: sets $JOB.
is_sampling() {
    JOB=$(newest_job "$1")
    [[ -n $JOB && $JOB != "${2:-}" ]] && job_is "$JOB" state running && job_is "$JOB" samples '[1-9][0-9]*'
}

# has_sampled JOB COUNT
has_sampled() {
    (($(job_value "$1" samples) >= $2))
}

configure() {
    printf '%s\n' '[continuous]' "$@" >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
}

conf_of_test_a_request_outlasts_its_collector_the_agent_and_the_switch() {
    printf '[jobs]\nrunning = 1\n[continuous]\nrequest = name=web comm=web title=start,stacks:7,run,finish\r\n'
}

test_a_request_outlasts_its_collector_the_agent_and_the_switch() {
    wait_until is_sampling web
    expect_contains "$(job_value "$JOB" request)" "seconds=0 hz=19"
    expect_job "$(run_job "pid=$$ title=start,stacks:1,finish")" "done"
    expect_equal "$(event_values samples job | sort -u | wc -l)" 1 "jobs with readable records"

    expect_refusal control.start "pid=$$ name=web" "Bad input" "belongs to a continuous request"
    expect_equal "$(job_value "$JOB" stoppable)" 1 "root's right to stop it"

    local first=$JOB
    kill -KILL "$(newest_child "$(agent_pid)" fake-collector)"
    wait_until is_sampling web "$first"
    expect_job "$first" failed "killed by signal"
    restart_agent TERM
    wait_until is_sampling web "$JOB"
    pmflamegraph get web --last 10min -o got.folded 2>got.log
    expect_equal "$(folded_count got.folded work_0)" 3 "the first stacks of three jobs"
    expect_files_lack "gap" got.log
    pmflamegraph record from=web -o snapshot.folded >/dev/null 2>&1
    expect_equal "$(folded_count snapshot.folded work_0)" 3 "those in a snapshot"

    restart_agent KILL
    wait_until is_sampling web "$JOB"
    pmstore flamegraph.control.enabled 0 >/dev/null
    expect_job "$JOB" "done"
    restart_agent TERM
    expect_equal "$(value_of agent.running) $(newest_job web)" "0 $JOB"
    pmstore flamegraph.control.enabled 1 >/dev/null
    wait_until is_sampling web "$JOB"
}

conf_of_test_attempts_that_find_no_target_back_off_and_leave_one_job() {
    printf '[continuous]\nrequest = comm=absent title=fail\n'
}

test_attempts_that_find_no_target_back_off_and_leave_one_job() {
    # shellcheck disable=SC2016
    wait_until eval '(($(value_of agent.failed) >= 4))'
    local starts
    mapfile -t starts < <(sed -n 's/.*job [0-9]*-\(..\)\(..\)\(.....\)-.* failed.*/\1 \2 \3/p' "$FLAMEGRAPH_LOG" |
        awk '{ print ($1 * 60 + $2) * 60000 + $3 }')
    expect_between $(((starts[3] - starts[2] + 86400000) % 86400000)) 990 60000 "the third pause in ms"
    expect_equal "$(job_ids | wc -l) $(find "$FLAMEGRAPH_STORE" -name '2*' | wc -l)" "1 0"
    expect_refusal control.start "from=continuous" "Try again" "has not sampled in that time"
}

test_requests_that_cannot_run_for_good_are_refused_with_their_line() {
    local -A reasons=(["pid=1"]="outlasts any pid" ["comm=a seconds=5"]="leave out seconds="
        ["hz=5"]="has no target" ["comm=b name=first"]="two continuous requests are named 'first'")
    for request in "${!reasons[@]}"; do
        printf '[continuous]\nrequest = comm=a name=first\nrequest = %s\n' "$request" >bad.conf
        expect_failure 2 "bad.conf:3: " pmdaflamegraph --check -c bad.conf
        expect_failure 2 "${reasons[$request]}" pmdaflamegraph --check -c bad.conf
    done
}

conf_of_test_the_last_minutes_come_without_an_archive() {
    printf '[continuous]\nrequest = name=host scope=host title=cpus:2,past:1800,start,catch-up,idle,finish\n'
}

test_the_last_minutes_come_without_an_archive() {
    wait_until is_sampling host
    wait_until has_sampled "$JOB" $((1800 * 38))
    pmflamegraph get host --last 10min -o got.json 2>got.log
    # The job has been idle since it caught up.
    expect_between "$(jq .quality.samples got.json)" $((540 * 38)) $((600 * 38))
    expect_files_lack "unfinished" got.log

    local snapshot
    snapshot=$(run_job "from=host last=600 name=alert")
    expect_job "$snapshot" "done"
    expect_between "$(job_value "$snapshot" samples)" $((540 * 38)) $((600 * 38))
    expect_equal "$(folded_count "$FLAMEGRAPH_STORE/$snapshot.folded")" "$(job_value "$snapshot" samples)"
    expect_equal $(($(job_value "$snapshot" ended) - $(job_value "$snapshot" started))) 600000000000
    xmllint --noout "$FLAMEGRAPH_STORE/$snapshot.svg"
    expect_contains "$(job_value "$(run_job "from=$JOB last=3000")" notes)" "the agent has only 9"

    expect_refusal control.start "from=alert" "Bad input" "is not sampling"
    expect_refusal control.start "from=host hz=5" "Bad input" "hz= does not go with from="
    expect_refusal control.start "pid=$$ last=5" "Bad input" "last= needs from="
    expect_failure 2 "--last soon is out of range" pmflamegraph get host --last soon
    expect_failure 2 "leave out --local" pmflamegraph record --local from=host
    ((EUID)) || as_user 4242 expect_refusal control.start "from=host" "No permission" "is root's"

    # What a job without end stores is its ring: 15 minutes, and less than a block more.
    pmflamegraph stop "$JOB" >/dev/null
    expect_between "$(folded_count "$FLAMEGRAPH_STORE/$JOB.folded")" $((840 * 38)) $((961 * 38))
    expect_contains "$(job_value "$JOB" notes)" "This is the job's last 9"
}

test_an_ordinary_job_gives_its_last_seconds_to_its_owner_alone() {
    need_root "to be two users"
    local job
    job=$(start_job "pid=$$ seconds=60 title=start,stacks:5,idle,finish")
    wait_until has_sampled "$job" 5
    as_user 4242 expect_refusal control.start "from=$job" "No permission" "another user's"
    expect_equal "$(job_value "$(run_job "from=$job last=100")" samples)" 5
    pmflamegraph get "$job" --last 100 -o got.folded 2>/dev/null
    expect_equal "$(folded_count got.folded)" 5
}

test_a_real_target_that_comes_and_goes_is_picked_up_again() {
    build_shapes
    own_cgroup
    configure "request = name=service cgroup=$CGROUP/service hz=199"
    local previous=''
    for shape in split libc; do
        spawn in_cgroup "$CGROUP/service" ./shapes $shape 600000
        wait_until is_sampling service "$previous"
        previous=$JOB
        kill "$SPAWNED"
        wait_until rmdir "$CGROUP/service" 2>/dev/null
        expect_job "$JOB" "done"
        expect_contains "$(job_value "$JOB" notes)" "the target's cgroup was removed"
    done
    pmflamegraph get service --last 10min -o got.folded 2>got.log
    expect_share got.folded ';split' 0.1 99.9
    expect_share got.folded ';through_libc' 0.1 99.9
}

# outweighs_its_samples JOB BY
outweighs_its_samples() {
    pmflamegraph get "$1" -o now.folded 2>/dev/null
    (($(folded_count now.folded) > $(job_value "$1" samples) + $2))
}

cpu_ms_of() {
    echo $(($(cut -d ' ' -f 1 "/proc/$1/schedstat") / 1000000))
}

test_a_real_collector_slows_down_for_its_budget_and_the_weights_hold() {
    build_shapes
    own_cgroup
    spawn in_cgroup "$CGROUP" taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" ./shapes split 600000
    local target=$SPAWNED before after
    wait_until grep -qx shapes "/proc/$target/comm"
    kill -STOP "$target"
    configure "request = cgroup=$CGROUP hz=1000" "max_cpu = 0.001%"
    wait_until job_is "$(newest_job continuous)" started '[1-9].*'
    JOB=$(newest_job continuous)
    before=$(cpu_ms_of "$target")
    kill -CONT "$target"
    wait_until job_is "$JOB" slowdown 512
    wait_until outweighs_its_samples "$JOB" 1500
    kill -STOP "$target"
    after=$(cpu_ms_of "$target")
    pmflamegraph stop "$JOB" >/dev/null

    # At 1000 Hz the graph's numbers are milliseconds. Each period leaves less than itself unsampled.
    expect_between "$(folded_count "$FLAMEGRAPH_STORE/$JOB.folded")" $((after - before - 1100)) $(((after - before) * 3 / 2))
    expect_equal "$(job_value "$JOB" notes | grep -c 'To keep to its budget')" 1
    grep -q 'To keep to its budget' "$FLAMEGRAPH_STORE/$JOB.svg"
}
