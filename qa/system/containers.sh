# shellcheck shell=bash
# Names come from the very files that a process has mapped, wherever and whether they still are.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

expect_plugin_named() {
    expect_share out.folded "^shapes;_start;.*;main;plugins;plugin_run;$1" 90 100
    expect_files_lack impostor out.folded
    expect_files_lack deleted out.folded
}

test_deleted_and_replaced_files_keep_their_names() {
    need_root "to open deleted libraries"
    build_shapes
    build_plugin libwork.so original
    spawn_gated ./shapes plugins 300 ./libwork.so
    rm shapes libwork.so
    build_plugin libwork.so impostor
    record_gated pid="$TARGET"
    expect_plugin_named original
}

test_a_deleted_stripped_file_is_shown_under_its_plain_name() {
    build_shapes -s
    spawn_gated ./shapes split 200
    rm shapes
    record_gated pid="$TARGET"
    expect_share out.folded ';\[shapes\+0x[0-9a-f]+\]$' 80 100
    expect_whole
}

test_without_privilege_a_replaced_library_is_unnamed_rather_than_misnamed() {
    record_as_ordinary_user
    build_shapes
    build_plugin libwork.so original
    spawn_gated "${AS_USER[@]}" ./shapes plugins 300 ./libwork.so
    rm libwork.so
    build_plugin libwork.so impostor
    record_gated pid="$TARGET"
    expect_share out.folded '^shapes;\[truncated\];\[libwork.so\]$' 90 100
    expect_between "$(quality unnamed)" 200 400
}

test_a_program_overwritten_between_two_runs_gets_its_new_names() {
    build_shapes
    build_plugin one.so first
    build_plugin two.so second
    cp one.so libwork.so
    spawn_gated ./shapes fork 0 sh -c './shapes plugins 300 ./libwork.so; echo >ended; read -r _ <next
        cat two.so >libwork.so; ./shapes plugins 300 ./libwork.so'
    mkfifo ended next
    start_recording pid="$TARGET"
    open_gate
    read -r _ <ended
    echo >next
    await_recording
    expect_between "$(folded_count out.folded ';plugin_run;second')" 200 400
}

# The host has other files at the same paths.
make_image() {
    mkdir -p image/{usr,proc,tmp,"$PWD"}
    cp -P /lib /lib64 /bin image/
    build_shapes
    build_plugin "image/$PWD/libwork.so" contained
    mv shapes "image/$PWD/"
    build_plugin libwork.so impostor
    build_shapes -O0 -Dplugins=impostor
}

# in_container ROOT [BWRAP_OPTION...] -- COMMAND...
in_container() {
    local top=$1
    shift
    exec bwrap --bind "$top" / --ro-bind /usr /usr --proc /proc --unshare-pid --as-pid-1 \
        ${GATE:+--bind "$GATE" "$GATE"} --chdir "$PWD" --die-with-parent "$@"
}

test_files_come_from_the_containers_own_root() {
    need_root "for namespaces"
    make_image
    spawn_gated in_container image -- ./shapes plugins 300 ./libwork.so
    record_gated pid="$TARGET"
    expect_plugin_named contained
}

test_a_container_with_a_user_namespace_is_read_by_root_and_by_its_owner() {
    make_image
    spawn_gated in_container image --unshare-user --uid 1000 -- ./shapes plugins 300 ./libwork.so
    record_gated pid="$TARGET"
    expect_plugin_named contained

    record_as_ordinary_user
    rm out.*
    chmod -R a+rwX image
    spawn_gated "${AS_USER[@]}" bash -c "$(declare -f in_container); in_container \"\$@\"" - image \
        --unshare-user --uid 0 -- ./shapes plugins 300 ./libwork.so
    record_gated pid="$TARGET"
    expect_plugin_named contained
}

on_overlay() {
    mkdir -p upper merged
    # shellcheck disable=SC2016 # expanded in the new mount namespace
    exec unshare --mount bash -c "$(declare -f in_container)"'
        mount -t tmpfs none upper && mkdir upper/files upper/work &&
        mount -t overlay none -o lowerdir=image,upperdir=upper/files,workdir=upper/work merged &&
        in_container merged -- "$@"' - "$@"
}

test_files_on_overlayfs_are_found() {
    need_root "to mount overlayfs"
    make_image
    spawn_gated on_overlay ./shapes plugins 300 ./libwork.so
    record_gated pid="$TARGET"
    expect_plugin_named contained
}

test_brief_processes_on_overlayfs_are_named_after_they_have_gone() {
    need_root "to mount overlayfs"
    make_image
    spawn_gated on_overlay ./shapes fork 0 sh -c 'seq 40 | xargs -I N ./shapes plugins 5 ./libwork.so'
    record_gated pid="$TARGET"
    expect_between "$(folded_count out.folded ';main;plugins;plugin_run;contained')" 100 300
    expect_share out.folded ';\[libwork.so\]|impostor' 0 0
}

test_a_chrooted_process_is_named() {
    need_root "for chroot"
    mkdir jail
    build_shapes -static 2>/dev/null
    mv shapes jail/
    spawn chroot jail /shapes split 60000
    wait_until grep -q shapes "/proc/$SPAWNED/comm"
    record pid="$SPAWNED" seconds=0.5
    expect_share out.folded ';main;split;' 90 100
}

test_the_collector_runs_in_a_container_of_its_own() {
    need_root "for namespaces"
    build_shapes
    build_plugin libwork.so on_the_host
    mkdir results
    cp "$BUILT/bin/pmflamegraph" "$BUILT"/bin/flamegraph-{helper,monitor} results/
    spawn ./shapes plugins 60000 ./libwork.so
    wait_until grep -q libwork "/proc/$SPAWNED/maps"
    # It shares the host's PID namespace, and cannot see the target's files.
    RECORDER=(bwrap --ro-bind /usr /usr --ro-bind /etc /etc --ro-bind /sys /sys --bind /proc /proc
        --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev --bind results /work --chdir /work
        --dir "${QA_SANITIZER_REPORT%/*}" --bind "$QA_SANITIZER_REPORT" "$QA_SANITIZER_REPORT"
        --cap-add ALL ./pmflamegraph)
    record pid="$SPAWNED" seconds=0.5
    mv results/out.* .
    expect_plugin_named on_the_host
}

test_the_collector_runs_as_root_of_a_user_namespace() {
    record_as_ordinary_user unshare --map-root-user --pid --fork --mount-proc
    build_shapes
    record -- ./shapes split 300
    expect_share out.folded ';main;split;' 90 100
}
