# shellcheck shell=bash
# kind=alloc and kind=heap, as far as they need no probes. qa/guest/memory.sh has the rest.
# shellcheck source=qa/support/memory.sh
source "$ROOT/qa/support/memory.sh"

test_a_leak_of_mappings_is_blamed_and_temporary_ones_are_not() {
    build_blocks
    record_memory kind=heap -- ./blocks mapped 1500
    expect_share out.folded '^blocks;\[first touch\];.*;leak;map' 60 100
    expect_share out.folded temporary 0 2
    expect_between "$(percent_of leaked)" 90 115 "the whole graph, as a percentage of the leak"
    expect_contains "$(notes)" "resident memory grew by"
    expect_contains "$(notes)" "Method under [first touch]: page faults"
}

test_a_program_that_keeps_nothing_shows_next_to_nothing() {
    build_blocks
    record_memory kind=heap -- ./blocks churning 500
    expect_between "$(percent_of bytes)" 0 1
}

test_old_pages_that_fault_again_after_a_fork_are_no_growth() {
    build_blocks
    record_memory kind=heap overhead=100% -- ./blocks forking 500
    expect_share out.folded rewrite 0 5
}

test_a_command_is_shown_as_it_last_was() {
    build_blocks
    record kind=heap probes=no -- ./blocks huge 1000 >made
    expect_between "$(percent_of leaked ';leak;')" 50 105
    expect_contains "$(notes)" "as last seen before the target ended"
}

test_an_ordinary_user_gets_first_touches_and_is_told_their_weakness() {
    build_blocks
    record_as_ordinary_user
    record_memory kind=heap -- "${AS_USER[@]}" ./blocks slow 1000
    expect_contains "$(notes)" "only probes can tell"
    expect_share out.folded '^blocks;\[first touch\];.*;main;' 100 100 ';main;'
}

test_python_objects_are_blamed_under_their_own_frames() {
    record_memory kind=heap -- /usr/bin/python3 "$MEMORY/objects.py" small 500
    expect_share out.folded ';main \(.*;leak \(.*objects.py' 70 100
    expect_between "$(percent_of leaked ';leak ')" 50 130
}

test_objects_that_v8_has_moved_are_not_blamed_on_what_set_its_collector_off() {
    # V8 may otherwise decide to allocate them among the old objects, and never move them.
    record_memory kind=heap -- node --no-allocation-site-pretenuring "$MEMORY/objects.mjs" small 700
    expect_share out.folded ';temporary ' 0 15
    expect_contains "$(notes)" "their owners cannot be told"
}

test_go_allocations_come_from_its_records_with_their_count() {
    build_objects
    record_memory kind=alloc -o out.pb.gz -- ./objects split 600
    expect_share out.folded '^objects;.*;main.main;.*main.often.*;main.temporary' 65 85
    expect_between "$(percent_of bytes)" 80 120
    pmflamegraph fold --value count out.pb.gz >counts.folded
    expect_share counts.folded main.often 85 97
    expect_between $((100 * $(folded_count counts.folded) / 13 / $(made rounds))) 75 125
    expect_contains "$(zcat out.pb.gz | tr -cd '[:print:]')" alloc_space
}

test_a_leak_of_a_stripped_go_program_is_found_among_temporaries_of_its_size() {
    build_objects -ldflags=-s
    record_memory kind=heap -- ./objects same 1500
    # The rest is garbage, of which a collector that lacks CPUs leaves more.
    expect_share out.folded ';main.leak' 90 100 ';main\.'
    expect_between "$(percent_of leaked ';main.leak$')" 40 160
    expect_contains "$(notes)" "Method for Go"
}

test_a_go_program_without_records_is_refused_with_the_remedy() {
    build_go objects memory/objects.go -ldflags=-s
    spawn_gated ./objects split 1
    expect_failure 1 'add import _ "net/http/pprof"' pmflamegraph record --local "pid=$TARGET" kind=alloc probes=no -o out.folded
    expect_contains "$(pmflamegraph doctor "pid=$TARGET" || true)" "method of kind=heap: this Go program keeps no records"
}

test_a_jvm_heap_is_not_attributed() {
    javac -d . "$MEMORY/Objects.java"
    record_memory kind=heap -- java -Xmn256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 Objects split 200
    expect_share out.folded '^java;\[(garbage-collected heap|mapped)[^;]*$' 100 100
    expect_contains "$(notes)" "kind=alloc shows who allocates them"
}

test_what_cannot_be_measured_is_refused() {
    build_blocks
    spawn_gated ./blocks split 1
    local job=(pmflamegraph record --local -o out.folded probes=no)
    expect_failure 2 "kind=alloc needs probes" "${job[@]}" kind=alloc "pid=$TARGET"
    expect_failure 2 "one thread may free" "${job[@]}" kind=heap "tid=$TARGET"
    expect_failure 2 "probes= does not go with kind=cpu" "${job[@]}" "pid=$TARGET"
    expect_contains "$(pmflamegraph doctor "pid=$TARGET" || true)" \
        "method of kind=heap: probes on the allocator in libc.so.6; page faults"
}
