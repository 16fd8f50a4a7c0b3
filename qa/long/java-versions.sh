# shellcheck shell=bash
# The versions of Java that Debian does not have. They come from conda-forge.
# shellcheck source=qa/system/java.sh
source "$ROOT/qa/system/java.sh"

test_virtual_threads_of_java_21() {
    expect_virtual_threads 21
    expect_virtual_threads 21 -Xint
}

test_virtual_threads_of_java_25() {
    expect_virtual_threads 25 -XX:-Inline
    expect_virtual_threads 25 -XX:+UseZGC -Xmx256m
}

test_java_8() { check_version 8; }
test_java_11() { check_version 11; }
test_java_21() { check_version 21; }
test_java_25() { check_version 25; }
