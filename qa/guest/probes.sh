# shellcheck shell=bash
# kind=vfs, vfs-latency and latency, and tracepoints as events.
# shellcheck source=qa/support/probes.sh
source "$ROOT/qa/support/probes.sh"

test_bytes_and_calls_are_exact_through_every_call_and_short_or_failed_ones() {
    build_calls
    record_calls transfer 10 kind=vfs
    expect_equal "$(folded_count out.folded ';main;.*write_all_ways;.*\[write\]$')" 15000
    expect_equal "$(folded_count out.folded ';main;.*read_all_ways;.*\[read\]$')" 10000
    expect_equal "$(folded_count out.folded ';main;.*copy_all_ways;.*\[copy\]$')" 700
    expect_equal "$(folded_count out.folded) $(jq -r .unit out.json)" "25700 bytes"
    expect_contains "$(notes)" "Read 10,000 bytes in 70 calls, of which 10 failed."
    expect_contains "$(notes)" "Wrote 15,000 bytes in 50 calls."
    expect_output_lacks estimate notes

    record_calls transfer 10 kind=vfs io=read
    expect_equal "$(folded_count out.folded)" 10700
    record_calls transfer 10 kind=vfs-latency io=write
    expect_equal "$(latency count) $(quality samples)" "80 80"
    record_calls transfer 10 kind=event event=syscalls:sys_enter_pwrite64
    expect_equal "$(folded_count out.folded ';write_all_ways;')" 10

    record_calls wait 50 kind=vfs-latency io=read
    expect_between "$(folded_count out.folded ';read_slowly;')" 50000 60000000
    expect_between "$(latency max_ns)" 5e7 6e10
}

test_the_calls_of_sockets_count() {
    build_calls
    record_calls sockets 10 kind=vfs
    expect_equal "$(folded_count out.folded ';main;.*send_all_ways;.*\[write\]$')" 6000
    expect_equal "$(folded_count out.folded ';main;.*receive_all_ways;.*\[read\]$')" 6000
    record_calls sockets 10 kind=vfs-latency io=read
    expect_equal "$(latency count)" 30
}

test_sampled_stacks_keep_the_total_exact_and_a_rare_large_call_apart() {
    build_calls
    record_calls flood 4000 kind=vfs period=61
    expect_equal "$(folded_count out.folded)" $((4000 * 1600 + 1048576))
    expect_equal "$(folded_count out.folded 'write_600|write_1000')" $((4000 * 1600))
    expect_share out.folded write_1000 45 80 'write_600|write_1000'
    expect_contains "$(notes)" "in 8,001 calls"
    expect_contains "$(notes)" "is an estimate"
}

test_calls_are_paired_across_new_threads_children_recursion_and_escapes() {
    build_calls
    record_calls family 10 kind=latency function=spin@calls period=1
    expect_equal "$(latency count) $(latency unpaired) $(quality samples)" "44 0 44"
    expect_equal "$(jq '[.latency.histogram[].count] | add' out.json)" 44
    expect_between "$(folded_count out.folded ';slow_caller;spin$')" 11000 6e7
    expect_between "$(latency min_ns)" 70000 3e6
    expect_between "$(latency cost_ns)" 1 "$(latency overhead_ns)"
    expect_contains "$(cat out.log)" "spin@calls: 44 calls, min"

    record_calls recurse 10 kind=latency function=recurse@calls period=1
    expect_equal "$(latency count) $(latency unpaired)" "50 0"
    expect_between "$(folded_count out.folded '(;recurse){5}$')" 700 6e7
    expect_contains "$(notes)" "recurses"

    # It also survives, as record_gated waits for its status.
    record_calls escape 40 kind=latency function=escapes@calls
    expect_equal "$(latency count) $(latency unpaired)" "20 20"
}

test_tail_calls_and_overloads_are_timed_and_what_is_unsafe_is_refused() {
    build_calls
    record_calls mixed 10 kind=latency function=hands_over@calls
    expect_equal "$(latency count)" 10
    expect_between "$(latency min_ns)" 70000 6e10
    record_calls mixed 10 kind=latency function=leaves_the_file@calls
    expect_contains "$(notes)" "10 calls are timed only up to a jump"
    record_calls mixed 10 kind=latency function=shop::pay@calls
    expect_equal "$(latency count)" 20

    spawn_gated ./calls mixed 1
    local timing=(pmflamegraph record --local "pid=$TARGET" seconds=0.1 -o no.svg kind=latency)
    expect_failure 1 "would corrupt the target" "${timing[@]}" function=has_data@calls
    expect_failure 1 "is an IFUNC" "${timing[@]}" function=chosen@calls
    expect_failure 1 "similar names: slow_caller" "${timing[@]}" function=slow_calelr@calls
    expect_failure 1 "no file whose name starts with absent" "${timing[@]}" function=spin@absent
    expect_failure 2 "needs function=" "${timing[@]}"
    expect_failure 1 "no tracepoint no:such" "${timing[@]::7}" kind=event event=no:such
    expect_failure 2 "not one tracepoint" "${timing[@]::7}" kind=event event=../a:b
}

test_a_function_of_a_library_is_timed() {
    need_root "for probes"
    build_shapes
    build_plugin libwork.so in_library
    spawn_gated ./shapes plugins 100 ./libwork.so
    record_gated "pid=$TARGET" kind=latency function=plugin_run@libwork period=1 >top
    expect_equal "$(latency count)" 1 "the number of calls"
    expect_between "$(latency min_ns)" 99e6 60e9 "the call's duration"
    expect_share out.folded ';main;plugins;plugin_run$' 100 100
}

test_a_go_function_is_refused() {
    need_root "for probes"
    build_go service service.go
    spawn ./service 60
    wait_until grep -q service "/proc/$SPAWNED/comm"
    expect_failure 1 "it is Go code" pmflamegraph record --local "pid=$SPAWNED" kind=latency \
        function=main.handle@service -o no.svg
}

test_a_cgroup_is_probed_and_traced() {
    build_calls
    own_cgroup
    spawn_gated in_cgroup "$CGROUP" ./calls family 10
    record_gated "cgroup=$CGROUP_PATH" kind=latency function=spin@calls >top
    expect_equal "$(latency count)" 44
    spawn_gated in_cgroup "$CGROUP" ./calls transfer 10
    record_gated "cgroup=$CGROUP_PATH" kind=vfs attach=cpu >top
    expect_equal "$(folded_count out.folded)" 25700
}

test_redis_calls_are_all_counted_and_an_inlined_function_is_explained() {
    start_redis
    for function in lookupKeyReadOrReply lookupKeyRead; do
        start_recording "pid=$REDIS" kind=latency hz=99 overhead=100% "function=$function@own-redis" >top
        redis-benchmark "${REDIS_AT[@]}" -t get -n 2000 -c 1 -q >/dev/null
        stop_recording
        [[ $function == lookupKeyRead ]] || expect_equal "$(latency count)" 2000
    done
    expect_equal "$(latency count)" 0
    expect_contains "$(notes)" "may have inlined it"
    expect_contains "$(notes)" lookupKeyReadOrReply
}

# with_tracefs COMMAND...: runs it in tracefs, mounted for it alone.
with_tracefs() {
    # shellcheck disable=SC2016
    unshare --mount --propagation private sh -c \
        'mount -t tracefs tracefs /sys/kernel/tracing && cd /sys/kernel/tracing && "$@"' sh "$@"
}

code_of() {
    local range
    range=$(awk '$2 == "r-xp" && $6 ~ /\/calls$/ { print $1 }' "/proc/$1/maps")
    dd "if=/proc/$1/mem" iflag=skip_bytes,count_bytes "skip=$((16#${range%-*}))" \
        "count=$((16#${range#*-} - 16#${range%-*}))" status=none | cksum
}

has_code() {
    [[ $(code_of "$1") == "$2" ]]
}

lacks_definition() {
    local probes
    probes=$(with_tracefs cat uprobe_events) && [[ $probes != *"$1"* ]]
}

test_probes_touch_only_the_target_and_vanish_after_a_sigkill() {
    build_calls
    spawn_gated ./calls steady 1
    local bystander=$TARGET mounts code offset definition
    spawn_gated ./calls steady 1
    mounts=$(grep -c tracefs /proc/self/mounts || true) code=$(code_of "$TARGET")
    start_recording "pid=$TARGET" kind=latency function=read_slowly@calls
    ! has_code "$TARGET" "$code" || fail "no probe is in the target's code"
    has_code "$bystander" "$code" || fail "another process of that program was probed"
    expect_equal "$(grep -c tracefs /proc/self/mounts || true)" "$mounts" "the mounts of tracefs"
    offset=$(nm calls | awk '$3 == "read_slowly" { print $1 }')
    definition=$(with_tracefs grep -m 1 "/entry .*:0x$offset" uprobe_events | cut -d ' ' -f 1)

    kill -KILL -- "-$(pgrep -P "$RECORDING")"
    wait_until has_code "$TARGET" "$code"
    wait_until lacks_definition "$definition"
    open_gate
    wait "$TARGET"
}

test_a_command_is_probed_once_it_runs() {
    build_calls
    record kind=latency function=spin@calls -- ./calls slowly 150 >top
    expect_between "$(latency count)" 1 150
    expect_contains "$(notes)" "earlier calls are not counted"
}

test_without_privilege_the_error_says_what_it_takes() {
    record_as_ordinary_user
    expect_failure 1 "root" "${RECORDER[@]}" record --local kind=vfs -o no.svg -- true
}
