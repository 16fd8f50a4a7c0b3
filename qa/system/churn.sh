# shellcheck shell=bash
# Many jobs, and many readers who come and go. qa/tools/churn.c has the checks.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() { in_sandbox "$@"; }

conf_of_test_each_of_50_readers_gets_or_misses_each_record_of_1000_jobs_once() {
    printf '[events]\nmax_size = 512K\n[store]\nmax_jobs = 900\n'
}
test_each_of_50_readers_gets_or_misses_each_record_of_1000_jobs_once() {
    jobs=1000
    [[ $QA_BUILD_KIND == plain ]] || jobs=200
    wait_until private_logger_has_fetched
    descriptors=$(find "/proc/$(agent_pid)/fd" -mindepth 1 | wc -l)
    churn $jobs 50 >counts
    read -r readers _ got _ missed _ <counts
    expect_between "$readers" 60 1000 "the number of readers"
    expect_between "$got" 10000 1e9 "the number of records read"
    expect_between "$missed" 1 "$(value_of agent.missed)" "the number of records missed"
    wait_until agent_has_no_children
    expect_equal "$(find "/proc/$(agent_pid)/fd" -mindepth 1 | wc -l)" "$descriptors" "the number of descriptors"
    expect_equal "$(find "$FLAMEGRAPH_STORE" -type f | wc -l)" $((4 * (jobs < 900 ? jobs : 900))) "the number of files"
}

test_pmlogger_gets_larger_replies_than_other_local_readers() {
    run_job "pid=$$ title=start,stacks:3000,finish"
    echo 'log mandatory on once { flamegraph.event.samples flamegraph.event.param }' >logger.conf
    pmlogger -h local: -c logger.conf -l logger.log -s 1 archive
    expect_equal "$(pmdumplog archive flamegraph.event.samples | grep -c work_)" 3000 "the number logged"
    (($(</proc/sys/net/core/wmem_default) > 500000)) ||
        expect_between "$(event_values samples sequence | wc -l)" 100 2999 "the number in another's reply"
}

test_the_agent_gives_back_the_memory_that_a_large_job_took() {
    own_kb() { awk '$1 == "RssAnon:" { print $2 }' "/proc/$(agent_pid)/status"; }
    before=$(own_kb)
    expect_job "$(run_job "pid=$$ hz=999 title=past:100,start,catch-up,finish")" "done"
    # Its records, which wait for readers, take half of this.
    expect_between "$(own_kb)" "$before" $((before + 4096)) "the agent's own memory in KB"
}
