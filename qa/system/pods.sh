# shellcheck shell=bash
# Pods and containers by name, on cgroups and links laid out as a kubelet does it. qa/fleet/ has the
# real one.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

# Each test has a /var/log of its own. They take turns, as a job on a namespace would find the pods of
# the others.
wrap_test() {
    need_root "to mount /var/log"
    flock --close "${BASH_SOURCE[0]}" unshare --mount sh -ec 'mount -t tmpfs -o mode=755 none /var/log; mkdir /var/log/containers; exec "$@"' - "$@"
}

new_id() {
    od -An -N32 -tx1 /dev/urandom | tr -d ' \n'
}

declare -A UIDS
LAYOUT=kubepods/burstable/podUID/ID

# link_log NAMESPACE/POD NAME: for the container $ID.
link_log() {
    local link=${1#*/}_${1%/*}_$2-$ID
    ln -s "/var/log/pods/${1/\//_}_${UIDS[$1]}/$2/0.log" "${LOGS:-/var/log/containers}/${link:0:251}.log"
}

# place_container NAMESPACE/POD: sets $ID, and $PLACE to its cgroup.
place_container() {
    [[ -v CGROUP ]] || { own_cgroup && build_shapes; }
    local uid=${UIDS[$1]:-$(</proc/sys/kernel/random/uuid)}
    UIDS[$1]=$uid ID=$(new_id)
    [[ $LAYOUT != *.slice* ]] || uid=${uid//-/_}
    PLACE=${LAYOUT//UID/$uid}
    PLACE=$CGROUP/${PLACE//ID/$ID}
}

# start_container NAMESPACE/POD NAME [SHAPE MILLISECONDS]: without a shape, it sleeps.
start_container() {
    place_container "$1"
    if (($# > 2)); then
        spawn_gated in_cgroup "$PLACE" ./shapes "${@:3}"
        WORKERS+=("$SPAWNED")
    else
        spawn in_cgroup "$PLACE" sleep 600
        wait_until grep -qs . "$PLACE/cgroup.procs"
    fi
    link_log "$1" "$2"
}
WORKERS=()

record_workers() {
    start_recording -o out.pb.gz "$@"
    open_gate
    wait "${WORKERS[@]}"
    stop_recording
}

planned_pids() {
    pmflamegraph record --local --dry-run "$@" | awk '$1 == "process:" { print $2 }' | sort -n | xargs
}

test_pods_are_found_under_each_runtime_and_cgroup_driver() {
    local slice=kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podUID.slice number=0 app side
    for LAYOUT in kubepods/podUID/ID kubepods/besteffort/podUID/crio-ID \
        $slice/{cri-containerd,docker}-ID.scope $slice/crio-ID.scope/container \
        system.slice/containerd.service/kubepods-podUID.slice:cri-containerd:ID \
        "docker/$(new_id)/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-podUID.slice/cri-containerd-ID.scope"; do
        start_container "shop/other-$((++number))" app
        start_container "shop/web-$number" app && app=$SPAWNED
        start_container "shop/web-$number" proxy && side=$SPAWNED
        expect_equal "$(planned_pids pod="web-$number")" "$(printf '%s\n' "$app" "$side" | sort -n | xargs)" "$LAYOUT"
        expect_equal "$(planned_pids pod="shop/web-$number" container=proxy)" "$side" "$LAYOUT"
    done
    expect_equal "$(planned_pids namespace=shop container=app | wc -w)" $((2 * number))
}

test_a_name_that_fits_several_or_none_is_answered_with_the_choices() {
    local plan=(pmflamegraph record --local --dry-run)
    start_container shop/web-5d9c-x1 app
    start_container test/web-5d9c-x1 app
    start_container test/db-0 postgres
    expect_equal "$(planned_pids container=postgres)" "$SPAWNED"
    expect_equal "$(planned_pids pod=db-0 container="${ID:0:12}")" "$SPAWNED"
    expect_failure 2 "pod=test/web-5d9c-x1" "${plan[@]}" pod=web-5d9c-x1
    expect_failure 2 "pod=shop/web-5d9c-x1 container=app" "${plan[@]}" container=app
    expect_failure 1 "pod=shop/web-5d9c-x1" "${plan[@]}" pod=web
    expect_failure 1 "it has pod=test/db-0 container=postgres" "${plan[@]}" pod=db-0 container=pg
    expect_failure 1 "namespace=shop" "${plan[@]}" namespace=shpo
    expect_failure 2 "give pod= and container=" "${plan[@]}" pod=db-0 pid=1
    expect_failure 2 "give a container as container=" "${plan[@]}" pod=test/db-0/postgres
    expect_failure 2 "different targets" "${plan[@]}" namespace=test unit=kubelet
    rm -r /var/log/containers
    expect_failure 1 "in a container mount that directory" "${plan[@]}" pod=db-0
}

test_a_namespace_has_its_later_pods_and_no_others() {
    start_container shop/web app split 200
    start_container test/web app large-frames 100
    start_recording namespace=shop
    LAYOUT=kubepods/podUID/ID start_container shop/later app split 100
    open_gate
    wait "${WORKERS[@]}"
    stop_recording
    expect_samples '^\[pod web\];\[container app\];shapes;_start;.*;split;' 200
    expect_samples '^\[pod later\];\[container app\];shapes;_start;.*;split;' 100
    expect_files_lack large_inner out.folded
}

test_a_namespaces_waits_are_its_own() {
    start_container shop/web app
    start_container test/db postgres
    record namespace=shop kind=wall seconds=0.5
    expect_share out.folded '^\[pod web\];\[container app\];sleep;' 100 100
}

test_samples_of_a_pod_without_a_name_are_counted() {
    start_container shop/web app
    place_container shop/new
    spawn_gated in_cgroup "$PLACE" ./shapes split 600000
    start_recording namespace=shop
    open_gate
    wait_until has_run_ms "$TARGET" 200
    kill -STOP "$TARGET"
    # Longer than the collector takes to drain its rings, and to look for the name again.
    sleep 1
    link_log shop/new app
    before=$(cpu_ms "$TARGET")
    kill -CONT "$TARGET"
    wait_until has_run_ms "$TARGET" $((before + 200))
    kill -STOP "$TARGET"
    stop_recording
    expect_samples '^\[pod new\];\[container app\];shapes;' $(($(cpu_ms "$TARGET") - before))
    expect_between "$(notes | sed -n 's/ samples are left out because their pod.*//p')" \
        $((before * 7 / 10)) $((before * 13 / 10))
}

test_the_host_is_grouped_and_labelled_by_names() {
    local long
    long=$(printf 'p%.0s' {1..250})
    start_container shop/web app split 100
    local id=$ID
    start_container shop/web app2 split 100
    start_container "test/$long" app split 100
    for path in lxc.payload.mail/system.slice/postfix.service 'machine.slice/machine-my\x2dbox.scope/payload'; do
        spawn_gated in_cgroup "$CGROUP/$path" ./shapes split 100
        WORKERS+=("$SPAWNED")
    done
    expect_equal "$(planned_pids container=my-box)" "$SPAWNED"
    record_workers scope=host cgroup="$CGROUP_PATH"
    for start in 'namespace shop\];\[pod web\];\[container app' 'container mail' 'container my-box' \
        "namespace test\\];\\[pod $long\\];\\[container [0-9a-f]+"; do
        expect_samples "^\\[$start\\];shapes;" 100
    done
    for choice in container=app container="$id" container="${id:0:6}" namespace=test pod=shop/web:200; do
        pmflamegraph fold --where "${choice%:*}" out.pb.gz >out.folded
        expect_samples . "$([[ $choice == *:* ]] && echo "${choice#*:}" || echo 100)"
    done
}

test_a_node_in_a_container_names_its_own_pods() {
    local node
    node=docker-$(new_id).scope
    LAYOUT=$node/kubelet/kubepods/podUID/ID
    place_container shop/inner
    mkdir -p "$PLACE" logs/containers
    LOGS=logs/containers link_log shop/inner app
    # shellcheck disable=SC2016 # expanded by the node's shell
    spawn_gated in_cgroup "$CGROUP/$node/init.scope" unshare --mount sh -c 'mount --bind logs /var/log
        sh -c "echo \$\$ >$0/cgroup.procs; exec ./shapes split 200"; true' "$PLACE"
    WORKERS=("$SPAWNED")
    record_workers pod=inner
    expect_samples '^\[container app\];shapes;_start;' 200
}

test_a_virtual_machine_in_a_container_gets_a_note() {
    own_cgroup
    build_shapes
    cp shapes qemu-system-x86_64
    spawn_gated in_cgroup "$CGROUP/kata_$(new_id)" ./qemu-system-x86_64 split 50
    record_gated pid="$TARGET"
    expect_contains "$(notes)" "as Kata does"
}

test_a_pod_that_has_gone_keeps_its_names_in_the_agents_records() {
    start_container shop/web app split 600000
    open_gate
    # shellcheck disable=SC2016 # expanded in the sandbox
    TARGET=$TARGET "$ROOT/qa/sandbox" bash -ec '
        pminfo -f flamegraph.agent.containers >listed
        pmflamegraph record pod=shop/web seconds=0.5 hz=999 -o first.folded
        kill "$TARGET" && rm /var/log/containers/*
        pmflamegraph get latest --group-by namespace,pod,container --where container=app -o out.folded'
    expect_contains "$(<listed)" "\"${ID:0:12}=shop/web/app\""
    expect_share out.folded '^\[namespace shop\];\[pod web\];\[container app\];shapes;' 100 100
    expect_equal "$(folded_count out.folded)" "$(folded_count first.folded)"
}
