# shellcheck shell=bash
# A file system that stops answering, for tests and benchmarks under qa/sandbox in a mount namespace
# of their own.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/logger.sh
source "$ROOT/qa/support/logger.sh"

in_stalling_sandbox() {
    need_root "to mount a file system"
    [[ -c /dev/fuse ]] || skip "this kernel has no FUSE"
    REAL_COLLECTOR=1 unshare --mount bash -c "$(declare -f); in_sandbox \"\$@\"" - "$@"
}

# mount_stalling DIRECTORY: its files are really in ./backing.
mount_stalling() {
    compile stalling-fs "${CC:-gcc}" -O1 "$ROOT/qa/workloads/stalling-fs.c" -lfuse3
    mkdir -p backing "$1"
    spawn ./stalling-fs backing "$PWD/gate" "$1"
    wait_until mountpoint -q "$1"
    # shellcheck disable=SC2064 # the argument is gone by then
    trap "recover; umount --lazy '$1'" EXIT
}

stall() { : >gate; }
recover() { rm -f gate; }

# use_stalling_store TIMEOUT
use_stalling_store() {
    mount_stalling mounted
    printf '[store]\ndirectory = %s\n[jobs]\ntimeout = %s\n' "$PWD/mounted/store" "$1" >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
}

# pmcd would have dropped an agent that kept it waiting.
expect_same_agent_to_answer() {
    expect_equal "$(agent_pid)" "$1" "the agent"
    expect_contains "$(value_of agent.version)" .
}

# spawn_stuck_caller PROGRAM [FILE]: it has connected. It goes on when bytes are written to fd 3.
spawn_stuck_caller() {
    compile "$1" "${CC:-gcc}" -O1 "$ROOT/qa/workloads/stuck-caller.c" -lpcp -pthread
    mkfifo go
    exec 3<>go
    spawn "./$1" go "${@:2}" >called 3>&-
    wait_until grep -q connected called
}

# store_many_jobs COUNT: copies of one that has run, which a new agent lists.
store_many_jobs() {
    local job id text
    job=$(run_job "pid=$$ seconds=0.1")
    text=$(jq -c '.svg_bytes = 0' "$FLAMEGRAPH_STORE/$job.json")
    for ((i = 0; i < $1; i++)); do
        printf -v id '%s%08x' "${job::19}" $i
        echo "${text//$job/$id}" >"$FLAMEGRAPH_STORE/$id.json"
    done
    restart_agent TERM
}

# suspend_in_fetch N COMMAND...: returns once it has sent its Nth request for values, and stopped.
suspend_in_fetch() {
    compile faults.so "${CC:-gcc}" -O1 -shared -fPIC -D_GNU_SOURCE "$ROOT/qa/workloads/faults.c"
    LD_PRELOAD=$PWD/faults.so FAULTS_STOP_AT_FETCH=yes spawn "${@:2}" >printed
    for ((stop = 1; stop < $1; stop++)); do
        wait_until is_stopped "$SPAWNED"
        kill -CONT "$SPAWNED"
    done
    wait_until is_stopped "$SPAWNED"
}
