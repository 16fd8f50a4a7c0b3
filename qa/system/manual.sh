# shellcheck shell=bash
# The manual against the source, and against itself.

# source_strings: each string of the programs on a line, with adjacent literals joined.
source_strings() {
    (cd "$ROOT" && find cli helper lib monitor pmda publisher uploader -name '*.[ch]' -exec cat {} +) |
        perl -0777 -pe 's/"\s*(PRI\w+\s*)?"//g' | grep '"'
}

# unknown_messages SOURCE: those lines of standard input that no line of the file SOURCE fits.
unknown_messages() {
    local message
    while read -r message; do
        grep -qP -- "\\Q${message//…/\\E.*\\Q}\\E" "$1" || echo "$message"
    done
}

# The quotations in the first column of each table.
quoted_messages() {
    awk -F '|' '/^\| `/ { n = split($2, parts, "`"); for (i = 2; i < n; i += 2) print parts[i] }'
}

test_each_message_in_troubleshooting_is_one_that_can_be_met() {
    source_strings >ours
    sed '/^## The job does not start/,$d' "$ROOT/docs/troubleshooting.md" | quoted_messages >of-pcp
    sed -n '/^## The job does not start/,$p' "$ROOT/docs/troubleshooting.md" | quoted_messages >of-ours
    test -s of-pcp -a -s of-ours
    expect_equal "$({ cat of-ours && echo 'the queue is … empty'; } | unknown_messages ours)" "the queue is … empty"
    # shellcheck source=/dev/null
    pmproxy=$(. /etc/pcp.conf && echo "$PCP_BINADM_DIR/pmproxy")
    ldd "$pmproxy" | awk '/libpcp|libc\./ { print $3 }' | xargs strings >theirs
    expect_no_output unknown_messages theirs <of-pcp
}

# anchors PAGE: as GitHub makes them from headings.
anchors() {
    # shellcheck disable=SC2016 # fences, not commands
    sed -n '/^```/,/^```/d; s/^##* //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

# dead_links PAGE...
dead_links() {
    local page link file
    local -A known=()
    while IFS=: read -r page link; do
        file=$page
        [[ $link == '#'* ]] || file=${page%/*}/${link%%#*}
        [[ $link != *#* || ! -e $file ]] || : "${known[$file]:=$'\n'$(anchors "$file")$'\n'}"
        [[ -e $file && ($link != *#* || ${known[$file]} == *$'\n'"${link#*#}"$'\n'*) ]] ||
            echo "${page##*/}: $link"
    done < <(grep -oHP '\]\(\K(?!https?:)[^ )]+(?=\))' "$@")
}

test_no_link_or_anchor_is_dead_and_the_readme_leads_to_every_page() {
    printf "## It's here\n[a](#its-here) [b](#gone) [c](page.md#its-here) [d](gone.md)\n" >page.md
    expect_equal "$(dead_links ./page.md)" $'page.md: #gone\npage.md: gone.md'
    cd "$ROOT" || exit
    expect_no_output dead_links ./README.md ./CHANGELOG.md docs/*.md docs/*/*.md
    for page in docs/*.md docs/*/*.md; do
        grep -qF "]($page)" README.md || fail "the README has no link to $page"
    done
    grep -rohE 'docs/[a-z0-9/-]+\.md' cli etc helper lib man pmda publisher qa/{bench,support,system} uploader |
        xargs ls >/dev/null
}

test_man_pages_have_no_warnings() {
    for page in "$ROOT"/man/*; do
        MANWIDTH=80 man --warnings=w -l "$page" 2>warnings >formatted
        expect_no_output cat warnings
        grep -q '^SEE ALSO' formatted
    done
}

# values_in_help KEY
values_in_help() {
    pmflamegraph record --help | grep -oP "\\b$1=\\K[a-z0-9|-]+" | tr '|' '\n' | sort
}

# values_in_refusal KEY: a refusal of a wrong value lists the right ones.
values_in_refusal() {
    { pmflamegraph record "$1=?" 2>&1 || true; } | sed 's/.*: \(give\|use\|choose\)\( one of\)\? //; s/,\| or /\n/g' |
        tr -d ' ' | grep . | sort
}

test_help_and_the_man_page_have_every_request_key_and_value() {
    help=$(pmflamegraph record --help) page=$(MANWIDTH=200 man -l "$ROOT/man/pmflamegraph.1")
    keys=$(grep -oP '\[KEY_\w+\] = \{ "\K\w+' "$ROOT/lib/request/request.c")
    expect_contains "$keys" seconds
    for key in $keys; do
        expect_contains "$help" " $key="
        grep -qE "[[ ]$key=" <<<"$page" || fail "pmflamegraph(1) lacks $key="
    done
    for key in colors $(grep -oP '\[KEY_\w+\] = \{ "\K\w+(?=", (FLAG|&choice_type|&kind_type))' "$ROOT/lib/request/request.c"); do
        expect_equal "$(values_in_help "$key")" "$(values_in_refusal "$key")" "the values of $key in --help"
    done
}
