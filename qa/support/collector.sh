# shellcheck shell=bash
# For tests of the collector, which run it through `pmflamegraph record --local`. Each leaves
# out.folded, out.json, and what was said in out.log.

# build_shapes [FLAG...]: ./shapes, by default optimised and without frame pointers.
build_shapes() {
    compile shapes "${CC:-gcc}" -O2 -fomit-frame-pointer -pthread "$@" "$ROOT/qa/workloads/shapes.c"
}

# build_plugin FILE FUNCTION [FLAG...]
build_plugin() {
    gcc -O2 -shared -fPIC -DWORK="$2" "${@:3}" "$ROOT/qa/workloads/plugin.c" -o "$1"
}

# What runs pmflamegraph: a test may put a command in front, to change its user or limits.
RECORDER=(pmflamegraph)

# record [KEY=VALUE...] [-- COMMAND...]
record() {
    local rate=(hz=999)
    [[ $* != *hz=* ]] || rate=()
    "${RECORDER[@]}" record --local -o out.folded -o out.json "${rate[@]}" "$@" 2>out.log ||
        fail "record failed: $(cat out.log)"
}

# start_recording KEY=VALUE...: returns once sampling has begun.
start_recording() {
    local keys=("$@")
    [[ $* == *hz=* ]] || keys=(hz=999 "${keys[@]}")
    [[ $* == *seconds=* ]] || keys=(seconds=0 "${keys[@]}")
    : >out.log
    spawn "${RECORDER[@]}" record --local -o out.folded -o out.json "${keys[@]}" 2>>out.log
    RECORDING=$SPAWNED
    wait_until test -s out.log
    expect_contains "$(cat out.log)" "Sampling has begun"
}

# For a job that ends with its target.
await_recording() {
    wait "$RECORDING" || fail "record failed: $(cat out.log)"
}

stop_recording() {
    kill -TERM "$RECORDING"
    await_recording
}

# spawn_gated COMMAND...: a command that ends up running shapes, which then waits for open_gate.
# Sets $TARGET to the pid of shapes, however deep below the command that is.
spawn_gated() {
    local gate=$PWD/gate$((++GATES))
    mkfifo -m 666 "$gate"
    GATE=$gate spawn "$@"
    # Opening a FIFO returns once its reader has done so too.
    exec {GATE_FD}>"$gate"
    GATE_FDS+=("$GATE_FD")
    TARGET=$SPAWNED
    while pgrep -P "$TARGET" >child; do TARGET=$(head -n 1 child); done
}
GATES=0
GATE_FDS=()

open_gate() {
    for fd in "${GATE_FDS[@]}"; do echo >&"$fd"; done
    GATE_FDS=()
}

# record_gated KEY=VALUE...: profiles the whole of the gated command's work.
record_gated() {
    local command=$SPAWNED
    start_recording "$@"
    open_gate
    wait "$command"
    kill -TERM "$RECORDING" 2>/dev/null || true
    await_recording
}

quality() {
    jq ".quality.$1" out.json
}

notes() {
    jq -r '.notes[]' out.json
}

# expect_whole [PERCENT]: at least so many stacks reach their root, and the rest are counted.
expect_whole() {
    expect_share out.folded '\[truncated\]' 0 "$((100 - ${1:-99}))"
    expect_equal "$(quality truncated)" "$(folded_count out.folded '\[truncated\]')" "truncated"
}

# expect_samples REGEX MILLISECONDS: at 999 Hz. A busy virtual machine drops some timer ticks.
expect_samples() {
    expect_between "$(folded_count out.folded "$1")" "$(($2 * 7 / 10))" "$(($2 * 13 / 10))" \
        "the count of /$1/"
}

# Makes RECORDER, and $AS_USER in front of any command, an ordinary user who may write here.
record_as_ordinary_user() {
    need_root "to become another user"
    cp "$BUILT/bin/pmflamegraph" "$BUILT"/bin/flamegraph-{helper,monitor} .
    chmod 777 .
    # A uid of its own, as the kernel counts locked memory by user.
    local uid=$((70000 + BASHPID % 20000))
    AS_USER=(setpriv --reuid "$uid" --regid "$uid" --clear-groups)
    RECORDER=("${AS_USER[@]}" "$@" ./pmflamegraph)
}

# own_cgroup: sets $CGROUP to a new directory below this process's own cgroup, and $CGROUP_PATH to
# its path as /proc/PID/cgroup shows it. It goes when the test ends.
own_cgroup() {
    need_root "to make a cgroup"
    local mount own
    mount=$(findmnt -nfo TARGET -t cgroup -O perf_event || true)
    own=$(sed -n 's/^[0-9]*:[^:]*perf_event[^:]*://p' /proc/self/cgroup)
    if [[ -z $mount ]]; then
        mount=$(findmnt -nfo TARGET -t cgroup2) || skip "no cgroup file system is mounted"
        own=$(sed -n 's/^0:://p' /proc/self/cgroup)
    fi
    CGROUP_PATH=${own%/}/flamegraph-test-$SRANDOM
    CGROUP=$mount$CGROUP_PATH
    mkdir "$CGROUP" || skip "cannot make a cgroup"
    trap 'wait_until remove_own_cgroup' EXIT
}

remove_own_cgroup() {
    local pids
    mapfile -t pids < <(find "$CGROUP" -name cgroup.procs -exec cat {} +)
    kill -KILL "${pids[@]}" 2>/dev/null || true
    find "$CGROUP" -depth -type d -exec rmdir {} + 2>/dev/null
}

# in_cgroup DIRECTORY COMMAND...: for spawn, as it replaces the shell that runs it.
in_cgroup() {
    mkdir -p "$1"
    echo "$BASHPID" >"$1/cgroup.procs"
    exec "${@:2}"
}

# cpu_ms PID: the CPU time of its first thread.
cpu_ms() {
    awk '{ printf "%.0f\n", $1 / 1e6 }' "/proc/$1/schedstat"
}

has_run_ms() {
    (($(cpu_ms "$1") >= $2))
}

has_used_cpu() {
    (($(cut -d ' ' -f 14 "/proc/$1/stat") >= 3))
}

# expect_right_at_every_step SHAPE STEPS: sampling may never meet some instruction; this does.
expect_right_at_every_step() {
    spawn ./shapes "$1" 600000
    wait_until grep -q shapes "/proc/$SPAWNED/comm"
    wait_until has_used_cpu "$SPAWNED"
    walk-stopped "$SPAWNED" "$2" >steps
    kill "$SPAWNED"
    [[ ! -s steps && -e steps ]] || fail "bad places in $1: $(sort -u steps | head -n 20)"
}

# agrees_with_eu_stack PID: stops the process wherever it is, and compares every frame's address.
agrees_with_eu_stack() {
    kill -STOP "$1"
    wait_until is_stopped "$1"
    walk-stopped "$1" >ours
    wait_until is_stopped "$1"
    eu-stack --quiet -n 0 -1 -p "$1" 2>/dev/null | awk '/^#/ { print $2 }' >theirs || true
    kill -CONT "$1"
    [[ -s theirs ]] && cmp -s ours theirs
}
