# shellcheck shell=bash disable=SC2034
# Python installs all of its headers.

SOURCES=(conda:python={3.9,3.10,3.12,3.14,3.15}{,:arm64} conda:python=3.13
    conda:python-freethreading={3.13,3.14}{,:arm64} bookworm:{amd64,arm64}:libpython3.11-dev
    trixie:{amd64,arm64}:libpython3.13-dev)

describe() {
    local header version
    for header in "$1"/include/python3*/patchlevel.h; do
        version=$(macro PY_VERSION "$header")
        [[ $header != *t/patchlevel.h ]] || version+=-free-threaded
        from_headers "$version" -I"${header%/*}" -idirafter "$1/include"
    done
}
