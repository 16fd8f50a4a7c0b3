# shellcheck shell=bash
# kind=alloc and kind=heap with probes, which go on copies of the allocators.
# shellcheck source=qa/support/probes.sh
source "$ROOT/qa/support/probes.sh"
# shellcheck source=qa/support/memory.sh
source "$ROOT/qa/support/memory.sh"

# expect_exact COMMAND...: whose function family() makes the calls that it prints.
expect_exact() {
    record_memory kind=alloc -o out.pb.gz -- "$@" family 200
    expect_equal "$(folded_count out.folded '[;:]family')" "$(made bytes)" "the bytes allocated"
    pmflamegraph fold --value count out.pb.gz >counts.folded
    expect_equal "$(folded_count counts.folded '[;:]family')" "$(made calls)" "the allocations"
    record_memory kind=heap -- "$@" family 200
    expect_equal "$(folded_count out.folded '^blocks;[^[].*[;:]family')" "$(made leaked)" "the bytes held"
}

test_each_of_glibcs_functions_counts_exactly_once() {
    build_blocks
    own_libraries
    expect_exact "${OWN[@]}" ./blocks
}

test_each_of_jemallocs_functions_counts_exactly_once() {
    build_blocks
    own_libraries libjemalloc.so.2
    expect_exact "${OWN[@]}" ./blocks
}

test_each_of_musls_functions_counts_exactly_once_in_a_container() {
    CC=musl-gcc build_blocks -static
    mkdir image
    mv blocks image/
    # shellcheck disable=SC2317,SC2153 # spawn_gated calls it, and sets $GATE
    contained() { exec bwrap --bind image / --bind "$GATE" "$GATE" --unshare-pid --as-pid-1 --die-with-parent "$@"; }
    expect_exact contained /blocks
}

test_tcmallocs_own_new_and_delete_count_exactly_once() {
    compile blocks "${CXX:-g++}" -O2 -std=c++17 "$MEMORY/operators.cc"
    own_libraries libtcmalloc_minimal.so.4
    expect_exact "${OWN[@]}" ./blocks
}

test_rusts_vectors_count_exactly_once() {
    compile blocks rustc -O "$MEMORY/vectors.rs"
    own_libraries
    expect_exact "${OWN[@]}" ./blocks
}

test_a_flood_of_allocations_is_estimated() {
    build_blocks
    own_libraries
    record_memory kind=alloc -- "${OWN[@]}" ./blocks split 3000
    expect_contains "$(notes)" "were taken in short bursts"
    expect_share out.folded ';often;' 65 85
    expect_between "$(percent_of bytes)" 65 135
}

test_a_leak_is_found_in_a_flood_of_temporaries_that_outlive_bursts() {
    build_blocks
    own_libraries
    record_memory kind=heap -- "${OWN[@]}" ./blocks lasting 4000
    expect_share out.folded '^blocks;[^[].*;leak;' 60 100
    expect_share out.folded ';queued' 0 10
}

test_a_commands_allocator_is_probed_once_it_is_mapped() {
    build_blocks
    own_libraries
    record kind=heap overhead=100% -- "${OWN[@]}" ./blocks family 3000 >made
    expect_contains "$(notes)" "The allocator was probed from"
    expect_between "$(percent_of leaked '^blocks;[^[].*;family')" 30 100
}

test_a_killed_collector_leaves_no_probe_in_the_allocator() {
    build_blocks
    own_libraries
    spawn_gated "${OWN[@]}" ./blocks family 1
    code_of_libc() {
        local range
        range=$(awk '/r-xp.*own\/libc/ { print $1 }' "/proc/$TARGET/maps")
        dd "if=/proc/$TARGET/mem" bs=64K iflag=skip_bytes,count_bytes "skip=$((0x${range%-*}))" \
            "count=$((0x${range#*-} - 0x${range%-*}))" status=none | cksum
    }
    is_as_before() { [[ $(code_of_libc) == "$before" ]]; }
    before=$(code_of_libc)
    start_recording "pid=$TARGET" kind=heap
    if is_as_before; then fail "no probe was set"; fi
    kill -KILL "$(newest_child "$RECORDING" flamegraph-help)"
    wait_until is_as_before
    open_gate
    wait "$TARGET"
}
