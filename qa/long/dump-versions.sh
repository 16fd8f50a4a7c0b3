# shellcheck shell=bash
# Locks and tasks in the versions of Java, Python and Go that Debian does not have.
# shellcheck source=qa/support/dump.sh
source "$ROOT/qa/support/dump.sh"

wrap_test() {
    need_root "reads other processes"
    "$@"
}

test_locks_of_each_java() {
    for version in 8 11 21 25; do
        expect_java_waits "$version"
    done
    expect_java_waits 25 -XX:+UseCompactObjectHeaders
    expect_java_waits 17 -XX:-UseCompressedOops -XX:-UseCompressedClassPointers
}

test_parked_virtual_threads() {
    expect_parked_virtual_threads 21
    expect_parked_virtual_threads 25
    expect_parked_virtual_threads 25 -XX:+UseCompactObjectHeaders -XX:+UseSerialGC
    expect_parked_virtual_threads 25 -XX:+UseZGC
}

test_virtual_threads_in_a_deadlock_on_a_monitor() {
    build_java_workloads
    start_stuck "$(java_home 25)/bin/java" Stuck virtual-monitors
    expect_dump "2 parked virtual threads: 2 deadlocked."
    expect_stacks 1 ';Stuck.refund .*\[lock Stuck.Accounts at '
}

test_locks_and_tasks_of_each_python() {
    for package in python={3.9,3.10,3.12,3.13,3.14,3.15} python-freethreading=3.14; do
        python=$("$ROOT/qa/conda-prefix" "$package")/bin/python3
        expect_python_waits "$python"
        expect_asyncio_tasks "$python"
    done
}

test_goroutines_of_a_recent_go() {
    GOCACHE=$BUILT/go-cache GOPATH=$PWD/go CGO_ENABLED=0 "$("$ROOT/qa/conda-prefix" go-nocgo=1.25)/bin/go" \
        build -buildmode=pie -o parked "$WORKLOADS/parked.go"
    expect_goroutines
}
