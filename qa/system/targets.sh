# shellcheck shell=bash
# Which processes and threads a request covers, as they come and go.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

test_a_target_that_exits_early_gives_a_finished_profile() {
    build_shapes
    spawn_gated ./shapes split 300
    start_recording pid="$TARGET"
    open_gate
    await_recording
    expect_samples ';split;' 300
    expect_contains "$(notes)" "The target ended after"
}

test_an_idle_target_gives_an_empty_profile_that_says_why() {
    build_shapes
    spawn_gated ./shapes split 100
    wait_until grep -q pipe "/proc/$TARGET/wchan"
    record pid="$TARGET" seconds=0.2
    expect_equal "$(quality samples)" 0
    expect_contains "$(notes)" "idle"
    expect_contains "$(notes)" "kind=offcpu"
}

test_stacks_keeps_one_mode_and_only_its_frames() {
    need_root "for kernel frames"
    build_shapes
    record -- ./shapes kernel 600
    expect_share out.folded ';main;in_kernel;.*read.*;(vfs_read|ksys_read)_\[k\]' 25 70
    record stacks=user -- ./shapes kernel 600
    expect_share out.folded '_\[k\]' 0 0
    expect_samples ';in_kernel;burn' 300
    record stacks=kernel -- ./shapes kernel 600
    expect_share out.folded '^shapes(;[^;]*_\[k\])+$' 100 100
    expect_samples . 300
}

test_threads_that_start_later_or_live_briefly_appear_in_proportion() {
    build_shapes
    spawn_gated ./shapes threads 400 late:400 brief:80
    record_gated pid="$TARGET" threads=yes
    expect_samples "^shapes;shapes \(tid $TARGET\);" 400
    expect_samples '^shapes;late \(tid [0-9]+\);.*;named_thread;burn' 400
    expect_samples '^shapes;brief \(tid [0-9]+\);.*;named_thread;burn' 80
}

test_a_renamed_thread_has_each_name_for_its_time() {
    build_shapes
    record threads=yes -- ./shapes renamed 400
    expect_share out.folded '^shapes;before ' 100 100 ';first_part'
    expect_share out.folded '^shapes;after ' 100 100 ';second_part'
}

test_tid_samples_that_thread_alone() {
    build_shapes
    spawn_gated ./shapes crowd 200 3 1
    tid=$(find "/proc/$TARGET/task" -mindepth 1 -maxdepth 1 ! -name "$TARGET" -printf '%f\n' | tail -n 1)
    record_gated tid="$tid" threads=yes
    expect_share out.folded "\(tid $tid\)" 100 100
    expect_samples ';crowd_member;burn' 200
}

test_a_list_of_pids_covers_each_and_no_other() {
    build_shapes
    for name in one two other; do cp shapes "$name"; done
    spawn_gated ./other split 200
    spawn_gated ./one split 200
    one=$TARGET
    spawn_gated ./two split 200
    start_recording pid="$one,$TARGET"
    open_gate
    await_recording
    expect_samples '^one;' 200
    expect_samples '^two;' 200
    expect_share out.folded '^other;' 0 0
}

test_a_process_whose_first_thread_has_exited_is_named() {
    build_shapes
    spawn_gated ./shapes leaderless 300
    wait_until grep -q zombie "/proc/$TARGET/status"
    record_gated pid="$TARGET"
    expect_samples ';survivor;burn' 300
}

test_forks_and_execs_are_followed() {
    build_shapes -no-pie
    mv shapes successor
    build_shapes -no-pie -O1
    spawn_gated ./shapes fork 200 ./successor large-frames 200
    record_gated pid="$TARGET"
    expect_samples '^shapes;_start;.*;main;forks;first_part;burn' 200
    expect_samples '^successor;_start;.*;main;large_outer;large_middle;large_inner;burn' 200
}

test_libraries_that_take_turns_at_one_address_keep_their_own_names() {
    build_shapes
    build_plugin libone.so one
    build_plugin libtwo.so two
    record -- ./shapes plugins 200 ./libone.so ./libtwo.so
    expect_samples ';plugins;plugin_run;one' 200
    expect_samples ';plugins;plugin_run;two' 200
}

test_processes_of_20_ms_are_named() {
    build_shapes
    record -- sh -c 'seq 30 | xargs -P 2 -I N ./shapes large-frames 20'
    expect_share out.folded ';main;large_outer;large_middle;large_inner;burn' 100 100 ';burn'
    expect_samples ';burn' 600
}

test_a_parallel_c_build_is_whole_and_named() {
    need_root "for real-time holders"
    for i in {1..24}; do echo "int f$i(int x) { return x * $i + f$i(x / 2); }" >"unit$i.c"; done
    CCACHE_DISABLE=1 record -- make -s -j 2 CFLAGS=-O2 unit{1..24}.o
    expect_share out.folded '^cc1;_start;.*;main;toplev::main' 15 100
    expect_between "$(folded_count out.folded '^as;')" 1 1e9
    expect_share out.folded '\[unknown\]|;\[(cc1|libc.so.6|ld-linux-x86-64.so.2)\]' 0 1
    expect_whole 95
}

test_2000_threads_are_all_covered() {
    build_shapes
    spawn_gated ./shapes crowd 20 2000 50
    record_gated pid="$TARGET" threads=yes attach=task
    expect_equal "$(grep ';crowd_member;burn' out.folded | cut -d ';' -f 2 | sort -u | wc -l)" 40
    expect_samples ';crowd_member;burn' 800
}

# In a PID namespace, so that the search by name sees only this test's processes.
test_comm_follows_a_worker_that_is_started_anew() {
    need_root "for a PID namespace"
    [[ $$ == 1 ]] || exec unshare --pid --fork --kill-child --mount-proc \
        "$ROOT/qa/run" --bare "${BASH_SOURCE[0]}" "${FUNCNAME[0]}"
    build_shapes
    cp shapes a-worker-with-a-long-name
    spawn ./shapes split 60000
    spawn_gated ./a-worker-with-a-long-name split 200
    first=$SPAWNED
    start_recording comm=a-worker-with-a-long-name
    open_gate
    wait "$first"
    ./a-worker-with-a-long-name large-frames 1500
    stop_recording
    expect_samples ';split;' 200
    expect_between "$(folded_count out.folded ';large_inner;')" 300 2000
    expect_share out.folded '^a-worker-with-a;' 100 100
    expect_failure 1 "none is named absent" pmflamegraph record --local comm=absent
}

test_a_cgroup_covers_those_below_it_and_nothing_outside() {
    own_cgroup
    build_shapes
    for name in inside below outside; do cp shapes "$name"; done
    for attach in auto task; do
        spawn_gated ./outside split 200
        spawn_gated in_cgroup "$CGROUP/a/sub" ./below split 200
        below=$SPAWNED
        spawn_gated in_cgroup "$CGROUP/a" ./inside split 200
        inside=$SPAWNED
        start_recording cgroup="$CGROUP_PATH/a" attach="$attach"
        open_gate
        wait "$below" "$inside"
        stop_recording
        expect_samples '^inside;_start;.*;split;' 200
        expect_samples '^below;_start;.*;split;' 200
        expect_share out.folded '^outside;' 0 0
    done
}

test_events_for_each_cpu_drop_the_neighbours_of_a_pid() {
    own_cgroup
    build_shapes
    cp shapes neighbour
    spawn in_cgroup "$CGROUP" ./neighbour split 60000
    spawn_gated in_cgroup "$CGROUP" ./shapes fork 200 ./shapes large-frames 200
    expect_contains "$(pmflamegraph record --local --dry-run pid="$TARGET" attach=cpu)" "on $CGROUP"
    record_gated pid="$TARGET" attach=cpu
    expect_share out.folded '^neighbour;' 0 0
    expect_samples ';forks;first_part;' 200
    expect_samples ';large_inner;' 200
}

test_a_process_that_switches_often_gets_events_for_each_cpu_if_alone_in_its_cgroup() {
    own_cgroup
    plan_of() { pmflamegraph record --local --dry-run "$@"; }
    cc -O2 -pthread -o steady "$ROOT/qa/workloads/steady.c"
    spawn in_cgroup "$CGROUP/calm" ./steady alone
    calm=$SPAWNED
    spawn in_cgroup "$CGROUP/restless" ./steady together
    restless=$SPAWNED
    wait_until has_run_ms "$calm" 100
    wait_until has_run_ms "$restless" 100
    expect_contains "$(plan_of pid="$restless")" "for each CPU, on $CGROUP/restless"
    expect_contains "$(plan_of pid="$restless" attach=task)" "for each of 2 threads"
    expect_contains "$(plan_of pid="$restless" attach=host)" "for each CPU, on the whole host"
    expect_failure 2 "attach=host does not go with a whole cgroup" plan_of cgroup="$CGROUP" attach=host
    expect_contains "$(plan_of pid="$calm")" "for each of 1 threads"
    echo "$calm" >"$CGROUP/restless/cgroup.procs"
    expect_contains "$(plan_of pid="$restless")" "for each of 2 threads"
}

test_a_unit_is_found_by_its_name_and_narrowed_by_comm() {
    own_cgroup
    build_shapes
    cp shapes sidecar
    unit=test-$SRANDOM
    spawn in_cgroup "$CGROUP/system.slice/$unit.service" ./sidecar split 60000
    spawn_gated in_cgroup "$CGROUP/system.slice/$unit.service" ./shapes split 300
    record_gated unit="$unit" comm=shapes
    expect_samples '^shapes;_start;.*;split;' 300
    expect_share out.folded '^sidecar;' 0 0
    expect_failure 1 "no such unit is running: absent-$unit.service" \
        pmflamegraph record --local unit="absent-$unit"
}

new_container_id() {
    sha256sum <<<"$SRANDOM$SRANDOM" | cut -c 1-64
}

test_containers_are_found_by_the_cgroups_of_every_runtime() {
    own_cgroup
    for pattern in docker/ID system.slice/docker-ID.scope kubepods/burstable/pod1/ID \
        kubepods.slice/cri-containerd-ID.scope kubepods-pod1.slice:cri-containerd:ID \
        kubepods.slice/crio-ID.scope machine.slice/libpod-ID.scope; do
        id=$(new_container_id)
        mkdir -p "$CGROUP/${pattern/ID/$id}" "$CGROUP/crio-conmon-$id.scope"
        plan=$(pmflamegraph record --local --dry-run container="${id:0:12}")
        expect_contains "$plan" "on $CGROUP/${pattern/ID/$id}"
    done
    mkdir "$CGROUP/docker/${id:0:20}$(new_container_id | cut -c 1-44)"
    expect_failure 2 "fits both" pmflamegraph record --local --dry-run container="${id:0:12}"
    expect_failure 1 "no such container" pmflamegraph record --local container="$(new_container_id)"
}

test_containers_of_docker_and_podman_are_found_by_name() {
    own_cgroup
    db=$(new_container_id) web=$(new_container_id)
    mkdir -p "$CGROUP"/{docker-"$db",libpod-"$web"}.scope "state/docker/containers/$db" \
        state/containers/storage/overlay-containers
    echo "{\"ID\":\"$db\",\"Name\":\"/db\"}" >"state/docker/containers/$db/config.v2.json"
    echo "[{\"id\":\"$web\",\"names\":[\"web\"]}]" \
        >state/containers/storage/overlay-containers/containers.json
    plans=$(unshare --mount sh -c 'mount --bind state /var/lib &&
        pmflamegraph record --local --dry-run container=db &&
        pmflamegraph record --local --dry-run --container web')
    expect_contains "$plans" "on $CGROUP/docker-$db.scope"
    expect_contains "$plans" "on $CGROUP/libpod-$web.scope"
}

test_a_name_is_not_taken_for_the_start_of_an_id() {
    own_cgroup
    id=db$(new_container_id | cut -c 3-) web=$(new_container_id)
    mkdir -p "$CGROUP"/{docker-"$id",libpod-"$web"}.scope state/containers/storage/{overlay,vfs}-containers
    expect_failure 1 "no such container is running: db;" pmflamegraph record --local --dry-run container=db
    expect_contains "$(pmflamegraph record --local --dry-run container="${id:0:8}")" "docker-$id.scope"

    # A container of that name is left over from when Podman had another storage driver.
    echo "[{\"id\":\"$(new_container_id)\",\"names\":[\"web\"]}]" \
        >state/containers/storage/overlay-containers/containers.json
    echo "[{\"id\":\"$web\",\"names\":[\"web\"]}]" >state/containers/storage/vfs-containers/containers.json
    plan=$(unshare --mount sh -c 'mount --bind state /var/lib &&
        pmflamegraph record --local --dry-run container=web')
    expect_contains "$plan" "on $CGROUP/libpod-$web.scope"
}

# Moves the gated $TARGET to that cgroup, with no exec, between two equal parts of its work.
move_halfway() {
    open_gate
    wait_until has_run_ms "$TARGET" 300
    kill -STOP "$TARGET"
    wait_until is_stopped "$TARGET"
    BEFORE_MS=$(cpu_ms "$TARGET")
    # Long enough for the collector to drain what came before, and to read the cgroup anew after.
    sleep 0.3
    echo "$TARGET" >"$1/cgroup.procs"
    sleep 1
    kill -CONT "$TARGET"
    wait_until has_run_ms "$TARGET" $((BEFORE_MS + 300))
    kill -STOP "$TARGET"
    stop_recording
    AFTER_MS=$(($(cpu_ms "$TARGET") - BEFORE_MS))
}

test_a_process_that_moves_into_a_nested_container_is_shown_in_each() {
    own_cgroup
    build_shapes
    outer=$(new_container_id) inner=$(new_container_id)
    mkdir -p "$CGROUP/docker-$outer.scope/docker/$inner"
    spawn_gated in_cgroup "$CGROUP/docker-$outer.scope/init" ./shapes split 600000
    start_recording scope=host cgroup="$CGROUP_PATH"
    move_halfway "$CGROUP/docker-$outer.scope/docker/$inner"
    expect_samples "^\[container ${outer:0:12}\];shapes;_start;" "$BEFORE_MS"
    expect_samples "^\[container ${inner:0:12}\];shapes;_start;" "$AFTER_MS"
}

test_a_process_that_leaves_the_cgroup_is_no_longer_sampled() {
    own_cgroup
    build_shapes
    mkdir "$CGROUP/elsewhere"
    spawn_gated in_cgroup "$CGROUP/target" ./shapes split 600000
    start_recording cgroup="$CGROUP_PATH/target" attach=task
    move_halfway "$CGROUP/elsewhere"
    expect_samples . "$BEFORE_MS"
}

test_pcps_own_container_option_reaches_the_collector_through_pmcd() {
    own_cgroup
    build_shapes
    id=$(new_container_id)
    spawn in_cgroup "$CGROUP/docker-$id.scope" unshare --pid --fork ./shapes split 60000
    wait_until pgrep -P "$SPAWNED" shapes
    # shellcheck disable=SC2016 # expanded in the sandbox
    ID=${id:0:12} "$ROOT/qa/sandbox" bash -ec '
        pmstore -h "local:?container=$ID" flamegraph.control.start "pid=1 seconds=0.5 hz=999"
        until pminfo -f flamegraph.job.state | grep -E "done|failed"; do sleep 0.1; done
        cat "$FLAMEGRAPH_STORE"/*.folded >out.folded'
    expect_share out.folded '^shapes;_start;.*;split;' 90 100
}

test_with_a_container_the_pid_is_its_own() {
    own_cgroup
    build_shapes
    id=$(new_container_id)
    spawn_gated in_cgroup "$CGROUP/docker-$id.scope" unshare --pid --fork ./shapes split 300
    expect_failure 1 "no such process in the container: 77" \
        pmflamegraph record --local container="$id" pid=77
    record_gated --container "${id:0:12}" pid=1
    expect_samples '^shapes;_start;.*;split;' 300
    expect_equal "$(jq -r .target out.json)" "shapes (pid $TARGET) in container ${id:0:12}"
}

test_host_scope_groups_by_container() {
    own_cgroup
    build_shapes
    id=$(new_container_id)
    spawn_gated in_cgroup "$CGROUP/system.slice/plain.service" ./shapes split 200
    plain=$SPAWNED
    spawn_gated in_cgroup "$CGROUP/system.slice/docker-$id.scope" ./shapes large-frames 200
    contained=$SPAWNED
    start_recording scope=host cgroup="$CGROUP_PATH"
    open_gate
    wait "$plain" "$contained"
    stop_recording
    expect_samples '^\[host\];shapes;_start;.*;split;' 200
    expect_samples "^\[container ${id:0:12}\];shapes;_start;.*;large_inner;" 200
}

test_a_dry_run_shows_what_would_be_opened() {
    build_shapes
    spawn_gated ./shapes crowd 1 3 1
    plan=$(pmflamegraph record --local --dry-run pid="$TARGET")
    expect_contains "$plan" "process: $TARGET shapes, 4 threads"
    expect_contains "$plan" "events: $((4 * $(getconf _NPROCESSORS_ONLN))),"
    expect_contains "$plan" "file: $PWD/shapes"
    expect_contains "$plan" "locked memory"
}

test_a_reused_pid_is_not_profiled() {
    need_root "for a PID namespace"
    [[ $$ == 1 ]] || exec unshare --pid --fork --kill-child --mount-proc \
        "$ROOT/qa/run" --bare "${BASH_SOURCE[0]}" "${FUNCNAME[0]}"
    build_shapes
    cp shapes usurper
    spawn sleep 600
    keeper=$SPAWNED
    spawn sleep 600
    pid=$SPAWNED
    started=$(cut -d ' ' -f 22 "/proc/$pid/stat")
    start_recording pid="$pid,$keeper"
    kill "$pid"
    wait "$pid" || true
    # Start times are in hundredths of a second.
    sleep 0.02
    echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
    spawn ./usurper split 1000
    expect_equal "$SPAWNED" "$pid" "the usurper's pid"

    # A job that waited in the queue meanwhile, and one that was already running.
    flamegraph-monitor collect request="pid=$pid seconds=1" expect="$pid:$started" >messages || true
    expect_contains "$(strings messages)" "exited before sampling began"
    wait "$pid"
    stop_recording
    expect_files_lack usurper out.folded
}

test_a_setuid_program_ends_the_job_with_a_reason() {
    record_as_ordinary_user
    cp "$(command -v sleep)" privileged
    chmod u+s privileged
    mkfifo -m 666 gate
    spawn "${AS_USER[@]}" sh -c 'read -r _ <gate; exec ./privileged 60'
    target=$SPAWNED
    exec 3>gate
    start_recording pid="$target"
    echo >&3
    await_recording
    expect_contains "$(notes)" "privileged was not followed"
}
