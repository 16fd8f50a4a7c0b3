# shellcheck shell=bash
# A fault must fail the test that caused it, even if that test notices nothing.

test_each_kind_of_fault_fails_a_test_that_ignores_it() {
    gcc -fsanitize=address,undefined -fno-sanitize-recover=all -Wl,--wrap=setrlimit -o faulty \
        "$ROOT/qa/workloads/faulty.c" "$BUILT/obj/qa/support/sanitizer.o"
    local fault
    for fault in heap-buffer-overflow 'signed integer overflow' 'detected memory leaks'; do
        echo "test_it() { '$PWD/faulty' '$fault' 2>/dev/null || true; }" >inner.sh
        BUILD=$BUILT expect_failure 1 "$fault" "$ROOT/qa/run" inner.sh
    done
    echo "test_it() { '$PWD/faulty' none; }" >inner.sh
    BUILD=$BUILT "$ROOT/qa/run" inner.sh
}

test_a_fault_is_heard_from_every_process_however_confined() {
    need_root "for the collector to change its user"
    BUILD=$BUILT expect_failure 1 "(status 0, and a sanitizer reported)" \
        "$ROOT/qa/run" "$ROOT/qa/support/faulting.sh"
}
