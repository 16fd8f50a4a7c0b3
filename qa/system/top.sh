# shellcheck shell=bash
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/names.sh
source "$ROOT/qa/support/names.sh"

wrap_test() {
    REAL_COLLECTOR=yes in_sandbox "$@"
}

start_app() {
    build_app
    spawn ./app 60000
    APP=$SPAWNED
}

test_a_pipe_gets_one_table_after_another_until_the_time_is_over() {
    need_root "to sample without the agent"
    start_app
    pmflamegraph top --local "pid=$APP" seconds=2 >out
    expect_between "$(grep -c "app (pid $APP) · cpu" out)" 1 4
    expect_contains "$(grep -A 1 'self%' out | tail -n 1)" inlined_step
    expect_files_lack $'\033' out
}

test_a_terminal_is_given_back_and_the_job_ends_when_the_user_quits() {
    need_root "to sample"
    start_app
    : >out
    { wait_until grep -q inlined_step out && printf q; } |
        TERM=xterm script -qefc "pmflamegraph top pid=$APP && stty -a" out >shown
    expect_contains "$(<out)" $'\033[?1049l'
    expect_contains "$(tail -n 8 out)" " icanon "
    expect_job "$(job_ids)" "done"
}

test_wrong_usage_is_explained() {
    expect_failure 2 "a result only at its end" pmflamegraph top --local "pid=$$" kind=heap
    expect_failure 2 "give a time from 1s to 10min" pmflamegraph top pid=1 --last 0
    expect_failure 2 "top shows one host" pmflamegraph top pid=1 -h a -h b
    expect_failure 1 4194304 pmflamegraph top pid=4194304
}
