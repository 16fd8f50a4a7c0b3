# shellcheck shell=bash
# The RPM, built by Debian's rpm with PCP's directories where Fedora has them. Its scriptlets run on
# a clean Debian system.
# shellcheck source=qa/support/release.sh
source "$ROOT/qa/support/release.sh"

install_upgrade_and_erase() {
    local before
    start_daemons
    rpm --install --nodeps /agent.rpm
    spawn sha256sum /dev/zero
    pmflamegraph record pid="$SPAWNED" seconds=1 name=first -o first.folded
    expect_share first.folded '^sha256sum;.*__libc_start_main' 95 100
    expect_equal "$(ps -o user:20= -C pmdaflamegraph)" flamegraph
    before=$(pgrep --exact pmdaflamegraph)
    rpm --upgrade --nodeps --replacepkgs /agent.rpm
    [[ $(pgrep --exact pmdaflamegraph) != "$before" ]] || fail "the old agent still runs"
    pmflamegraph get first -o kept.folded
    cmp first.folded kept.folded
    rpm --erase pmdaflamegraph
    expect_failure 1 "Unknown metric name" pminfo flamegraph
    expect_no_output find /etc /usr /var/lib/pcp/pmdas -ipath '*flamegraph*'
    ls /var/lib/pcp/flamegraph/profiles/*.svg
}

test_the_rpm_builds_passes_rpmlint_and_installs() {
    need_root "for debootstrap"
    sed -E 's,=/usr/lib/pcp/(bin|pmdas)$,=/usr/libexec/pcp/\1,' /etc/pcp.conf >pcp.conf
    # Fedora's own macros know that directory, compress the manual and strip the programs.
    PCP_CONF=$PWD/pcp.conf rpmbuild -ta --nodeps --define "_topdir $PWD/rpm" --define '_sysusersdir /usr/lib/sysusers.d' \
        --define '__os_install_post /usr/lib/rpm/brp-compress' --define 'build_ldflags -s' \
        "$BUILT/pmdaflamegraph-$VERSION.tar.gz" \
        >build.log 2>&1 || fail "$(tail -n 30 build.log)"
    rpmlint --strict --rpmlintrc "$ROOT/packaging/rpm/pmdaflamegraph.rpmlintrc" rpm/SRPMS/*.rpm rpm/RPMS/*/*.rpm

    local agent=(rpm/RPMS/*/"pmdaflamegraph-$VERSION"-*.rpm) labelled
    rpm2cpio rpm/RPMS/noarch/*-selinux-*.rpm | cpio --quiet -id
    semodule_unpackage usr/share/selinux/packages/targeted/pmdaflamegraph.pp module labels
    read -r labelled _ <labels
    expect_contains "$(rpm -qp --list --verbose "${agent[0]}" | grep " $labelled\$")" -rwxr-xr-x

    install_online rpm procps
    # shellcheck disable=SC2016 # expanded in the root
    "$ROOT/qa/clean-root" root sh -c 'apt-get -qq satisfy -y "$0"' "$(dpkg-deb --field "$DEB" Depends)" >>install.log 2>&1
    cp "${agent[0]}" root/agent.rpm
    inside install_upgrade_and_erase
}
