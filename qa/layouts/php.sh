# shellcheck shell=bash disable=SC2034
# Neither Debian nor conda-forge has 8.3. Its rows were added from a prefix with its headers.

SOURCES=(conda:php={7.4,8.0,8.1,8.5}{,:arm64} bookworm:{amd64,arm64}:php8.2-dev
    trixie:{amd64,arm64}:php8.4-dev)

describe() {
    local headers
    headers=$(find "$1/include/php" -path '*/Zend/zend.h' -printf %h -quit)
    headers=${headers%/Zend}
    from_headers "$(macro PHP_VERSION "$headers/main/php_version.h")" -D_GNU_SOURCE \
        -I"$headers"{,/main,/Zend,/TSRM}
}
