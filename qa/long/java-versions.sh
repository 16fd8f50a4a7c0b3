# shellcheck shell=bash
# The versions of Java that Debian does not have. They come from conda-forge.
# shellcheck source=qa/system/java.sh
source "$ROOT/qa/system/java.sh"

test_virtual_threads() {
    JAVA_WARM=500 start_java 21 Shapes virtual
    record_target x.folded 500
    expect_share x.folded 'start_thread.*Continuation.run.*Shapes.parked' 10 100 Shapes.parked
    expect_share x.folded '(start_thread.*Continuation.run.*|^java;\[truncated\];)Shapes.parked' \
        90 100 Shapes.parked
}

test_java_8() { check_version 8; }
test_java_11() { check_version 11; }
test_java_21() { check_version 21; }
test_java_25() { check_version 25; }
