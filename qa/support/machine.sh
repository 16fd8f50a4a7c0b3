# shellcheck shell=bash
# For tests in an emulated Debian machine that boots systemd from a disk, and has no network. Its
# root is kept in $MACHINE between runs, and can be deleted.
# shellcheck source=qa/support/release.sh
source "$ROOT/qa/support/release.sh"

MACHINE=$BUILT/machine

# in_root NAME COMMAND...
in_root() {
    "$ROOT/qa/clean-root" "$MACHINE/$1" env SYSTEMD_OFFLINE=1 "${@:2}"
}

# provide NAME REQUIREMENTS: as a package's Depends field has them.
provide() {
    [[ ! -e $MACHINE/$1/provided || $(<"$MACHINE/$1/provided") != "$2" ]] || return 0
    # shellcheck disable=SC2016 # expanded in the root
    in_root "$1" sh -ec 'apt-get -qq update; apt-get -qq satisfy -y "$0"; apt-get clean' "$2" >provide.log 2>&1 ||
        fail "$(tail -n 30 provide.log)"
    echo "$2" >"$MACHINE/$1/provided"
}

prepare_root() {
    local top=$MACHINE/root
    need_root "for debootstrap"
    mkdir -p "$MACHINE" files
    provide root "$(dpkg-deb --field "$DEB" Depends), libdeflate0, libinih1, systemd-sysv, dbus, kmod, procps, jq,
        containerd, runc, podman, containernetworking-plugins, busybox-static, systemd-container, lxc, runsc"
    # This kernel has NVMe and ext4 built in, so it needs no initramfs.
    # shellcheck disable=SC2016 # expanded in the root
    [[ -e $top/vmlinuz ]] || in_root root sh -ec 'cd /tmp
        apt-get -qq download $(apt-cache depends linux-image-cloud-amd64 | sed -n "s/.*Depends: //p")
        dpkg --fsys-tarfile linux-image*.deb | tar -x --keep-directory-symlink -C / && rm linux-image*.deb
        depmod "$(ls /lib/modules)" && cp /boot/vmlinuz-* /vmlinuz'
    cat >"$top/etc/systemd/system/test.service" <<'END'
[Unit]
After=multi-user.target
[Service]
ExecStart=/bin/sh -c 'mkdir -p /test; cd /test; [ -e run ] || tar -xf /dev/nvme0n2; exec bash run'
Environment=HOME=/root
StandardOutput=tty
TTYPath=/dev/ttyS0
KillMode=process
[Install]
WantedBy=multi-user.target
END
    # Emulation is slow, so the machine starts only what a test needs.
    in_root root sh -ec 'systemctl -q enable test.service; systemctl -q mask getty.target timers.target e2scrub_reap.service
        rm -f /etc/systemd/system/*.wants/pmie* /etc/systemd/system/*.wants/pmproxy* /etc/systemd/system/*.wants/lxc* \
            /etc/systemd/system/*.wants/podman* /etc/systemd/system/*.wants/containerd*'
    echo node1 >"$top/etc/hostname"
}

# In the machine: runs the step of this boot.
run_next_step() {
    local step status=0
    step=$(head -n 1 steps)
    sed -i 1d steps
    echo "== $step"
    bash -Eeuo pipefail -c "$(declare -f); trap 'echo \"FAILED: \$BASH_COMMAND\" >&2' ERR; $step" </dev/null || status=$?
    ((status)) || [[ ! -s steps ]] || exec systemctl reboot
    ((status == 0)) || { journalctl --no-pager -n 40 -o cat && tail -n 30 /var/log/pcp/pmcd/{pmcd,flamegraph}.log; }
    echo "== status $status"
    systemctl poweroff --force --force
}

# boot STEP...: runs each of these functions in a boot of its own, in a copy of ./files.
boot() {
    printf '%s\n' "$@" >files/steps
    { declare -f && echo 'export QA_PATIENCE=300; run_next_step'; } >files/run
    tar -cf files.tar -C files .
    rm -f disk.img
    grep -q node1 "$MACHINE/root/etc/hosts" || printf '\n127.0.0.1 node1\n' >>"$MACHINE/root/etc/hosts"
    mkfs.ext4 -q -d "$MACHINE/root" disk.img 8G >/dev/null
    # Its clock counts instructions, so that a busy machine trips no timeout.
    qemu-system-x86_64 -cpu Nehalem -accel tcg -icount shift=2 -m 3G -nodefaults -display none -serial stdio \
        -drive file=disk.img,format=raw,if=none,id=root,cache=unsafe -drive file=files.tar,format=raw,if=none,id=files \
        -device nvme,serial=0 -device nvme-ns,drive=root,nsid=1 -device nvme-ns,drive=files,nsid=2 \
        -kernel "$MACHINE/root/vmlinuz" -append "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet loglevel=1 \
            mitigations=off no_timer_check cryptomgr.notests ${KERNEL_OPTIONS:-}" </dev/null | tee console.log
    grep -q '^== status 0' console.log || fail "a step failed in the machine"
}

has_agent() {
    has_value agent.version 0
}

# expect_verdict VERDICT TOPIC WORDS
expect_verdict() {
    local report
    report=$(pmflamegraph doctor) || true
    grep -qE "^$1 +$2 .*$3" <<<"$report" || fail "doctor has no '$*': $report"
}
