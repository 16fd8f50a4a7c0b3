# shellcheck shell=bash
# The viewer, in Chromium. The scenarios are in qa/browser.
# shellcheck source=qa/support/browser.sh
source "$ROOT/qa/support/browser.sh"

test_zoom_search_views_keys_and_links() {
    run_scenarios viewer
}

test_huge_hostile_differential_and_scriptless_graphs() {
    run_scenarios graphs
}
