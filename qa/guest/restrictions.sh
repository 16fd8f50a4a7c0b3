# shellcheck shell=bash
# Ubuntu's settings of the kernel. Only a guest may run this, as it changes them.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

YAMA=/proc/sys/kernel/yama/ptrace_scope
PARANOID=/proc/sys/kernel/perf_event_paranoid
# shellcheck disable=SC2016 # Perl's variables
PERL=(perl -e 'sub spin { $n++ while (times)[0] < $ARGV[0] } spin(); select undef, undef, undef, $ARGV[1]')

wrap_test() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it with make check-guest"
    trap 'echo 0 >$YAMA; echo 2 >$PARANOID' EXIT
    echo 1 >$YAMA
    REAL_COLLECTOR=1 in_sandbox "$@"
}

test_under_yama_the_agent_serves_an_owner_and_no_other_user() {
    echo 4 >$PARANOID
    record_as_ordinary_user
    spawn "${AS_USER[@]}" "${PERL[@]}" 600 0
    local target=$SPAWNED
    wait_until has_used_cpu "$target"
    "${RECORDER[@]}" record pid="$target" seconds=0.5 -o out.folded
    expect_share out.folded 'spin \(-e' 50 100
    kill -STOP "$target"
    "${RECORDER[@]}" record pid="$target" kind=wall seconds=0.2 -o out.folded
    expect_share out.folded 'perl_run' 100 100
    expect_failure 1 "may not read process $target" setpriv --reuid 60002 --regid 60002 --clear-groups \
        ./pmflamegraph record pid="$target" -o other.folded

    # A setuid program is not its caller's own, though the effective uid is the caller's again.
    cp /usr/bin/perl setuid-perl && chmod 4755 setuid-perl
    # shellcheck disable=SC2016
    spawn "${AS_USER[@]}" ./setuid-perl -e '$> = $<; 1 while 1'
    wait_until has_used_cpu "$SPAWNED"
    expect_failure 1 "may not read process $SPAWNED" "${RECORDER[@]}" record pid="$SPAWNED" -o other.folded
    kill "$SPAWNED"

    "${RECORDER[@]}" doctor >report
    grep -q "^warn  perf events .*= 4, Ubuntu's default" report
    grep -q '^warn  Yama .*through the agent' report
    echo 2 >$YAMA
    expect_failure 1 "ptrace_scope above 1" "${RECORDER[@]}" record pid="$target" -o other.folded
}

test_under_yama_a_command_and_its_children_are_read_and_other_processes_get_a_note() {
    record_as_ordinary_user
    record -- sh -c '"$@"; true' - "${PERL[@]}" 0.5 0
    expect_share out.folded 'spin \(-e|\[late sample\]' 50 100 '^perl;'
    expect_output_lacks "cannot be read" notes
    record kind=offcpu -- sh -c '"$@"; true' - "${PERL[@]}" 0 1
    expect_share out.folded 'Perl_pp_sselect' 50 100 '^perl;'

    spawn "${AS_USER[@]}" "${PERL[@]}" 600 0
    wait_until has_used_cpu "$SPAWNED"
    record pid="$SPAWNED" seconds=0.3
    expect_contains "$(notes)" "Yama keeps a user from other processes"
}
