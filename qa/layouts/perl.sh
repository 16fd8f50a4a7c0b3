# shellcheck shell=bash disable=SC2034
# Perl installs all of its headers. Those of a threaded build describe the other sort too.

SOURCES=(conda:perl={5.26,5.30,5.32,5.44}{,:arm64} bookworm:{amd64,arm64}:libperl5.36
    trixie:{amd64,arm64}:libperl5.40 sid:{amd64,arm64}:libperl5.42)

describe() {
    local headers version flags
    headers=$(find "$1"/lib* -path '*/CORE/perl.h' -printf %h -quit)
    version=5.$(macro PERL_VERSION "$headers/patchlevel.h").$(macro PERL_SUBVERSION "$headers/patchlevel.h")
    flags=(-D_GNU_SOURCE -D_REENTRANT -I"$headers" -idirafter /usr/include)
    if grep -qE '^#\s*define\s+USE_ITHREADS' "$headers/config.h"; then
        from_headers "$version-threads" "${flags[@]}"
    fi
    from_headers "$version" -DWITHOUT_THREADS "${flags[@]}"
}
