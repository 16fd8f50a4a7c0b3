# shellcheck shell=bash
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

RUBY=/usr/bin/ruby
SCRIPTS=$WORKLOADS/ruby

test_the_table_agrees_with_the_headers() {
    local version headers
    version=$("$RUBY" -e 'print RUBY_VERSION')
    headers=$("$RUBY" -e 'print RbConfig::CONFIG["rubyarchhdrdir"]')
    expect_layout ruby -O1 -DVERSION="\"$version\"" \
        -DRUBY_HEADER="\"$headers/rb_mjit_min_header-$version.h\""
}

test_short_requests_are_split_truly() {
    start_workload "$RUBY" "$SCRIPTS/split.rb" 100
    expect_split "$SCRIPTS/split.rb"
    expect_share split.folded ';search [^;]*;.*rb_ary_each;.*;block in search ' 95 100 'block in search'
    expect_share split.folded ';spin [^;]*$' 50 100
}

test_blocks_fibers_recursion_and_lines() {
    start_workload "$RUBY" "$SCRIPTS/shapes.rb" assorted
    record_held shapes.folded 400
    expect_stack functions '^<main>;assorted;計算;größe;spin$'
    expect_stack functions '^<main>;assorted;sorting;block in sorting;spin$'
    expect_stack functions '^<main>;assorted;(descend;)+spin$'
    expect_stack functions '^block in assorted;produce;spin$'
    expect_share shapes.folded 'rb_vm_exec' 0 5
    expect_current_lines "$SCRIPTS/shapes.rb"
}

# The thread in zlib runs without the lock, while another has it.
test_threads_in_a_container() {
    cp "$SCRIPTS/shapes.rb" .
    start_contained_workload "$RUBY" shapes.rb threads
    record_held threads.folded 300
    until grep -q ';left;spin ' functions && grep -q ';deflate' threads.folded; do
        record_held threads.folded 600
    done
    expect_share threads.folded ';squeeze \(shapes.rb:[0-9]+\).*;deflate' 90 100 ';deflate'
    expect_share threads.folded 'start_thread.*;right |ruby_run_node.*;(left|squeeze) ' 0 0
}

test_an_unknown_version_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason 'long ruby_init; const char ruby_version[] = "9.1.0";' \
        'Ruby 9.1.0 frames are missing: only version 3.1'
}

test_lists_that_never_end_give_native_frames() {
    expect_endless_lists_survived rb_vm_exec '
        long ruby_init;
        const char ruby_version[] = "3.1.2";
        void *ruby_current_vm_ptr = maze + 100;'
}
