# shellcheck shell=bash
# Dumps through the agent: for an owner, from pmie, always on, and out of an archive.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/dump.sh
source "$ROOT/qa/support/dump.sh"

wrap_test() {
    need_root "reads other processes"
    REAL_COLLECTOR=1 in_sandbox "$@"
}

start_deadlock() {
    build_stuck
    chmod 777 .
    start_stuck setpriv --reuid 60001 --regid 60001 --clear-groups ./stuck waits
    expect_dump "20 threads: 3 deadlocked, 1 holding locks, 8 waiting for locks, 1 runnable, 2 waiting, 5 idle."
}

replay_names_the_cycle() {
    pmflamegraph replay -a archive --job latest -o replayed.txt &>replay.log &&
        grep -q '^Deadlock in .*payer' replayed.txt && grep -q '^20 threads: 3 deadlocked' replayed.txt
}

test_an_owner_gets_a_dump_that_the_archive_has_too_and_a_stranger_none() {
    start_deadlock
    echo "log mandatory on 100 msec { flamegraph.event }" >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log archive
    cp "$BUILT/bin/pmflamegraph" .
    as_user 60001 ./pmflamegraph dump "pid=$TARGET" >report
    expect_contains "$(<report)" "DEADLOCKED, waiting for the lock orders, held by refunder"
    expect_contains "$(<report)" "  payer (tid "
    expect_failure 1 "permission" as_user 60002 ./pmflamegraph dump "pid=$TARGET"
    wait_until replay_names_the_cycle
    expect_contains "$(<replayed.txt)" "  payer (tid "
}

has_dump_named() { pmflamegraph get "$1" -o got.txt &>get.log && grep -q '^Deadlock in ' got.txt; }

conf_of_test_a_rule_of_pmie_takes_one() {
    head -c 24 /dev/urandom | base64 | install -m 600 /dev/stdin token
    printf '[access]\nprofile = token:%s\n' "$PWD/token"
}
test_a_rule_of_pmie_takes_one() {
    start_deadlock
    cp "$BUILT/bin/pmflamegraph" .
    install -m 600 -o pcp token pmie.token
    echo "delta = 0.2 sec; flamegraph.control.enabled == 1 -> shell 10 min
        \"$PWD/pmflamegraph dump -h local: --detach --token-file $PWD/pmie.token pid=$TARGET name=stalled\";" >pmie.conf
    spawn setpriv --reuid pcp --regid pcp --clear-groups pmie -h local: -c pmie.conf >pmie.log 2>&1
    wait_until has_dump_named stalled
}

conf_of_test_always_on_it_takes_one_dump_after_another() {
    printf '[continuous]\nrequest = name=watch comm=stuck-%s kind=dump every=200ms overhead=100%%\n' $$
    echo $$ >suffix
}
has_several_dumps() {
    pmflamegraph get watch -o watch.folded &>get.log && (($(folded_count watch.folded await_work) >= 9))
}
test_always_on_it_takes_one_dump_after_another() {
    build_stuck
    mv stuck "stuck-$(<suffix)"
    start_stuck "./stuck-$(<suffix)" crowd 3
    wait_until has_several_dumps
    expect_equal "$(job_ids | wc -l)" 1 "the number of jobs"
}
