# shellcheck shell=bash
# The viewer's tests again, in Firefox.
# shellcheck source=qa/system/viewer.sh
source "$ROOT/qa/system/viewer.sh"

wrap_test() {
    FIREFOX=$(command -v firefox-esr) || fail "there is no firefox-esr: run qa/install-packages firefox"
    FIREFOX=$FIREFOX "$@"
}

test_an_ordinary_graph() {
    test_zoom_search_views_keys_and_links
}

test_graphs_out_of_the_ordinary() {
    test_huge_hostile_differential_and_scriptless_graphs
}

test_a_recording() {
    test_frames_groups_and_lines_of_a_recording
}
