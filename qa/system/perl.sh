# shellcheck shell=bash
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

PERL=/usr/bin/perl
SCRIPTS=$WORKLOADS/perl

test_the_table_agrees_with_the_headers() {
    "$ROOT/qa/layouts/generate" --check perl /usr
}

test_short_requests_are_split_truly() {
    start_workload "$PERL" "$SCRIPTS/split.pl" 100
    expect_split "$SCRIPTS/split.pl"
    expect_share split.folded 'main::search [^;]*;.*\[Util\.so[^;]*;main::__ANON__ ' 95 100 '__ANON__'
}

test_callbacks_evals_recursion_and_lines() {
    start_workload "$PERL" "$SCRIPTS/shapes.pl" assorted
    record_held shapes.folded 400
    expect_stack functions '^<main>;main::assorted;main::計算;main::größe;main::spin$'
    expect_stack functions '^<main>;main::assorted;<eval>;main::lexical;main::spin$'
    expect_stack functions '^<main>;main::assorted;(main::descend;)+main::spin$'
    expect_stack shapes.folded ';main::sorting [^;]*;Perl_pp_sort;.*;main::compare [^;]*;main::spin '
    expect_stack shapes.folded ';Perl_call_sv;Tied::FETCH [^;]*;main::attempt [^;]*;main::spin '
    expect_share shapes.folded 'Perl_runops_standard' 0 5
    expect_current_lines "$SCRIPTS/shapes.pl"
}

test_threads_in_a_container() {
    cp "$SCRIPTS/shapes.pl" .
    start_contained_workload "$PERL" shapes.pl threads
    record_held threads.folded 500
    expect_share threads.folded ';main::left \(shapes.pl:[0-9]+\)_\[j\]' 80 100 'start_thread'
    expect_share threads.folded 'start_thread.*main::right|perl_run.*main::left' 0 0
    expect_stack functions '^<main>;main::threads;main::right;main::spin$'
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
