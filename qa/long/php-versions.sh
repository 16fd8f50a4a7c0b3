# shellcheck shell=bash
# The versions of PHP that Debian does not have. They come from conda-forge.
# shellcheck source=qa/support/php.sh
source "$ROOT/qa/support/php.sh"

# expect_conda_version_works VERSION MODE...
expect_conda_version_works() {
    local mode
    PHP=$("$ROOT/qa/conda-prefix" "php=$1")/bin/php
    "$ROOT/qa/layouts/generate" --check php "conda:php=$1"
    for mode in "${@:2}"; do
        expect_php_shapes "$mode"
    done
    start_php "$mode" split.php 100
    OUTERMOST=$PHP_MAIN expect_split "$PHP_SCRIPTS/split.php"
    [[ $mode == opcache ]] || expect_compiled
}

test_php_7_4() {
    expect_conda_version_works 7.4 opcache
}

test_php_8_0() {
    expect_conda_version_works 8.0 plain tracing
}

test_php_8_1() {
    expect_conda_version_works 8.1 plain function
}

test_php_8_5() {
    expect_conda_version_works 8.5 plain function tracing
}
