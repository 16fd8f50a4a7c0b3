# shellcheck shell=bash
# The versions of Perl that Debian does not have. They come from conda-forge.
# shellcheck source=qa/support/perl.sh
source "$ROOT/qa/support/perl.sh"

expect_version_works() {
    local prefix
    prefix=$("$ROOT/qa/conda-prefix" "perl=$1")
    PERL=$prefix/bin/perl
    "$ROOT/qa/layouts/generate" --check perl "$prefix"
    expect_assorted_shapes
    start_workload "$PERL" "$SCRIPTS/shapes.pl" threaded
    expect_threads_apart
}

test_perl_5_26() {
    expect_version_works 5.26
}

test_perl_5_30() {
    expect_version_works 5.30
}

test_perl_5_32() {
    expect_version_works 5.32
}

test_perl_5_44() {
    expect_version_works 5.44
}
