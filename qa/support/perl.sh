# shellcheck shell=bash
# What is asked of every Perl.
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

PERL=/usr/bin/perl
SCRIPTS=$WORKLOADS/perl

expect_true_split() {
    start_workload "$PERL" "$SCRIPTS/split.pl" 100
    expect_split "$SCRIPTS/split.pl"
    expect_share split.folded 'main::search [^;]*;.*(\[Util\.so|XS_List__Util_first)[^;]*;main::__ANON__ ' 95 100 '__ANON__'
    stop_workload
}

expect_assorted_shapes() {
    start_workload "$PERL" "$SCRIPTS/shapes.pl" assorted
    record_held shapes.folded 400
    expect_stack functions '^<main>;main::assorted;main::計算;main::größe;main::spin$'
    expect_stack functions '^<main>;main::assorted;<eval>;main::lexical;main::spin$'
    expect_stack functions '^<main>;main::assorted;(main::descend;)+main::spin$'
    expect_stack shapes.folded ';main::sorting [^;]*;Perl_pp_sort;.*;main::compare [^;]*;main::spin '
    expect_stack shapes.folded ';Perl_call_sv;Tied::FETCH [^;]*;main::attempt [^;]*;main::spin '
    expect_share shapes.folded 'Perl_runops_standard' 0 5
    expect_current_lines "$SCRIPTS/shapes.pl"
    stop_workload
}

# Of the running shape `threaded`.
expect_threads_apart() {
    record_held threads.folded 500
    expect_share threads.folded ';main::left \([^;]*shapes.pl:[0-9]+\)_\[j\]' 80 100 'start_thread'
    expect_share threads.folded 'start_thread.*main::right|perl_run.*main::left' 0 0
    expect_stack functions '^<main>;main::threaded;main::right;main::spin$'
}
