# shellcheck shell=bash
# The very lines of the README and the recipes, with the real package on fresh systems.
# QA_KEEP=1 leaves their graphs in root/home.
# shellcheck source=qa/support/s3.sh
source "$ROOT/qa/support/s3.sh"
# shellcheck source=qa/support/browser.sh
source "$ROOT/qa/support/browser.sh"
# shellcheck source=qa/support/recipes.sh
source "$ROOT/qa/support/recipes.sh"
# shellcheck source=qa/support/release.sh
source "$ROOT/qa/support/release.sh"

wrap_test() {
    with_own_cgroups "$@"
}

# step FUNCTION: in a folder of its own. All that it has spawned ends with it.
step() {
    echo "== $1"
    mkdir -p "/home/$1"
    (
        cd "/home/$1" || exit
        "$1"
        # shellcheck disable=SC2046
        kill -KILL $(jobs -p) $(cat /sys/fs/cgroup/system.slice/docker-*/cgroup.procs 2>/dev/null) 2>/dev/null || true
    )
}

readme() {
    install /dev/stdin program <<<$'#!/bin/sh\nhead -c 200M /dev/zero | sha256sum'
    perf record --quiet -e cpu-clock -g ./program
    bash -ex -c "$(documented README.md Use 2)" >said
    has said processCommand '"done"'
    has "$(sed -n 's|.*"file://\(.*\)"|\1|p' said)" processCommand
    # A newcomer types slower than pmlogger fetches.
    bash -ex -c "$(documented README.md Use 3 | sed -e '/ replay /i sleep 12' -e "$ADAPTATION")" | tee said
    has cpu.svg processCommand
    has waits.svg '[sleeping]'
    has said bioProcessBackgroundJobs
    has again.svg 'Lock Contention Flame Graph'
    has run.svg sha256sum
    has perf.svg sha256sum
}

lua() {
    start_web_container
    lua_recipe_works
}

java() {
    build_java_workloads
    start_shop_container
    java_recipe_works
}

# The browser runs outside, and leaves the address that the page gave it.
click() {
    export S3_PORT=9000 S3_URL=http://127.0.0.1:9000
    start_seaweed
    make_bucket
    save_credentials "$SECRET"
    install -D -m 600 credentials ~/.aws/credentials
    cp /etc/pcp/flamegraph/flamegraph.conf .
    ADAPTATION="s/acme-profiles/graphs/; s|^region = .*|endpoint = $S3_URL|" follow "From a click" 1
    wait_until curl -so /dev/null localhost:44322/pmapi/context
    touch ready
    until [[ -s address ]]; do sleep 0.1; done
    curl -sSf "$(<address)" -o stored.svg
    has stored.svg processCommand
    # The bucket ends with this step, and the next one restarts the agent.
    cp flamegraph.conf /etc/pcp/flamegraph
}

spike_is_archived() {
    follow "Last night's spike" 2 && has spike.svg keysCommand
}

spike() {
    follow "Last night's spike" 1
    wait_until eval 'pmflamegraph jobs | grep -q " redis  *running"'
    # A zone in which it is 03:12 now.
    local behind=$(($(date +%s) / 60 % 1440 - 192))
    export TZ
    printf -v TZ 'NIGHT%s%d:%02d' "${behind//[0-9]/}" $((${behind#-} / 60)) $((${behind#-} % 60))
    timeout 10 redis-benchmark -p "$PORT" -l -c 1 keys 'none*' >/dev/null || true
    # Its block takes a minute to fill.
    sleep 30
    wait_until eval '(spike_is_archived) 2>/dev/null || ! sleep 2'
    spawn bash -c "$(documented docs/recipes.md "Last night's spike" 3)" >address
    wait_until test -s address
    curl -sSf -H "Authorization: Bearer $(sed -n 's/.*token=//p' address)" 127.0.0.1:24380/api/v1/timeline | jq -e .cpu >/dev/null
}

heap() {
    spawn redis-benchmark -p "$PORT" -l -P 16 -r 100000000 sadd members __rand_int__ >/dev/null
    follow "A service whose memory" 1
    has held.svg saddCommand
    has allocated.svg readQueryFromClient
}

# use_the_system TEST_FILE...: whose tests then run as steps.
use_the_system() {
    local file
    for file; do
        # shellcheck source=/dev/null
        source "$ROOT/qa/$file"
    done
    export CLEAN_SYSTEM=yes
    start_daemons
    wait_until is_logged
    cd /home || exit
    start_redis /usr/bin/redis-server
}

follow_the_manual() {
    use_the_system long/{lock-recipes,dump-recipe}.sh
    for each in readme {redis,comparing}_recipe_works click spike; do step "$each"; done
    kill "$REDIS_LOAD"
    for each in lua java $(compgen -A function test_); do step "$each"; done
}

# The guest is slow, so its jobs are short.
follow_the_recipes_that_probe() {
    printf '[defaults]\nseconds = 3\n' >/etc/pcp/flamegraph/flamegraph.conf
    use_the_system guest/postgres.sh
    step latency_recipe_works
    kill "$REDIS_LOAD"
    step heap
    POSTGRES_DATA=/home/cluster step test_what_postgresql_waits_for
}

# The guest would take minutes.
make_cluster() {
    local as=(setpriv --reuid postgres --regid postgres --clear-groups) bin=(/usr/lib/postgresql/*/bin)
    install -d -o postgres /home/cluster
    "${as[@]}" "${bin[0]}/initdb" -N -A trust -D /home/cluster
    "${as[@]}" "${bin[0]}/pg_ctl" -D /home/cluster -o "-k /tmp -h ''" -l /home/cluster/log start
    "${as[@]}" "${bin[0]}/pgbench" -h /tmp -i -q postgres
    "${as[@]}" "${bin[0]}/pg_ctl" -D /home/cluster stop
}

install_by_the_readme() {
    install_online busybox-static curl default-jre-headless e2fsprogs iproute2 jq libnginx-mod-http-lua linux-perf nginx \
        postgresql python3 redis-server sudo wrk
    install -D "$BUILT/packages/$QA_ROOT_SUITE/today.deb" "root/src/build/${DEB##*/}"
    echo 'APT::Get::Assume-Yes "true";' >root/etc/apt/apt.conf.d/90yes
    # qa/release/build-packages has run the first line.
    "$ROOT/qa/clean-root" root sh -ec "cd /src; $(documented README.md Use 1 | grep -vx 'make deb')" >install.log 2>&1 ||
        fail "$(tail -n 30 install.log)"
}

# lend CONDA_ARGUMENT...: the system has no network.
lend() {
    mkdir -p root/conda
    cp -a "$("$ROOT/qa/conda-prefix" "$@")" root/conda
}

bring_the_tests() {
    git -C "$ROOT" ls-files -z README.md VERSION docs qa | tar -C "$ROOT" -c --null -T - | tar -xC root/src
    lend seaweedfs
    lend openjdk=25 --no-deps
    build_java_workloads
    cp -r "$BUILT/java-classes" root/src/build
    # Where the tests look for the release's own.
    [[ -e root/usr/lib/jvm/java-17-openjdk-amd64 ]] || ln -s default-java root/usr/lib/jvm/java-17-openjdk-amd64
    # PCP's scripts refuse to run with $ROOT in their environment.
    install /dev/stdin root/src/run <<'END'
#!/bin/bash
set -euo pipefail
export QA_CONDA_CACHE=/conda
ROOT=/src BUILT=/src/build
source /src/qa/support/system.sh
source /src/qa/release/recipes.sh
unset -f $(compgen -A function test_)
"$1"
END
}

is_ready_for_a_click() {
    kill -0 "$SPAWNED" || fail "the recipes ended early"
    [[ -e root/home/click/ready ]]
}

be_a_newcomer_on() {
    export QA_ROOT_SUITE=$1
    install_by_the_readme
    [[ ! root/usr/bin/redis-server -ef /usr/bin/redis-server ]] || fail "that redis is the machine's own"
    bring_the_tests
    spawn "$ROOT/qa/clean-root" --offline root /src/run follow_the_manual
    until is_ready_for_a_click; do sleep 0.1; done
    nsenter --net --target "$SPAWNED" bash -ec "$(declare -f run_scenarios); run_scenarios recipe"
    wait "$SPAWNED"
    "$ROOT/qa/clean-root" --offline root /src/run make_cluster >cluster.log
    GUEST_ROOT=$PWD/root "$ROOT/qa/guest/run" amd64 env QA_PATIENCE=300 /src/run follow_the_recipes_that_probe
}

test_a_newcomer_gets_every_graph_on_debian_12() { be_a_newcomer_on bookworm; }
test_a_newcomer_gets_every_graph_on_debian_13() { be_a_newcomer_on trixie; }
