# shellcheck shell=bash
# The direction of includes, as docs/architecture.md gives it.

test_each_folder_of_lib_includes_only_from_those_listed_before_it() {
    # shellcheck disable=SC2016
    listed=$(sed -n '/^## The library/,/^## /s/^| `\([a-z0-9]*\)\/` |.*/\1/p' "$ROOT/docs/architecture.md")
    expect_equal "$(sort <<<"$listed")" "$(ls "$ROOT/lib")" "the list of folders"
    allowed=
    for folder in $listed; do
        allowed+=${allowed:+|}$folder
        ! grep -rP "^#include \"(?!($allowed)/).*/" "$ROOT/lib/$folder" || fail "lib/$folder includes from a later folder"
    done
}

# The compiler's search path rules out every other way.
test_no_program_reaches_into_the_folder_of_another() {
    ! grep -r '^#include ".*\.\./' "$ROOT"/{lib,pmda,helper,publisher,uploader,cli} || fail "an include climbs out of its folder"
}
