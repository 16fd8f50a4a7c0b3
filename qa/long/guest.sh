# shellcheck shell=bash
# What needs a machine of its own: sampling the whole host, cgroup v1's perf_event hierarchy,
# and the faults that come from its settings: a kernel that throttles, and a stepped clock.
# It runs in an emulated guest, on Debian's own kernel.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

# Prints the path of a kernel, which is kept for later runs but not installed.
guest_kernel() {
    local kept=${XDG_CACHE_HOME:-$HOME/.cache}/pmdaflamegraph/vmlinuz package
    if [[ ! -s $kept ]]; then
        package=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2 }')
        apt-get download -qq "$package" 2>download.log || fail "no kernel: $(cat download.log)"
        dpkg --fsys-tarfile linux-image-*.deb | tar -x --wildcards './boot/vmlinuz-*'
        install -D boot/vmlinuz-* "$kept"
    fi
    echo "$kept"
}

# run_in_guest: runs the script on standard input as the guest's init. What it writes to
# /dev/ttyS1 is a tar file, which is unpacked here.
run_in_guest() {
    local programs=("$BUILT/bin/pmflamegraph" "$BUILT"/bin/flamegraph-{helper,monitor} shapes)
    mkdir -p guest/{bin,dev,proc,sys,etc,out,run}
    cp "${programs[@]}" /bin/busybox guest/bin/
    ldd "${programs[@]}" | grep -o '/[^ :]*\.so[^ ]*' | sort -u | xargs cp -L --parents -t guest
    cp /etc/pcp.conf guest/etc/
    echo 'nobody:x:65534:65534::/:/bin/false' >guest/etc/passwd
    {
        echo '#!/bin/busybox sh'
        echo '/bin/busybox --install -s /bin; export PATH=/bin ASAN_OPTIONS=detect_leaks=0; cd /out'
        echo 'mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev'
        cat
        echo 'exec 3<>/dev/ttyS1; stty raw <&3; tar -cz . >&3; stty sane <&3; poweroff -f'
    } >guest/init
    chmod +x guest/init
    (cd guest && find . | cpio --quiet -o -H newc) >initramfs
    qemu-system-x86_64 -accel tcg -smp 2 -m 512 -nodefaults -display none -no-reboot \
        -serial file:console.log -serial file:results.tar.gz -kernel "$(guest_kernel)" \
        -initrd initramfs -append 'console=ttyS0 quiet panic=-1 mitigations=off no_timer_check cryptomgr.notests'
    tar -xf results.tar.gz || fail "the guest gave no results: $(cat console.log)"
}

test_the_whole_host_and_a_v1_cgroup_are_profiled() {
    build_shapes
    run_in_guest <<'END'
mount -t tmpfs none /sys/fs/cgroup
v1=/sys/fs/cgroup/perf_event
mkdir $v1 && mount -t cgroup -o perf_event none $v1
container=$v1/docker/0123456789ab$(printf %052d 0)
mkdir -p $container
shapes split 600000 &
sh -c "echo \$\$ >$container/cgroup.procs; exec shapes large-frames 600000" &
until grep -q shapes /proc/$!/comm; do sleep 0.1; done
pmflamegraph record --local scope=host seconds=4 -o host.folded
pmflamegraph record --local container=0123 seconds=1 -o container.folded
pmflamegraph record --local pid=$! attach=host seconds=1 -o one.folded
pmflamegraph record --local cgroup=/docker --dry-run >plan
END
    # Of the two workloads: on a busy machine, the collector is much of what the guest runs.
    expect_share host.folded '^\[host\];shapes;_start;.*;main;split;' 15 85 ';shapes;'
    expect_share host.folded '^\[container 0123456789ab\];shapes;_start;.*;large_inner;' 15 85 ';shapes;'
    expect_share host.folded swapper 0 0
    expect_share container.folded '^shapes;_start;.*;large_inner;' 90 100
    expect_share one.folded '^shapes;_start;.*;large_inner;' 90 100
    expect_share one.folded ';split;' 0 0
    expect_contains "$(cat plan)" "one for each CPU, on /sys/fs/cgroup/perf_event/docker"
}

test_a_throttling_kernel_and_a_stepped_clock_are_survived_and_named() {
    build_shapes
    run_in_guest <<'END'
shapes split 600000 &
target=$!
until grep -q shapes /proc/$target/comm; do sleep 0.1; done
step() {
    pmflamegraph record --local pid=$target seconds=0 -o $1.json -o $1.svg 2>$1.log &
    until [ -s $1.log ]; do sleep 0.1; done
    date -s "@$(($(date +%s) + $2))"
    sleep 2.5
    kill $!
    wait $!
    echo $? >$1.status
}
step forward 86400
step back -86400
echo 1 >/proc/sys/kernel/perf_event_max_sample_rate
pmflamegraph record --local pid=$target seconds=1 hz=999 -o throttled.json -o throttled.svg
echo $? >throttled.status
grep State /proc/$target/status >state
ps | grep -c '[f]lamegraph' >left
END
    expect_equal "$(cat ./*.status | xargs) $(<left) $(find . -maxdepth 1 -name '.?*')" "0 0 0 0 "
    expect_contains "$(<state)" running
    for fault in "forward:stepped by +86" "back:stepped by -86" "throttled:The kernel withheld about"; do
        name=${fault%%:*}
        xmllint --noout "$name.svg"
        expect_contains "$(jq -r '.notes[]' "$name.json")" "${fault#*:}"
        jq -e '.quality.samples > 0 and .end >= .start' "$name.json"
        echo "$name" >>"$QA_FAULTS"
    done
    jq -e '.quality.lost > 0' throttled.json
}

test_cpus_that_come_and_go_are_sampled_while_they_are_there() {
    build_shapes
    run_in_guest <<'END'
online=/sys/devices/system/cpu/cpu1/online
echo 0 >$online
shapes split 600000 &
target=$!
until grep -q shapes /proc/$target/comm; do sleep 0.1; done
for attach in task host; do
    kill -STOP $target
    pmflamegraph record --local pid=$target attach=$attach seconds=0 -o $attach.folded 2>$attach.log &
    until [ -s $attach.log ]; do sleep 0.1; done
    echo 1 >$online
    taskset -p 2 $target
    sleep 1
    kill -CONT $target
    sleep 2
    kill -STOP $target
    echo 0 >$online
    sleep 1
    kill $!
    wait $!
    echo $? >$attach.status
done
END
    expect_equal "$(cat ./*.status | xargs)" "0 0"
    for attach in task host; do
        expect_between "$(folded_count "$attach.folded" ';main;split;')" 50 400 "the count with attach=$attach"
    done
}
