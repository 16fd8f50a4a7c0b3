# shellcheck shell=bash
# The Debian package and `make install`, each on a clean system under PCP's stock daemons.
# shellcheck source=qa/support/release.sh
source "$ROOT/qa/support/release.sh"

wrap_test() {
    need_root "for debootstrap"
    "$@"
}

test_the_package_is_lintian_clean_and_hardened() {
    lintian --allow-root --fail-on error,warning,info --display-info "$BUILT"/deb/*.changes
    dpkg-deb --extract "$DEB" files
    for program in "$BUILT"/deb/*/build/bin/*; do
        [[ $program != *-logger ]] || continue # a script
        hardening-check --nocfprotection "$(find files -type f -executable -name "${program##*/}")"
    done
}

archive_replays() {
    pcp flamegraph replay -a "/var/log/pcp/pmlogger/$(uname -n)" --job "$1" -o /tmp/replayed.folded 2>/dev/null &&
        cmp -s /tmp/replayed.folded "/var/lib/pcp/flamegraph/profiles/$1.folded"
}

run_main_job() {
    local job
    wait_until has_value agent.version 0
    wait_until is_logged
    spawn sha256sum /dev/zero
    pmstore flamegraph.control.seconds 2
    pmstore flamegraph.control.pid "$SPAWNED"
    job=$(value_of control.job)
    wait_until has_value job.url file:
    kill "$SPAWNED"
    expect_equal "$(value_of job.state)" "done"
    grep -q '<svg' "/var/lib/pcp/flamegraph/profiles/$job.svg"
    expect_share "/var/lib/pcp/flamegraph/profiles/$job.folded" '^sha256sum;.*__libc_start_main' 95 100
    wait_until archive_replays "$job"
}

first_start_and_upgrade() {
    start_daemons
    run_main_job
    echo 'max_jobs = 77' | sed -i '/^\[store\]/r /dev/stdin' /etc/pcp/flamegraph/flamegraph.conf
    local job before
    job=$(value_of control.job) before=$(pgrep --exact pmdaflamegraph)
    dpkg --install /later.deb
    grep -q '^max_jobs = 77' /etc/pcp/flamegraph/flamegraph.conf
    [[ $(pgrep --exact pmdaflamegraph) != "$before" ]] || fail "the old agent still runs"
    pmflamegraph get "$job" -o /tmp/kept.folded
    cmp /tmp/kept.folded "/var/lib/pcp/flamegraph/profiles/$job.folded"
    run_main_job
}

remove_and_install_again() {
    start_daemons
    wait_until has_value agent.version 0
    dpkg --remove pmdaflamegraph
    expect_failure 1 "Unknown metric name" pminfo flamegraph
    expect_failure 1 "" pgrep flamegraph
    expect_files_lack flamegraph /etc/pcp/pmcd/pmcd.conf
    ls /var/lib/pcp/flamegraph/profiles/*.svg
    wait_until pgrep --exact pmlogger
    dpkg --install /later.deb
    run_main_job
}

purge_with_pmcd_down() {
    dpkg --purge pmdaflamegraph
    expect_failure 1 "" pgrep pmcd
    expect_no_output find /etc /usr /var -ipath '*flamegraph*'
    expect_files_lack flamegraph /etc/pcp/pmcd/pmcd.conf /var/lib/pcp/pmns/root
    start_daemons
}

test_the_package_installs_upgrades_and_leaves_cleanly() {
    "$ROOT/qa/clean-root" root true
    cp "$DEB" root/first.deb
    dpkg-deb --raw-extract "$DEB" later
    sed -i 's/^Version: .*/&+later/' later/DEBIAN/control
    dpkg-deb --root-owner-group --build later root/later.deb
    install_online /first.deb
    inside first_start_and_upgrade
    inside remove_and_install_again
    inside purge_with_pmcd_down
}

install_agent_and_run() {
    start_daemons
    (cd /var/lib/pcp/pmdas/flamegraph && ./Install </dev/null)
    run_main_job
}

test_a_clone_builds_and_installs() {
    install_online git make
    git clone --quiet --bare "$ROOT" root/origin.git
    "$ROOT/qa/clean-root" root sh -ec 'git clone -q file:///origin.git /src; cd /src
        qa/install-packages build; make -j2; make install; rm -r /src' >build.log 2>&1 || fail "$(tail build.log)"
    inside install_agent_and_run
}
