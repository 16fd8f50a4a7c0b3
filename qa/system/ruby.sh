# shellcheck shell=bash
# shellcheck source=qa/support/ruby.sh
source "$ROOT/qa/support/ruby.sh"

test_the_table_agrees_with_the_headers() {
    "$ROOT/qa/layouts/generate" --check ruby /usr
}

test_short_requests_are_split_truly() {
    expect_true_split
}

test_blocks_fibers_classes_recursion_and_lines() {
    expect_assorted_shapes
    expect_current_lines "$SCRIPTS/shapes.rb"
}

test_code_that_yjit_compiled() {
    expect_yjit_frames
}

test_a_frame_that_is_being_pushed_is_not_taken_for_its_predecessor() {
    local jit
    for jit in --yjit --disable-jit; do
        start_workload "${RUBY[@]}" "$jit" "$SCRIPTS/brief.rb"
        record_held brief.folded 1000
        expect_share brief.folded ';Object#calls ' 50 100
        grep ';Object#calls ' brief.folded >calls.folded
        expect_possible_pairs calls.folded "$SCRIPTS/brief.calls"
        stop_workload
    done
}

test_threads_in_a_container() {
    cp "$SCRIPTS/shapes.rb" .
    start_contained_workload "${RUBY[@]}" shapes.rb threads
    expect_threads_apart
}

test_an_unknown_version_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason 'long ruby_init; const char ruby_version[] = "9.1.0";' \
        'Ruby 9.1.0 frames are missing: only the usual builds of 2.7 to 4.0'
}

test_a_build_that_does_not_fit_its_layout_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason "$MAZE
        const char ruby_version[] = \"3.1.2\";
        void *ruby_init, *ruby_current_vm_ptr = maze, *rb_cRubyVM = maze;" \
        'Ruby 3.1.2 frames are missing: this version is known, but its threads are not laid out'
}
