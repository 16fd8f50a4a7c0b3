# shellcheck shell=bash
# The viewer, in Chromium. The scenarios are in qa/browser.

# Only failures are shown, and a file that ran no scenario is one.
run_scenarios() {
    if ! node --test-reporter=tap "$ROOT/qa/browser/$1.js" >report 2>&1 || ! grep -q '^# pass [1-9]' report; then
        grep -A 14 '^not ok' report >&2 || cat report >&2
        exit 1
    fi
}

test_zoom_search_views_keys_and_links() {
    run_scenarios viewer
}

test_huge_hostile_differential_and_scriptless_graphs() {
    run_scenarios graphs
}
