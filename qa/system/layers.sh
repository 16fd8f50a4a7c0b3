# shellcheck shell=bash
# No file or folder of a program may depend on itself, however far around.

# includes_of PROGRAM: a line "FILE INCLUDED" for each include within it. A source and its header
# are one file.
includes_of() {
    (cd "$1" && grep -roP --include '*.[ch]' '^#include "\K[^"]+' . | while IFS=: read -r file included; do
        [[ ! -e $included ]] || echo "${file#./} $included"
    done) | sed 's/\.[ch]\b//g'
}

# The same for the folders that those files are in. A file at the top is a folder by itself.
as_folders() {
    sed -E 's|/[^ ]*||g'
}

test_a_cycle_is_found() {
    mkdir -p program/{a,b}
    echo '#include "b/two.h"' >program/a/one.h
    echo '#include "a/three.h"' >program/b/two.c
    touch program/b/two.h program/a/three.h
    includes_of program | tsort >/dev/null
    expect_failure 1 loop tsort <(includes_of program | as_folders)
    echo '#include "a/one.h"' >program/a/three.c
    expect_failure 1 loop tsort <(includes_of program)
}

test_the_files_and_folders_of_each_program_form_layers() {
    for program in lib pmda monitor helper cli publisher uploader; do
        includes_of "$ROOT/$program" >includes
        test -s includes
        tsort includes >/dev/null || fail "the files of $program/ form a cycle"
        as_folders <includes | tsort >/dev/null || fail "the folders of $program/ form a cycle"
    done
}

test_the_architecture_page_lists_the_folders_in_the_order_of_their_layers() {
    for program in lib pmda helper cli; do
        sed -n "\#^| \`$program/\` | \(Holds\|Runs in\)#,/^$/p" "$ROOT/docs/contributing/architecture.md" |
            sed -n '3,$ s#^| .\([a-z0-9]*\)/.*#\1#p' >listed
        expect_equal "$(sort listed)" "$(cd "$ROOT/$program" && printf '%s\n' */ | tr -d /)"
        includes_of "$ROOT/$program" | as_folders | sort -u >includes
        # shellcheck disable=SC2016
        expect_no_output awk 'NR == FNR { row[$1] = NR; next } $1 in row && row[$2] > row[$1]' listed includes
    done
}
