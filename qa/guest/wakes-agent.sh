# shellcheck shell=bash
# Whose stacks kind=offwake shows, and its way through the agent to an archive.
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

OWNER=61234 DENIED=61235

wrap_test() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it with make check-guest"
    REAL_COLLECTOR=yes in_sandbox "$@"
}

# start_pair USER NAME: $SPAWNED is the owner's client of a server that runs as that user.
start_pair() {
    cp locks "$2"
    mkfifo -m 666 "$2.asks" "$2.answers"
    spawn setpriv --reuid "$1" --regid "$1" --clear-groups "./$2" server 0 5000 3<>"$2.asks" 4<>"$2.answers"
    spawn setpriv --reuid $OWNER --regid $OWNER --clear-groups ./locks client 600000 3<>"$2.asks" 4<>"$2.answers"
    wait_until grep -q '^Threads:.4' "/proc/$SPAWNED/status"
}

conf_of_test_nobody_sees_a_denied_waker_and_an_owner_sees_no_stranger() {
    printf '[access]\ndeny = user:%s\n' $DENIED
}
test_nobody_sees_a_denied_waker_and_an_owner_sees_no_stranger() {
    build_locks
    chmod 777 .
    start_pair $DENIED secret
    pmflamegraph record "pid=$SPAWNED" kind=offwake seconds=1 -o out.folded
    expect_share out.folded ';await_answer;.*\[woken by\];\[another process\]$' 90 100 ';await_answer;'
    expect_files_lack secret out.folded
    kill "$SPAWNED"

    start_pair 0 roots
    as_user $OWNER pmflamegraph record "pid=$SPAWNED" kind=offwake seconds=1 -o own.folded
    expect_share own.folded ';await_answer;.*\[woken by\];\[another process, a timer or an interrupt\]$' 90 100 ';await_answer;'
    expect_files_lack roots own.folded
    kill "$SPAWNED"

    spawn setpriv --reuid $OWNER --regid $OWNER --clear-groups ./locks ask 600000 5000
    wait_until grep -q '^Threads:.6' "/proc/$SPAWNED/status"
    as_user $OWNER pmflamegraph record "pid=$SPAWNED" kind=offwake seconds=1 -o own.folded
    expect_share own.folded ';await_answer;.*\[woken by\];.*;answer_(long|short)_' 90 100 ';await_answer;'
    expect_failure 1 "only root may use tracepoints" as_user $OWNER pmflamegraph record "pid=$SPAWNED" kind=disk
}
