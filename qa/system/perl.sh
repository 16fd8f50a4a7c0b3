# shellcheck shell=bash
# shellcheck source=qa/support/perl.sh
source "$ROOT/qa/support/perl.sh"

test_the_table_agrees_with_the_headers() {
    "$ROOT/qa/layouts/generate" --check perl /usr
}

test_short_requests_are_split_truly() {
    expect_true_split
}

test_callbacks_evals_recursion_and_lines() {
    expect_assorted_shapes
}

test_threads_in_a_container() {
    cp "$SCRIPTS/shapes.pl" .
    start_contained_workload "$PERL" shapes.pl threaded
    expect_threads_apart
}

test_an_unknown_version_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason \
        'long Perl_runops_standard; const short PL_version = 8, PL_subversion = 9;' \
        'Perl 5.8.9 frames are missing: only the usual builds of 5.26 to 5.44'
}

test_a_build_that_does_not_fit_its_layout_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason "$MAZE
        const short PL_version = 36;
        void *Perl_runops_standard, *PL_curinterp = maze;" \
        'Perl 5.36.0 frames are missing: this version is known, but its interpreter is not laid out'
}
