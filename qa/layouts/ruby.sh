# shellcheck shell=bash disable=SC2034,SC2054
# Up to 3.2, Ruby installs the types of its VM in a header for its old JIT. Later they come from a
# source tree below PREFIX/src, or else from the DWARF that Ruby has unless it is stripped.

SOURCES=(conda:ruby={2.7,3.2} bullseye:{amd64,arm64}:ruby2.7-dev
    bookworm:{amd64,arm64}:ruby3.1-dev trixie:{amd64,arm64}:ruby3.3-dev,src/ruby3.3)

describe() {
    local header version tree library
    if header=$(compgen -G "$1/include/*/*/rb_mjit_min_header-*.h"); then
        version=${header##*-}
        from_headers "${version%.h}" -O1 -DJIT_HEADER="\"$header\""
    elif header=$(compgen -G "$1/src/*/vm_core.h"); then
        tree=${header%/*}
        header=$(find "$1/include" -path '*/ruby/config.h')
        from_headers "${tree##*-}" -DRUBY_EXPORT -I"$tree" -I"${header%/ruby/config.h}" \
            -I"$(compgen -G "$1/include/ruby-*")"
    else
        library=$(find "$1"/lib* -name 'libruby*.so.*' -type f -print -quit)
        from_dwarf "$("$1/bin/ruby" -e 'print RUBY_VERSION')" "${library:-$1/bin/ruby}"
    fi
}
