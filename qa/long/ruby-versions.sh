# shellcheck shell=bash
# The versions of Ruby that Debian 12 does not have. They come from conda-forge.
# shellcheck source=qa/support/ruby.sh
source "$ROOT/qa/support/ruby.sh"

# use_version VERSION: stripped, as distributions ship it.
use_version() {
    local prefix library
    prefix=$("$ROOT/qa/conda-prefix" "ruby=$1")
    library=$(realpath "$prefix/lib/libruby.so")
    strip "$library" -o "${library##*/}"
    RUBY=(env LD_PRELOAD="$PWD/${library##*/}" RUBYLIB="$("$prefix/bin/ruby" -e 'print $:.join(":")')"
        "$prefix/bin/ruby" --disable-gems)
}

expect_version_works() {
    use_version "$1"
    expect_assorted_shapes
    expect_current_lines "$SCRIPTS/shapes.rb"
    stop_workload
    start_workload "${RUBY[@]}" "$SCRIPTS/shapes.rb" threads
    expect_threads_apart
    stop_workload
}

test_ruby_2_7() {
    expect_version_works 2.7
}

test_ruby_3_2() {
    expect_version_works 3.2
}

test_ruby_3_3() {
    expect_version_works 3.3
    expect_yjit_frames
}

test_ruby_3_4() {
    expect_version_works 3.4
    expect_yjit_frames
}

test_ruby_4_0() {
    expect_version_works 4.0
    expect_yjit_frames
}
