# shellcheck shell=bash
# `make install`, ./Install and ./Remove. PCP's scripts edit its directories and signal processes by
# name, so they run in namespaces of their own, over overlays of the machine's files.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/leaks.sh
source "$ROOT/qa/support/leaks.sh"

wrap_test() {
    if [[ ${*: -1} == *destdir* ]]; then
        "$@"
    else
        need_root "makes namespaces"
        unshare --mount --net --pid --fork --kill-child --mount-proc "$@"
    fi
}

make_install() {
    MAKEFLAGS='' make -C "$ROOT" --old-file=all BUILD="$BUILT" install "$@" >/dev/null
}

test_destdir_gets_everything_and_keeps_the_configuration() {
    make_install DESTDIR="$PWD/my stage"
    cd "my stage" || exit
    for program in "$BUILT"/bin/*; do
        cmp "$program" "$(find . -type f -executable -name "${program##*/}")"
    done
    for page in "$ROOT"/man/*.[0-9]; do
        cmp "$page" "usr/share/man/man${page##*.}/${page##*/}"
    done
    find . -type l -printf '.%l\0' | xargs -0 ls >/dev/null
    # The commented values are the defaults, so they must all be accepted.
    conf=etc/pcp/flamegraph/flamegraph.conf
    sed -i 's/^#\([a-z]\)/\1/' $conf
    expect_equal "$(pmdaflamegraph --check -c $conf)" "$(pmdaflamegraph --check -c /dev/null)"
    make_install DESTDIR="$PWD"
    grep -q '^hz' $conf
}

enter_private_host() {
    mkdir layers
    mount -t tmpfs tmpfs layers
    for dir in etc usr var; do
        mkdir layers/{,work-}$dir
        mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$PWD/layers/$dir,workdir=$PWD/layers/work-$dir" /$dir
    done
    mount -t tmpfs -o mode=755 tmpfs /run
    install -d -o pcp -g pcp -m 775 /run/pcp /var/lib/pcp/tmp/pmcd
    ip link set lo up
    PATH=/usr/lib/pcp/bin:/usr/sbin:/usr/bin
    rm -rf /var/lib/pcp/config/pmlogger/config.default /var/log/pcp/pmlogger/*
    # Fewer agents and groups make it quicker. One stays: pmcd reaches its root agent only for one that
    # it starts while it is still root itself.
    sed -i '/^\(proc\|linux\|pmproxy\|mmv\|jbd2\|kvm\)\s/d' /etc/pcp/pmcd/pmcd.conf
    find /var/lib/pcp/config/pmlogconf -mindepth 1 -maxdepth 1 ! -name tools -exec rm -r {} +
    (cd /var/lib/pcp/pmns && ./Make.stdpmid && ./Rebuild -u -s) >/dev/null
}

archives_replay() {
    pmflamegraph replay -a "/var/log/pcp/pmlogger/$(hostname)" --job "$1" -o replayed.folded 2>/dev/null &&
        cmp -s replayed.folded "/var/lib/pcp/flamegraph/profiles/$1.folded"
}

start_private_host() {
    enter_private_host
    (cd /var/log/pcp/pmcd && pmcd -i 127.0.0.1)
    wait_until pminfo -f pmcd.version
    setpriv --reuid pcp --regid pcp --clear-groups pmlogger_check -P -l /var/log/pcp/pmlogger/check.log
    wait_until test -s /run/pcp/pmlogger.pid
    make_install
    unset ROOT # to PCP, the root of another system
    conf=/etc/pcp/flamegraph/flamegraph.conf
}

# install_with LINES: of the configuration. Sets $output.
install_with() {
    printf '[collector]\nprogram = %s\n%b\n' "$BUILT/tools/fake-collector" "$1" >"$conf"
    output=$(cd /var/lib/pcp/pmdas/flamegraph && ./Install </dev/null 2>&1) || fail "$output"
}

test_by_default_only_those_with_a_grant_can_read_the_archived_stacks() {
    start_private_host
    install_with '[access]\npmlogger = yes'
    shared=$(run_job "pid=$$ title=start,stacks:100,finish")
    wait_until archives_replay "$shared"

    install_with '[access]\nread = user:60001, group:60003'
    expect_contains "$output" "Stacks are archived in /var/lib/pcp/flamegraph/archives"
    job=$(run_job "pid=$$ name=$SECRET title=start,stacks:100,finish")
    wait_until archives_replay "$job"
    archives_replay "$shared"
    host=/var/log/pcp/pmlogger/$(hostname)
    places=(/var/log/pcp /var/lib/pcp /run)
    expect_contains "$(files_showing "$SECRET" "${places[@]}")" /var/lib/pcp/flamegraph/archives/
    for stranger in 60002 "$(id -u pcp)"; do
        expect_no_output as_user "$stranger" files_showing "$SECRET" "${places[@]}"
        expect_no_output as_user "$stranger" files_showing "$job" "${places[@]}"
        expect_failure 1 "for root and for those with a read grant" \
            as_user "$stranger" pmflamegraph replay -a "$host" --job "$job"
    done
    AS_GROUPS=60003 expect_no_output as_user "$(id -u pcp)" files_showing "$SECRET" "${places[@]}"
    expect_contains "$(as_user 60001 pmflamegraph jobs -a "$host")" "$job"
    AS_GROUPS=60003 as_user 60002 pmflamegraph replay -a "$host" --job "$job" >granted.folded
    cmp granted.folded "/var/lib/pcp/flamegraph/profiles/$job.folded"
    newest=$(find "$host" -name '*.meta' | sort | tail -n 1)
    expect_contains "$(pmflamegraph jobs -a "$newest")" "$job"

    install_with ''
    expect_no_output as_user 60001 files_showing "$SECRET" "${places[@]}"
}

test_after_install_the_running_pmlogger_records_the_next_job_if_asked_to() {
    start_private_host
    printf '[access]\nread = user:pcp\n' >$conf
    expect_failure 2 "$conf:2: a grant to the user pcp" /var/lib/pcp/pmdas/flamegraph/Install
    install_with '[access]\npmlogger = yes'
    expect_contains "$output" "The primary pmlogger now records"
    expect_contains "$output" "Whoever can read pmlogger's archives"
    expect_equal "$(value_of agent.privileged)" 1
    job=$(run_job "pid=$$ title=start,stacks:100,oddities,finish")
    expect_job "$job" "done"
    wait_until archives_replay "$job"

    output=$(cd /var/lib/pcp/pmdas/flamegraph && ./Remove </dev/null 2>&1) || fail "$output"
    expect_failure 1 "Unknown metric name" pminfo flamegraph
    expect_files_lack "flamegraph.event" /etc/pcp/pmcd/pmcd.conf /var/lib/pcp/config/pmlogger/config.default
    expect_files_lack flamegraph /etc/pcp/pmcd/pmcd.conf
    test -s "/var/lib/pcp/flamegraph/profiles/$job.svg"
    wait_until pgrep --exact pmlogger
}
