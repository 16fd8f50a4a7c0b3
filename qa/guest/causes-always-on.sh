# shellcheck shell=bash
# kind=offwake and kind=disk as continuous requests.
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

wrap_test() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it with make check-guest"
    REAL_COLLECTOR=yes in_sandbox "$@"
}

# keep_on KEY=VALUE...
keep_on() {
    printf '[continuous]\nrequest = name=on %s\n' "$*" >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
}

last_minutes_have() {
    pmflamegraph record from=on -o out.folded &>record.log && grep -qE "$1" out.folded
}

test_wakers_are_found() {
    build_locks
    spawn ./locks ask 600000 20000
    keep_on comm=locks kind=offwake
    wait_until last_minutes_have ';await_answer;.*\[woken by\];.*;answer_short_'
    expect_share out.folded '\[woken by\];.*;answer_(long|short)_' 85 100 ';await_answer;'
}

test_every_byte_of_a_later_write_is_found() {
    build_disk
    use_guest_disk
    spawn_gated ./disk direct mounted/file 4 >truth
    keep_on comm=disk kind=disk
    wait_until pmflamegraph record from=on -o out.folded &>record.log
    open_gate
    wait "$SPAWNED"
    wait_until last_minutes_have ';move_short;'
    wait_until has_all_bytes
    expect_share out.folded ';move_long;' 72 78 ';move_(long|short);'
}

has_all_bytes() {
    last_minutes_have . && [[ $(percent_of_truth ';move_(long|short);.*\[write\]$' bytes) == 100* ]]
}
