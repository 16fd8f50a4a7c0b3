# shellcheck shell=bash
# From the first release's package to today's, with its archives, store and configuration.
# shellcheck source=qa/support/release.sh
source "$ROOT/qa/support/release.sh"

# replays NAME
replays() {
    pmflamegraph replay -a "/var/log/pcp/pmlogger/$(uname -n)" name="$1" 2>/dev/null | cmp -s - "/$1.folded"
}

# record_job NAME
record_job() {
    pmflamegraph record pid="$SPAWNED" name="$1" -o "/$1.folded"
    expect_share "/$1.folded" '^sha256sum;.*__libc_start_main' 90 100
    expect_contains "$(pmflamegraph jobs --json | jq -r --arg name "$1" '.[] | select(.name == $name).url')" /srv/graphs/
    wait_until replays "$1"
}

samples_of_always() {
    pmflamegraph replay -a "/var/log/pcp/pmlogger/$(uname -n)" name=always >/always.folded 2>/dev/null &&
        (($(folded_count /always.folded) > $1))
}

use_the_first_release_and_upgrade() {
    local conf=/etc/pcp/flamegraph/flamegraph.conf before
    printf '%s\n' '[defaults]' 'seconds = 2' '[store]' 'directory = /srv/graphs' '[events]' 'block_age = 2s' \
        '[continuous]' 'request = name=always comm=sha256sum' >>$conf
    cp $conf /configured
    spawn sha256sum /dev/zero
    start_daemons
    wait_until has_value agent.version 0.1
    record_job first
    wait_until samples_of_always 0
    before=$(folded_count /always.folded)

    apt-get -o Dpkg::Options::=--force-confold install -y /today.deb
    cmp $conf /configured
    expect_equal "$(value_of agent.version)" "$1"
    expect_equal "$(ps -o user:20= -C pmdaflamegraph)" flamegraph
    pmflamegraph get first -o /kept.folded
    cmp /kept.folded /first.folded
    replays first || fail "the first release's archive gives another profile"
    wait_until is_logged
    record_job second
    wait_until samples_of_always $((before + 200))
}

upgrade_on() {
    need_root "for debootstrap"
    export QA_ROOT_SUITE=$1
    "$ROOT/qa/clean-root" root true
    cp "$BUILT/packages/$1"/{first,today}.deb root
    install_online /first.deb jq
    install_online --download-only /today.deb
    inside use_the_first_release_and_upgrade "$VERSION"
}

test_debian_12() { upgrade_on bookworm; }
test_debian_13() { upgrade_on trixie; }
