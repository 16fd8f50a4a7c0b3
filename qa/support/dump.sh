# shellcheck shell=bash
# For tests and benchmarks of dumps and of tasks, on the workloads named "stuck" and "parked".

# shellcheck source=qa/support/java.sh
source "$ROOT/qa/support/java.sh"

build_stuck() {
    compile stuck gcc -O2 -pthread "$@" "$WORKLOADS/stuck.c"
}

# start_stuck COMMAND...: sets $TARGET.
start_stuck() {
    rm -f ready
    spawn "$@"
    TARGET=$SPAWNED
    wait_until test -e ready
}

# start_stuck_contained COMMAND...: as pid 1 of its own namespace, where threads have other numbers.
start_stuck_contained() {
    rm -f ready
    chmod 777 .
    spawn_contained "$@"
    wait_until test -e ready
}

# dump [WORD...]: of $TARGET, into dump.txt and dump.folded. Numbers that vary become N.
dump() {
    pmflamegraph dump --local "pid=$TARGET" -o dump.folded "$@" >dump.out 2>dump.log ||
        fail "dump failed: $(<dump.log)"
    sed -E 's/(tid |pid |fd |#)[0-9]+/\1N/g; s/0x[0-9a-f]+/0xN/g' dump.out >dump.txt
}

dump_has() {
    local line
    dump
    for line; do
        grep -qxF -- "$line" dump.txt || { echo "no line '$line'" >missing && return 1; }
    done
}

# expect_dump LINE...: threads may still be on their way to their waits, so it is taken until it has
# all these lines.
expect_dump() {
    (QA_PATIENCE=${QA_PATIENCE:-30} wait_until dump_has "$@") || fail "$(cat missing dump.log dump.txt)"
}

# expect_stacks COUNT REGEX: in dump.folded.
expect_stacks() {
    [[ $(folded_count dump.folded "$2") == "$1" ]] || fail "not $1 of /$2/ in: $(cut -c 1-900 dump.folded)"
}

# expect_python_waits PYTHON
expect_python_waits() {
    local name=${1##*/}
    cp "$WORKLOADS/python/stuck.py" .
    start_stuck_contained "$1" stuck.py waits
    expect_dump "1 thread of $name: DEADLOCKED, waiting for the lock orders, held by refunder, tid N" \
        "1 thread of $name: DEADLOCKED, waiting for the lock accounts, held by payer, tid N" \
        "3 threads of $name: sleeping, waiting for the lock ledger, held by sleeper, tid N" \
        "1 thread of $name: sleeping, waiting for the lock taken_by_hand, held by an unknown thread" \
        "1 thread of $name: sleeping, waiting for the end of sleeper, tid N" \
        "1 thread of $name: sleeping, waiting for a condition variable" \
        "10 threads: 2 deadlocked, 1 holding locks, 4 waiting for locks, 2 waiting, 1 idle."
    expect_stacks 3 ';post \(.*;\[lock ledger\];\[held by sleeper, tid [0-9]+\];\[sleeping\]$'
    stop_workload
}

# expect_asyncio_tasks PYTHON
expect_asyncio_tasks() {
    local frame='\([^;]*' name=${1##*/}
    start_stuck "$1" "$WORKLOADS/python/stuck.py" tasks 100
    expect_dump "75 waiting asyncio tasks of $name: sleeping, waiting for a timer" \
        "25 waiting asyncio tasks of $name: sleeping, waiting for an asyncio event or condition" \
        "102 waiting asyncio tasks: 102 waiting." "1 thread: 1 idle."
    expect_stacks 75 "^\[waiting asyncio tasks\];$name;tasks $frame;\[awaited task\];serve $frame;\[awaited task\];handle $frame;query $frame;rows $frame;sleep "
    expect_stacks 25 "^\[waiting asyncio tasks\];$name;watch $frame;(Event.)?wait "
    stop_workload
}

has_busy_threads() {
    dump --no-idle
    [[ $(folded_count dump.folded) == "$1" ]]
}

# expect_java_waits VERSION [FLAG...]
expect_java_waits() {
    local lock=java.util.concurrent.locks.ReentrantLock
    build_java_workloads
    start_stuck_contained "$(java_home "$1")/bin/java" -Xmx64m "${@:2}" Stuck waits
    expect_dump "1 thread of java: DEADLOCKED, waiting for the $lock at 0xN, held by refunder, tid N" \
        "1 thread of java: DEADLOCKED, waiting for the Stuck\$Accounts at 0xN, held by payer, tid N" \
        "4 threads of java: sleeping, waiting for the Stuck\$Ledger at 0xN, held by sleeper-with-a-long-name, tid N" \
        "1 thread of java: sleeping, waiting for a timer; HOLDS A LOCK that others wait for" \
        "1 thread of java: sleeping, waiting for a java.util.concurrent.CountDownLatch" \
        "3 threads of java: idle, waiting for a condition variable"
    # A dump may find one of the JVM's own threads at work.
    (wait_until has_busy_threads 9) || expect_stacks 9 .
    expect_stacks 9 ';Stuck\.'
    stop_workload
}

# expect_parked_virtual_threads VERSION [FLAG...]
expect_parked_virtual_threads() {
    build_java_workloads
    start_stuck_contained "$(java_home "$1")/bin/java" -Xmx256m "${@:2}" Stuck virtual 400
    expect_dump "402 parked virtual threads: 2 deadlocked, 400 waiting."
    expect_stacks 300 '^\[parked virtual threads\];java;[^;]*Continuation.enter .*;Stuck.awaitReply .*CountDownLatch\];\[sleeping\]$'
    expect_stacks 100 '^\[parked virtual threads\];java;[^;]*Continuation.enter .*;Stuck.nap .*a timer\];\[sleeping\]$'
    expect_stacks 2 ';Stuck.lockBoth .*;\[held by virtual thread #[0-9]+\];\[deadlock\]'
    stop_workload
}

# expect_goroutines: of ./parked.
expect_goroutines() {
    start_stuck ./parked 100
    expect_dump "75 parked goroutines of parked: sleeping, waiting for a channel to receive from" \
        "25 parked goroutines of parked: sleeping, waiting for a sync.Mutex"
    expect_stacks 75 '^\[parked goroutines\];parked;runtime.goexit;main.handle;main.awaitReply;runtime.chanrecv1;'
    stop_workload
}
