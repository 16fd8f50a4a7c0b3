# shellcheck shell=bash
# What can be chosen after one default recording: labels, frames and lines.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/logger.sh
source "$ROOT/qa/support/logger.sh"

wrap_test() { in_sandbox "$@"; }

has_both() {
    pmflamegraph get "$JOB" 2>/dev/null >so-far && grep -q '^bash;' so-far && (($(folded_count so-far ';work ') > 100))
}

# Sets $JOB, and the pids $PYTHON and $SHELL_PID. Leaves job.pb.gz and job.folded.
record_python_and_a_shell() {
    printf '%s\n' 'def work():' '    ready = open("ready", "w")' '    while True:' '        sum(range(100000))' 'work()' >busy.py
    spawn /usr/bin/python3 "$PWD/busy.py"
    PYTHON=$SPAWNED
    wait_until test -e ready
    spawn_busy
    SHELL_PID=$SPAWNED
    start_job "pid=$PYTHON,$SHELL_PID" hz=499
    wait_until has_both
    stop_job >/dev/null
    kill "$PYTHON" "$SHELL_PID"
    pmflamegraph get "$JOB" -o job.pb.gz -o job.folded
}

# expect_same_everywhere OPTION...: leaves view.folded.
expect_same_everywhere() {
    pmflamegraph fold job.pb.gz "$@" >view.folded
    pmflamegraph get "$JOB" "$@" | cmp - view.folded
    pmflamegraph replay -a log "$@" | cmp - view.folded
}

test_a_real_job_is_viewed_alike_from_the_store_an_archive_and_a_file() {
    start_shipped_logger log "100 msec"
    record_python_and_a_shell
    wait_until eval 'pmflamegraph replay -a log 2>/dev/null | cmp -s - job.folded'

    expect_same_everywhere --where "pid=$PYTHON"
    grep '^python3;' job.folded | cmp - view.folded
    pmflamegraph replay -a log comm=python3 | cmp - view.folded

    expect_same_everywhere --group-by pid,comm
    expect_equal "$(folded_count view.folded "^\[pid $SHELL_PID\];\[comm bash\];")" "$(folded_count job.folded '^bash;')"
    expect_equal "$(folded_count view.folded)" "$(folded_count job.folded)"

    expect_same_everywhere --frames script
    expect_share view.folded '^python3;<module> \([^;]*;work \([^;]*busy.py:1\)_\[j\]$' 70 100 '^python3;'
    expect_equal "$(folded_count view.folded)" "$(folded_count job.folded)"
    pmflamegraph replay -a log frames=script | cmp - view.folded

    expect_same_everywhere --frames native
    expect_files_lack busy.py view.folded
    expect_share view.folded _PyEval_EvalFrameDefault 70 100 '^python3;'

    expect_same_everywhere --lines --focus work
    expect_share view.folded '^work \([^;]*busy.py:4\)_\[j\]' 90 100

    expect_failure 2 "there is no label 'colour'" pmflamegraph fold job.pb.gz --where colour=red
}

test_go_tool_pprof_is_at_home_with_a_real_job() {
    record_python_and_a_shell
    pprof() { HOME=$PWD go tool pprof -symbolize=none -sample_index=samples "$@" job.pb.gz | tr -s ' \t' ' '; }
    tags=$(pprof -tags)
    for label in host job pid tid comm thread; do expect_contains "$tags" " $label: Total"; done
    # From 400 samples on, pprof would leave the rarest functions out of that sum.
    expect_contains "$(pprof -top -nodefraction=0 -tagfocus comm=bash)" "accounting for $(folded_count job.folded '^bash;'),"
    expect_between "$(pprof -list '^work$' | awk '$3 == "4:" { print $2 }')" \
        $(($(folded_count job.folded ';work ') * 9 / 10)) 1e9 "the samples of the line that ran"
    expect_contains "$(pprof -raw)" "$(readlink -f /usr/bin/python3) $(eu-readelf -n /usr/bin/python3 | sed -n 's/.*Build ID: //p')"
}
