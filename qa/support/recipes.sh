# shellcheck shell=bash
# The services of docs/recipes.md, and the recipes that need no more of a host than its agent.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/java.sh
source "$ROOT/qa/support/java.sh"
# shellcheck source=qa/support/luajit.sh
source "$ROOT/qa/support/luajit.sh"
# shellcheck source=qa/support/manual.sh
source "$ROOT/qa/support/manual.sh"

# with_own_cgroups COMMAND...: its /sys/fs/cgroup is a new child of this process's cgroup, so that it
# can find none of the machine's units and containers.
with_own_cgroups() {
    own_cgroup
    mkdir cgroups
    # shellcheck disable=SC2016 # expanded in the new namespaces
    (in_cgroup "$CGROUP" unshare --cgroup --mount sh -ec 'mount --bind "$0" cgroups
        umount --lazy /sys/fs/cgroup
        mount --move cgroups /sys/fs/cgroup
        exec "$@"' "$CGROUP" "$@")
}

with_short_jobs() {
    printf '[defaults]\nseconds = 0.5\nhz = 999\n' >short.conf
    FLAMEGRAPH_CONF=$PWD/short.conf BUILD=$BUILT with_own_cgroups "$ROOT/qa/sandbox" "$@"
}

# follow HEADING N: runs that block of the recipes, as edited by the sed script $ADAPTATION.
follow() {
    local commands
    commands=$(documented docs/recipes.md "$@" | sed "${ADAPTATION:-}")
    bash -ex -o pipefail -c "$commands" </dev/null >said 2>&1 || fail "the recipe failed: $(<said)"
    cat said
}

# has FILE TEXT...
has() {
    local text
    for text in "${@:2}"; do
        grep -qF -- "$text" "$1" || { echo "no '$text' in $1" >&2 && return 1; }
    done
}

# dockerize NAME: puts $TARGET and its children where Docker would. Docker's own record of the name
# is made only on a clean system; elsewhere the recipe gets the id.
dockerize() {
    local id pid
    id=$(sha256sum <<<"$1" | cut -c 1-64)
    mkdir -p "/sys/fs/cgroup/system.slice/docker-$id.scope"
    for pid in "$TARGET" $(pgrep --parent "$TARGET" || true); do
        echo "$pid" >"/sys/fs/cgroup/system.slice/docker-$id.scope/cgroup.procs"
    done
    if [[ -n ${CLEAN_SYSTEM:-} ]]; then
        echo "{\"ID\":\"$id\",\"Name\":\"/$1\"}" | install -D /dev/stdin "/var/lib/docker/containers/$id/config.v2.json"
    else
        ADAPTATION+=";s/container=$1/container=${id:0:12}/"
    fi
}

spawn_nginx_with_workers() {
    sed -i 's/^master_process off;/worker_processes 2;/' nginx.conf
    spawn_contained "$@"
}

has_two_children() { (($(pgrep --count --parent "$TARGET") == 2)); }

start_web_container() {
    start_nginx on spawn_nginx_with_workers
    wait_until has_two_children
    dockerize web
    load_nginx /gateway
}

lua_recipe_works() {
    follow "Lua in a containerised nginx" 1
    has nginx.svg ngx_http_core_content_phase 'login (' && has lua.svg gateway.lua: &&
        ! grep -q ngx_http_core_content_phase lua.svg
}

# It needs the classes of build_java_workloads.
start_shop_container() {
    start_contained_workload "$(java_home 17)/bin/java" -Dwarm=2000 Requests
    dockerize shop
}

java_recipe_works() {
    follow "Java in a container" 1
    has java.svg Requests.query && has requests.svg Requests.query && ! grep -q JavaMain requests.svg
}

# start_redis PROGRAM: a copy that nothing else runs, since it is probed. It gets a steady load.
start_redis() {
    PORT=$(free_port)
    spawn in_cgroup /sys/fs/cgroup/system.slice/redis-server.service "$1" --bind 127.0.0.1 --port "$PORT" --save '' >redis.log
    wait_until grep -q 'Ready to accept' redis.log
    spawn redis-benchmark -p "$PORT" -l -c 4 -r 10000 -t set,get -n 20000 >/dev/null
    REDIS_LOAD=$SPAWNED
}

redis_recipe_works() {
    follow "Redis on and off" 1
    has on.svg processCommand && has off.svg '[sleeping]' bioProcessBackgroundJobs && has stalls.svg aeMain &&
        ! grep -q bioProcessBackgroundJobs stalls.svg
}

# With few enough calls for each to be timed. qa/guest/bursts.sh has the floods.
latency_recipe_works() {
    kill -STOP "$REDIS_LOAD"
    spawn redis-cli -p "$PORT" -r -1 -i 0.01 get key >/dev/null
    follow "Redis on and off" 2
    kill "$SPAWNED"
    kill -CONT "$REDIS_LOAD"
    grep -E '^processCommand: [1-9][0-9,]* calls' said && has commands.svg readQueryFromClient
}

# What breaks redis is a client that lists all its keys, again and again.
comparing_recipe_works() {
    follow "A working system" 1
    spawn redis-benchmark -p "$PORT" -l -c 1 keys 'none*' >/dev/null
    follow "A working system" 2
    kill "$SPAWNED"
    grep -E '\+[0-9.]+ +keysCommand' said && has change.svg keysCommand
}
