# shellcheck shell=bash
# Real container runtimes and a real kubelet, on cgroup v2.
# shellcheck source=qa/support/machine.sh
source "$ROOT/qa/support/machine.sh"

# A root with busybox alone, which its containers keep busy.
make_box() {
    mkdir -p "$1"/{usr/bin,etc,proc,sys,dev}
    cp "$MACHINE/root/bin/busybox" "$1/usr/bin/"
    ln -s usr/bin "$1/bin"
    touch "$1/etc/os-release"
}

is_busy() {
    pmflamegraph record --local "$@" seconds=1 hz=499 -o out.folded -o out.json 2>out.log && grep -q 'busybox;' out.folded
}

engines_name_their_containers() {
    local busy=(/bin/busybox sha256sum /dev/zero) slowly=(systemd-run --quiet -p CPUQuota=10%)
    dpkg --extract today.deb /opt
    PATH=/opt/usr/bin:$PATH
    cp /opt/usr/lib/pcp/pmdas/flamegraph/flamegraph-{helper,monitor} /opt/usr/bin/
    for name in lxc nspawn; do cp -a box "/srv/$name"; done
    podman run --detach --name web --cpus 0.1 --network none --rootfs "$PWD/box" "${busy[@]}"
    systemd-run --quiet systemd-nspawn --property CPUQuota=10% --console passive -D /srv/nspawn -M my-box "${busy[@]}"
    printf 'lxc.rootfs.path = /srv/lxc\nlxc.net.0.type = empty\nlxc.apparmor.profile = unconfined\nlxc.cgroup2.cpu.max = 10000\n' >lxc.conf
    lxc-start --name mail --rcfile lxc.conf -- "${busy[@]}"
    for name in web my-box mail; do wait_until is_busy container=$name; done
    is_busy scope=host
    for name in web my-box mail; do expect_share out.folded "^\\[container $name\\];busybox;" 5 50; done

    "${slowly[@]}" --unit sandbox runsc --network=none --ignore-cgroups 'do' "${busy[@]}"
    wait_until pgrep -f '^runsc-sandbox'
    pmflamegraph record --local unit=sandbox seconds=1 -o out.json
    expect_contains "$(jq -r '.notes[]' out.json)" "under gVisor"
}

test_podman_lxc_and_nspawn_containers_have_their_names_and_gvisor_a_note() {
    prepare_root
    cp "$DEB" files/today.deb
    make_box files/box
    boot_without_pcp engines_name_their_containers
}

boot_without_pcp() {
    KERNEL_OPTIONS="systemd.mask=pmcd.service systemd.mask=pmlogger.service" boot "$@"
}

# In the machine's root, but not booted: no container runs. The package takes the place of the
# Containerfile's first stage, which is `make deb`.
build_images() {
    local podman=(podman --root /images/store --storage-driver vfs --cgroup-manager cgroupfs --events-backend none)
    cd /images || exit
    tar -cC base . | "${podman[@]}" import - localhost/base
    tar -cC box . | "${podman[@]}" import --change 'CMD ["/bin/busybox", "sleep", "1000000"]' - localhost/box
    "${podman[@]}" build --isolation chroot --layers=false --build-arg BASE=localhost/base --build-context package=package \
        -t pmdaflamegraph -f source/packaging/kubernetes/Containerfile source
    rm -rf /var/lib/containerd
    echo 'disabled_plugins = ["cri"]' >containerd.toml
    containerd --config containerd.toml 2>containerd.log &
    wait_until ctr version
    for image in box pmdaflamegraph; do
        "${podman[@]}" save localhost/$image | ctr -n k8s.io images import -
    done
    kill $! && wait
}

prepare_images() {
    local images=$MACHINE/root/images made
    made=$(cat "$DEB" "$ROOT"/packaging/kubernetes/{Containerfile,add-agent,start-pmcd} | cksum)
    [[ $(cat "$MACHINE/root/images.sum" 2>/dev/null) != "$made" ]] || return 0
    # The build has no network, so its base has the packages already.
    provide base "$(dpkg-deb --field "$DEB" Depends), ca-certificates, libdebuginfod1, procps"
    rm -rf "$images"
    mkdir -p "$images"/{package,source}
    cp -al "$MACHINE/base" "$images/"
    rm "$images/base/etc/apt/sources.list"
    cp "$DEB" "$images/package/"
    cp -r "$ROOT/packaging" "$images/source/"
    make_box "$images/box"
    ln -s "$MACHINE/root" root
    inside build_images >images.log 2>&1 || fail "$(tail -n 30 images.log)"
    rm -r "$images"
    echo "$made" >"$MACHINE/root/images.sum"
}

# start_kubelet DRIVER: without an API server, it runs the pods in ./pods.
start_kubelet() {
    mkdir -p /etc/cni/net.d
    echo '{ "cniVersion": "0.4.0", "name": "pods", "plugins": [{ "type": "ptp",
        "ipam": { "type": "host-local", "subnet": "192.0.2.0/24" } }] }' >/etc/cni/net.d/10-pods.conflist
    cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/box:latest"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = $([[ $1 == systemd ]] && echo true || echo false)
END
    cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: $PWD/pods
cgroupDriver: $1
enableServer: false
makeIPTablesUtilChains: false
authentication: { webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
END
    systemctl start containerd
    systemd-run --quiet --unit kubelet "$PWD/kubelet" --config "$PWD/kubelet.yaml"
}

# add_pod NAMESPACE NAME CONTAINER...: each is NAME:PROGRAM.
add_pod() {
    local container
    {
        echo "{ apiVersion: v1, kind: Pod, metadata: { name: $2, namespace: $1 }, spec: { terminationGracePeriodSeconds: 0, containers: ["
        for container in "${@:3}"; do
            echo "{ name: ${container%%:*}, command: ${container#*:}, image: localhost/pmdaflamegraph, imagePullPolicy: Never,
                securityContext: { runAsUser: 1000 }, resources: { limits: { cpu: 100m } } },"
        done
        echo "] } }"
    } | sed '1i ---' >"pods/$2.yaml"
}

container_id() {
    local links=(/var/log/containers/"$1"-node1_*)
    [[ -L ${links[0]} ]] && basename "${links[0]##*-}" .log
}

in_agent() {
    ctr -n k8s.io task exec --exec-id "test$SRANDOM" "$(container_id flamegraph)" "$@" </dev/null
}

agent_is_ready() {
    in_agent pminfo -h unix: -f flamegraph.agent.archiving 2>/dev/null | grep -q 'value 1'
}

# agent_records REGEX KEY=VALUE...: leaves out.folded and out.json, and succeeds if a stack matches.
agent_records() {
    in_agent pmflamegraph record "${@:2}" seconds=2 hz=499 -o /var/lib/pcp/flamegraph/out.folded -o /var/lib/pcp/flamegraph/out.json &&
        mv /var/lib/pmdaflamegraph/out.* . && grep -qE "$1" out.folded
}

the_daemonset_profiles_pods() {
    local python='[python3, -c, "def serve():\n while True: sum(range(999))\nserve()"]' hash='[sha256sum, /dev/zero]'
    mkdir -p /etc/flamegraph
    printf '[access]\ndeny = cgroup:/system.slice/secret.service\n' >/etc/flamegraph/flamegraph.conf
    add_pod shop web "app:$python" "proxy:$hash"
    add_pod batch sums "job:$hash"
    start_kubelet "$1"
    wait_until container_id flamegraph
    wait_until agent_is_ready
    wait_until container_id web
    wait_until container_id sums
    wait_until pgrep -x python3

    wait_until agent_records '\[container app\];python3;.*serve \(' pod=shop/web-node1
    expect_share out.folded '^\[container proxy\];sha256sum;.*__libc_start_main' 20 80
    expect_equal "$(jq -r .host out.json)" node1
    expect_no_output jq -r '.notes[] | select(test("real-time|locked|CAP_"))' out.json
    agent_records . namespace=batch
    expect_share out.folded '^\[pod sums-node1\];\[container job\];sha256sum;' 95 100
    agent_records . pod=web-node1 container=app pid=1 kind=wall
    expect_share out.folded '^python3;' 100 100
    agent_records 'sha256sum;' container=job kind=vfs
    systemd-run --quiet --unit secret -p CPUQuota=10% md5sum /dev/zero
    systemd-run --quiet --unit public -p CPUQuota=10% dd if=/dev/zero of=/dev/null bs=1M
    agent_records '^\[host\];dd;.*__libc_start_main.*vfs_read_\[k\]' scope=host name=node
    systemctl stop secret public
    expect_files_lack md5sum out.folded
    expect_share out.folded '^\[namespace shop\];\[pod web-node1\];\[container app\];python3;' 3 50

    rm pods/{sums,web}.yaml
    wait_until eval '! pgrep -x sha256sum >/dev/null'
    rm -f /var/log/containers/sums-*
    wait_until eval 'in_agent pmflamegraph replay -a /var/lib/pcp/flamegraph/archives name=node pod=batch/sums-node1 >gone.folded'
    expect_share gone.folded '^\[namespace batch\];\[pod sums-node1\];' 100 100
}

# boot_node DRIVER. A pod from a file cannot have a ConfigMap.
boot_node() {
    prepare_root
    prepare_images
    cp "$("$ROOT/qa/conda-prefix" kubernetes-node=1.34)/bin/kubelet" files/
    mkdir files/pods
    sed -e '1,/^  template:/c apiVersion: v1\nkind: Pod' -e 's/^    //' -e 's/^metadata:/&\n  name: flamegraph/' \
        -e 's|configMap:.*|hostPath: { path: /etc/flamegraph }|' "$ROOT/packaging/kubernetes/daemonset.yaml" >files/pods/agent.yaml
    boot_without_pcp "the_daemonset_profiles_pods $1"
}

test_the_daemonset_works_with_systemds_cgroup_driver() {
    boot_node systemd
}

test_the_daemonset_works_with_the_cgroupfs_driver() {
    boot_node cgroupfs
}
