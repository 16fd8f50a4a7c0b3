# shellcheck shell=bash
# The Debian package under real systemd.
# shellcheck source=qa/support/machine.sh
source "$ROOT/qa/support/machine.sh"

FIRST_RELEASE=4ee31d5

build_first_release() {
    [[ ! -e $MACHINE/first.deb ]] || return 0
    mkdir first
    git -C "$ROOT" archive "$FIRST_RELEASE" | tar -xC first
    (cd first && env -u BUILD DEB_CFLAGS_SET='-O0 -w' DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage -b --no-sign) >first.log 2>&1 ||
        fail "$(tail first.log)"
    mv pmdaflamegraph_*.deb "$MACHINE/first.deb"
}

start_service() {
    printf '[Service]\nExecStart=/usr/bin/sha256sum /dev/zero\nType=exec\nDynamicUser=yes\nCPUQuota=10%%\n' >/run/systemd/system/busy.service
    systemctl daemon-reload
    systemctl start busy
}

# record_service NAME: leaves NAME.folded.
record_service() {
    pmflamegraph record unit=busy name="$1" seconds=2 hz=499 -o "$1.folded"
    expect_share "$1.folded" '^sha256sum;.*__libc_start_main' 90 100
}

replays() {
    pmflamegraph replay -a /var/log/pcp/pmlogger/node1 name="$1" 2>/dev/null | cmp -s - "$1.folded"
}

expect_kept() {
    pmflamegraph get "$1" -o kept.folded
    cmp kept.folded "$1.folded"
    wait_until replays "$1"
}

expect_privilege_separated() {
    expect_equal "$(ps -o user:20= -C pmdaflamegraph)" flamegraph
    expect_contains "$(ps -o user= -C flamegraph-moni)" root
    expect_no_output find /var/lib/pcp/flamegraph/profiles ! -user flamegraph
    expect_verdict ok pmcd answers
    wait_until is_logged
}

runs_job() {
    pminfo -f flamegraph.job.samples | grep -q 'value [1-9]'
}

upgrade_from_the_first_release() {
    wait_until systemctl is-active --quiet pmlogger
    dpkg --install first.deb
    start_service
    record_service first
    wait_until replays first
    sed -i '/^\[store\]/a max_jobs = 77' /etc/pcp/flamegraph/flamegraph.conf
    printf '[continuous]\nrequest = name=always unit=busy\n' >>/etc/pcp/flamegraph/flamegraph.conf
    dpkg --force-confold --install today.deb
    expect_privilege_separated
    expect_kept first
    record_service second
    value_of control.job >second.id
}

# The job that ended just before the reboot has not been archived yet.
all_is_back_after_a_reboot() {
    wait_until has_agent
    expect_privilege_separated
    expect_kept first
    expect_kept second
    expect_files_lack "$(<second.id)" /var/log/pcp/pmlogger
    start_service
    wait_until follows_service
    systemctl restart busy
    wait_until follows_service
    systemctl restart pmcd
    wait_until has_agent
    wait_until follows_service
    expect_equal "$(pgrep -c -x pmdaflamegraph) $(pgrep -c -x -u flamegraph pmlogger)" "1 1"
    systemctl stop pmcd
    expect_failure 1 "" pgrep -u flamegraph
    dpkg --purge pmdaflamegraph
    expect_no_output find /etc /usr /var -path /var/lib/containerd -prune -o -ipath '*flamegraph*' -print
    dpkg --install today.deb
}

# Whether the continuous request has samples of the service's present process.
follows_service() {
    pmflamegraph record from=always last=60 --where "pid=$(systemctl show -P MainPID busy)" -o now.folded 2>/dev/null &&
        grep -q '^sha256sum;' now.folded
}

a_package_installed_with_pmcd_down_starts_at_boot() {
    wait_until has_agent
    wait_until test ! -e /var/lib/pcp/pmdas/flamegraph/.NeedInstall
    expect_privilege_separated
    start_service
    record_service third
    expect_kept third

    # Only a reboot ends this.
    expect_verdict ok tracefs 'can be used'
    echo confidentiality >/sys/kernel/security/lockdown
    expect_verdict warn tracefs 'locked down'
    expect_failure 1 'locked down' pmflamegraph record unit=busy kind=vfs seconds=1 -o vfs.folded
    record_service locked
}

test_the_package_is_upgraded_rebooted_purged_and_installed_again() {
    prepare_root
    build_first_release
    cp "$MACHINE/first.deb" files/
    cp "$DEB" files/today.deb
    boot upgrade_from_the_first_release all_is_back_after_a_reboot a_package_installed_with_pmcd_down_starts_at_boot
}
