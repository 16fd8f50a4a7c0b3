# shellcheck shell=bash
# kind=lock through the agent: an owner's job, its archive, and a job that is always on.
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

wrap_test() {
    need_root "samples with perf events"
    REAL_COLLECTOR=1 in_sandbox "$@"
}

replays_as_stored() {
    pmflamegraph replay -a archive --job "$1" -o replayed.folded &>replay.log &&
        cmp -s replayed.folded "$FLAMEGRAPH_STORE/$1.folded"
}

test_an_owners_job_is_stored_and_replayed_with_both_sides() {
    build_locks
    echo "log mandatory on 100 msec { flamegraph.event }" >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log archive
    spawn setpriv --reuid 60001 --regid 60001 --clear-groups ./locks sleep 600000 10000
    wait_until grep -q '^Threads:.8' "/proc/$SPAWNED/status"
    job=$(as_user 60001 run_job "pid=$SPAWNED kind=lock wakers=no seconds=1.5")
    expect_job "$job" "done"
    expect_share "$FLAMEGRAPH_STORE/$job.folded" '\[lock ledger_lock\];\[held by\];.*;hold_(long|short)_\[w\];' 85 100
    wait_until replays_as_stored "$job"
    pmflamegraph replay -a archive --job "$job" --frames script -o script.folded
    expect_share script.folded '^locks;\[lock ledger_lock\];\[held by\];locks_\[w\]' 85 100
}

shows_holder() {
    pmflamegraph record from=locks -o out.folded &>record.log && grep -q 'held by\];.*;hold_long_' out.folded
}

test_a_job_that_is_always_on_finds_the_holder() {
    build_locks
    name=locks$BASHPID
    cp locks "$name"
    spawn "./$name" sleep 600000 20000
    printf '[continuous]\nrequest = name=locks comm=%s kind=lock wakers=no\n' "$name" >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
    wait_until shows_holder
}
