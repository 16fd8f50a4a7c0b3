# shellcheck shell=bash
# shellcheck source=qa/support/php.sh
source "$ROOT/qa/support/php.sh"

test_the_table_agrees_with_the_headers() {
    "$ROOT/qa/layouts/generate" --check php /usr
}

test_callbacks_generators_magic_methods_fibers_and_lines() {
    expect_php_shapes plain
}

test_the_same_in_compiled_code() {
    expect_php_shapes tracing
}

test_fpm_behind_nginx_splits_requests_truly_with_the_jit() {
    start_fpm tracing "$PHP_SCRIPTS"
    expect_equal "$(curl -sS "http://127.0.0.1:$PORT/index.php?turns=10")" compiled
    load_fpm '/index.php?turns=20000'
    record_held fpm.folded 1000
    script_samples fpm.folded >split.folded
    expect_between "$(split_error split.folded "${SPLIT[@]}")" 0 10 "the largest error"
    expect_between "$(whole_share split.folded "$PHP_MAIN")" 90 100 "the share of whole stacks"
    expect_possible_pairs split.folded "$PHP_SCRIPTS/split.calls"
    expect_compiled
    # The master has served no request.
    expect_contains "$(pmflamegraph doctor -p "$MASTER" || true)" 'a profile shows its functions'
}

test_a_wait_has_its_functions() {
    start_php plain shapes.php waiting
    pmflamegraph record --local "pid=$TARGET" kind=offcpu seconds=1 -o waits.folded >/dev/null
    expect_share waits.folded '\{main\} .*;App\\waiting [^;]*;usleep_\[j\];' 80 100
}

IMPOSTOR='long execute_ex, zend_execute_scripts; const char header[] = "X-Powered-By: PHP/'

test_an_unknown_or_thread_safe_build_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason "${IMPOSTOR}5.6.40\"; long executor_globals[512];" \
        'PHP 5.6.40 frames are missing: only the usual builds of 7.4 to 8.5 are known'
    expect_native_frames_and_reason "${IMPOSTOR}8.2.1\";" \
        'PHP 8.2.1 frames are missing: a thread-safe (ZTS) build'
}

test_a_build_that_does_not_fit_its_version_gives_no_frames() {
    expect_native_frames_and_reason \
        "${IMPOSTOR}8.2.1\"; $MAZE long executor_globals[512]; void *zend_standard_class_def = maze;" \
        'PHP 8.2.1 frames are missing: this version is known, but its classes are laid out differently'
}
