# shellcheck shell=bash
# For tests that run the manual's own commands.

# documented PAGE HEADING N: the Nth block of shell after the heading that starts so.
documented() {
    awk -v heading="$2" -v wanted="$3" '
        /^#+ / && index($0, "# " heading) { after = 1 }
        /^```/ { inside = after && $0 == "```sh" && ++count == wanted; next }
        inside' "$ROOT/$1" | grep . || fail "$1 has no block $3 under '$2'"
}
