# shellcheck shell=bash
# The very lines of the README and the recipes, with the real package on a clean system.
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
        kill -KILL $(jobs -p) 2>/dev/null || true
    )
}

readme() {
    install /dev/stdin program <<<$'#!/bin/sh\nhead -c 200M /dev/zero | sha256sum'
    perf record --quiet -e cpu-clock -g ./program
    bash -ex -c "$(documented README.md Use 2)" >said
    has said processCommand '"done"'
    has "$(sed -n 's|.*"file://\(.*\)"|\1|p' said)" processCommand
    # A newcomer types slower than pmlogger fetches.
    bash -ex -c "$(documented README.md Use 3 | sed '/ replay /i sleep 12')" | tee said
    has cpu.svg processCommand
    has waits.svg '[sleeping]'
    has again.svg '[sleeping]'
    has run.svg sha256sum
    has perf.svg sha256sum
}

lua() {
    start_web_container
    lua_recipe_works
}

java() {
    cp /*.class .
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
    ADAPTATION="s/acme-profiles/graphs/; s|^region = .*|endpoint = $S3_URL|" follow "From a click" 1
    wait_until curl -so /dev/null localhost:44322/pmapi/context
    touch ready
    until [[ -s address ]]; do sleep 0.1; done
    curl -sSf "$(<address)" -o stored.svg
    has stored.svg processCommand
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

follow_the_manual() {
    export CLEAN_SYSTEM=yes
    start_daemons
    wait_until is_logged
    cd /home || exit
    start_redis /usr/bin/redis-server
    for each in readme {redis,latency,comparing}_recipe_works lua java click spike; do step "$each"; done
}

install_by_the_readme() {
    install_online curl iproute2 jq libnginx-mod-http-lua linux-perf nginx openjdk-17-jre-headless redis-server sudo wrk
    install -D -t root/src/build "$DEB"
    echo 'APT::Get::Assume-Yes "true";' >root/etc/apt/apt.conf.d/90yes
    # The package is what `make check-release` has just made so.
    "$ROOT/qa/clean-root" root sh -ec "cd /src; $(documented README.md Use 1 | grep -vx 'make deb')" >install.log 2>&1 ||
        fail "$(tail -n 30 install.log)"
}

is_ready_for_a_click() {
    kill -0 "$SPAWNED" || fail "the recipes ended early"
    [[ -e root/home/click/ready ]]
}

test_a_newcomer_gets_every_graph() {
    install_by_the_readme
    [[ ! root/usr/bin/redis-server -ef /usr/bin/redis-server ]] || fail "that redis is the machine's own"
    cp -r "$ROOT"/{README.md,VERSION,docs,qa} root/src
    seaweed=$("$ROOT/qa/conda-prefix" seaweedfs)
    install -D -t root/conda/seaweedfs/bin "$seaweed/bin/weed"
    touch root/conda/seaweedfs/.complete
    (cd root && build_java_workloads)

    # PCP's scripts refuse to run with $ROOT in their environment.
    spawn "$ROOT/qa/clean-root" --offline root env QA_CONDA_CACHE=/conda bash -euo pipefail -c \
        'ROOT=/src BUILT=/src/build; . /src/qa/support/system.sh; . /src/qa/release/recipes.sh; follow_the_manual'
    until is_ready_for_a_click; do sleep 0.1; done
    nsenter --net --target "$SPAWNED" bash -ec "$(declare -f run_scenarios); run_scenarios recipe"
    wait "$SPAWNED"
}
