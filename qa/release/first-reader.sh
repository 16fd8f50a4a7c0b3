# shellcheck shell=bash
# A fleet upgrades slowly, so the first release must replay what today's agent archives. It is built
# from git's history.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/logger.sh
source "$ROOT/qa/support/logger.sh"

FIRST_RELEASE=4ee31d5

wrap_test() {
    printf '[events]\nblock_age = 1s\n[continuous]\nrequest = name=always comm=busy-python\n' >flamegraph.conf
    in_sandbox "$@"
}

replays_alike() {
    pmflamegraph replay -a log "$@" >new.folded 2>/dev/null && grep -q 'work (' new.folded &&
        first/build/bin/pmflamegraph replay -a log "$@" 2>old.log | cmp - new.folded && ! grep -q gap old.log
}

test_the_first_release_replays_real_records_and_blocks() {
    mkdir first
    git -C "$ROOT" archive "$FIRST_RELEASE" | tar -xC first
    make -sC first -j "$(nproc)" BUILD=build build/bin/pmflamegraph >/dev/null
    start_shipped_logger log "100 msec"
    cp -L /usr/bin/python3 busy-python
    spawn ./busy-python -c $'def work():\n while True: sum(range(9999))\nwork()'
    pmflamegraph record "pid=$SPAWNED" seconds=2 name=once -o live.folded
    wait_until eval 'pmflamegraph replay -a log name=always 2>/dev/null | grep "work (" >/dev/null'
    kill "$SPAWNED"
    wait_until eval 'replays_alike --job once && cmp live.folded new.folded'
    wait_until replays_alike name=always
}
