# shellcheck shell=bash
# What can be checked of a release without building one; `make check-release` does the rest.

test_the_package_has_the_version_and_the_dependencies_of_the_build() {
    expect_contains "$(head -n 1 "$ROOT/debian/changelog")" "($(<"$ROOT/VERSION"))"
    expect_equal "$(sed -n 's/^Version: *//p' "$ROOT/packaging/rpm/pmdaflamegraph.spec")" "$(<"$ROOT/VERSION")"
    expect_equal "$(sed -n '/^Build-Depends:/,/^[A-Z]/s/^ \([a-z0-9.+-]*\).*/\1/p' "$ROOT/debian/control" | sort)" \
        "$({ echo debhelper-compat && grep -vxE '#.*|gcc|libc6-dev|make' "$ROOT/qa/packages/build"; } | sort)"
}

test_the_tarball_can_make_itself_again() {
    tarball=$(make -s -C "$ROOT" BUILD="$PWD" dist)
    tar -xf "$tarball"
    cd "pmdaflamegraph-$(<"$ROOT/VERSION")" || exit
    test -x Install -a -f COPYING -a ! -e build -a ! -e node_modules -a ! -e .git
    cmp "$tarball" "$(make -s dist)"
}

test_the_tarball_needs_esbuild_only_for_a_changed_viewer() {
    tarball=$(make -s -C "$ROOT" BUILD="$PWD" dist)
    tar -xf "$tarball"
    mkdir broken
    ln -s /bin/false broken/esbuild
    PATH=$PWD/broken:$PATH
    cd "pmdaflamegraph-$(<"$ROOT/VERSION")" || exit
    make -s BUILD=build build/generated/viewer.inc
    expect_contains "$(cat build/generated/viewer.inc)" hashchange
    # Within one tick of the kernel's clock, the change would have the same time.
    touch -d '1 second ago' build/generated/viewer.inc
    echo 'console.log(1);' >>web/embedded.js
    expect_failure 2 'viewer-' make -s BUILD=build build/generated/viewer.inc
}

# completions LINE
completions() {
    COMP_LINE=$1 COMP_POINT=${#1}
    read -ra COMP_WORDS <<<"$1"
    [[ $1 != *" " ]] || COMP_WORDS+=("")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _pmflamegraph
    echo "${COMPREPLY[*]}"
}

test_commands_options_keys_and_values_are_completed() {
    # shellcheck source=etc/completion.bash
    source "$ROOT/etc/completion.bash"
    expect_equal "$(completions 'pmflamegraph re')" "record render replay"
    expect_equal "$(completions 'pmflamegraph record --lo')" --local
    expect_equal "$(completions 'pmflamegraph record --local sec')" seconds=
    expect_equal "$(completions 'pmflamegraph record pid=1 stacks=')" "both kernel user"
    expect_contains " $(completions "pmflamegraph record pid=$$") " " $$ "
    expect_no_output completions 'pmflamegraph record -o se'
    expect_no_output completions 'pmflamegraph record --local -- se'
}
