# shellcheck shell=bash
# kind=lock on the versions of Java and Python that lock in other ways than Debian's.
# shellcheck source=qa/system/locks.sh
source "$ROOT/qa/system/locks.sh"

test_the_locks_of_java_8_and_25() {
    build_java_workloads
    expect_java_locks 8
    expect_java_locks 25 -XX:+UseCompactObjectHeaders
}

test_the_locks_of_python_3_9_and_3_14() {
    for version in 3.9 3.14; do
        expect_python_locks "$("$ROOT/qa/conda-prefix" python=$version)/bin/python3"
    done
}
