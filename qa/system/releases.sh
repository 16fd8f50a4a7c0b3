# shellcheck shell=bash
# What earlier releases wrote must still be read. qa/make-release-fixtures makes a set of files.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() { in_sandbox "$@"; }

RELEASES=("$ROOT"/qa/fixtures/releases/*/)

# expect_jobs EXPECTED: the list on standard input has all that this one has, but for the URL and
# the host, which follow whoever serves the jobs.
expect_jobs() {
    diff <(jq -S 'map(del(.url, .host))' "$1") <(jq -S --slurpfile old "$1" \
        'map(del(.url, .host) | with_entries(select(.key | in($old[0][0]))))')
}

test_archives_of_each_release_replay() {
    for release in "${RELEASES[@]}"; do
        pmflamegraph jobs -a "$release/archive" --json | expect_jobs "$release/expected/archive-jobs.json"
        for expected in "$release"/expected/*.folded; do
            pmflamegraph replay -a "$release/archive" --job "$(basename "$expected" .folded)" -o got.folded
            cmp got.folded "$expected"
        done
        pmdumplog "$release"/archive/*.0 >dump
        for form in samples blocks; do grep -qaE "flamegraph.event.$form\): [1-9][0-9]* event record" dump; done
    done
}

conf_of_test_stores_of_each_release_are_listed_and_served() { printf '[store]\nmax_age = 36500d\n'; }
test_stores_of_each_release_are_listed_and_served() {
    for release in "${RELEASES[@]}"; do
        rm -f "$FLAMEGRAPH_STORE"/*
        cp "$release"/store/* "$FLAMEGRAPH_STORE"
        restart_agent TERM
        pmflamegraph jobs --json | expect_jobs "$release/expected/store-jobs.json"
        for stored in "$release"/store/*.folded; do
            job=$(basename "$stored" .folded)
            pmflamegraph get "$job" -o got.folded
            cmp got.folded "$stored"
            pmflamegraph fold "$release/store/$job.pb.gz" | cmp - "$stored"
        done
    done
}

test_palette_maps_of_each_release_keep_their_colours() {
    for release in "${RELEASES[@]}"; do
        cp "$release/palette.map" .
        printf 'main 1\nnewcomer 1\n' | pmflamegraph render --cp --colors blue >graph.svg
        expect_equal "$(grep -v '^newcomer->' palette.map)" "$(<"$release/palette.map")" "the map"
        grep -qF "$(sed -n 's/^main->//p' palette.map | grep .)" graph.svg
    done
}
