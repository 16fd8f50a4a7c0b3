# shellcheck shell=bash
# The recipes of kind=lock, on servers under load. qa/guest/postgres.sh has PostgreSQL's.
# shellcheck source=qa/support/recipes.sh
source "$ROOT/qa/support/recipes.sh"

wrap_test() {
    printf '[defaults]\nseconds = 2\n' >short.conf
    FLAMEGRAPH_CONF=$PWD/short.conf BUILD=$BUILT with_own_cgroups "$ROOT/qa/sandbox" "$@"
}

# Tracepoints are for the guest.
ADAPTATION='s/kind=lock/& wakers=no/'

load_server() {
    wait_until curl -sf -o page "http://127.0.0.1:$1/"
    spawn wrk -t 1 -c 8 -d 600 "http://127.0.0.1:$1/" >/dev/null
}

jvm_recipe_works() {
    follow "The locks of a JVM server" 1
    grep -A 1 -F "[lock $LOG_LOCK]" said | grep -qF '[held by] java: ' &&
        has locks.svg Server.serve FileHandler.publish
}

test_the_locks_of_a_jvm_server() {
    build_java_workloads
    # qa/release/recipes.sh runs this on each release's own Java.
    LOG_LOCK=java.util.logging.FileHandler
    [[ $("$(java_home 17)/bin/java" -version 2>&1) != *'version "21'* ]] || LOG_LOCK=java.util.concurrent.locks.ReentrantLock
    port=$(free_port)
    spawn "$(java_home 17)/bin/java" -XX:TieredStopAtLevel=1 Server "$port"
    TARGET=$SPAWNED
    dockerize shop
    load_server "$port"
    wait_until jvm_recipe_works
}

python_recipe_works() {
    follow "The GIL of a threaded Python server" 1
    grep -A 1 -F '[lock GIL]' said | grep -qE '\[held by\] python3: .*\.py:' && has gil.svg list_directory
}

test_the_gil_of_a_threaded_python_server() {
    port=$(free_port)
    spawn in_cgroup /sys/fs/cgroup/system.slice/files.service /usr/bin/python3 -m http.server --bind 127.0.0.1 \
        --directory "$ROOT/docs" "$port" &>server.log
    load_server "$port"
    wait_until python_recipe_works
}
