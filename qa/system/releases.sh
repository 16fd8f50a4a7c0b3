# shellcheck shell=bash
# What earlier releases wrote must still be read. qa/make-release-fixtures makes a set of files.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() { in_sandbox "$@"; }

RELEASES=("$ROOT"/qa/fixtures/releases/*/) FIRST=$ROOT/qa/fixtures/releases/first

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

# lay_out_old_store DIRECTORY MODE: as root's agent left it.
lay_out_old_store() {
    need_root "the first release ran as root"
    install -d -m "$2" "$1"
    install -m 600 "$FIRST"/store/* "$1"
    printf '[store]\nmax_age = 36500d\ndirectory = %s\n' "$PWD/$1" >>"$FLAMEGRAPH_CONF"
}

expect_store_to_work() {
    restart_agent TERM
    pmflamegraph jobs --json | expect_jobs "$FIRST/expected/store-jobs.json"
    expect_job "$(start_job "pid=$$ seconds=0.1")" "done"
}

test_a_store_of_roots_is_taken_over() {
    lay_out_old_store store 711
    echo kept >private && chmod 600 private
    ln private store/20200101-000000000-00000000.folded
    ln -s ../private store/20200101-000000000-00000001.svg
    restart_agent TERM
    expect_equal "$(stat -c %u private)" 0 "the owner of a file that is linked into the store"
    rm store/20200101-*
    expect_store_to_work
    expect_equal "$(stat -c %u store store/* | sort -u)" "$(ps -o uid= -p "$(agent_pid)" | xargs)"
}

test_a_store_that_holds_other_things_too_keeps_its_owner() {
    lay_out_old_store pages 750
    echo page >pages/index.html
    expect_store_to_work
    expect_equal "$(stat -c %u pages pages/index.html | xargs)" "0 0"
    expect_failure 2 "Permission denied" as_user 60001 ls pages
}

test_a_link_that_the_agents_user_made_does_not_get_it_a_directory() {
    need_root "the agent starts as root"
    mkdir roots
    rm -r "$FLAMEGRAPH_STORE"
    as_user "$(ps -o uid= -p "$(agent_pid)" | xargs)" ln -s "$PWD/roots" "$FLAMEGRAPH_STORE"
    restart_agent TERM
    expect_equal "$(stat -c %u:%a roots)" 0:755
    expect_job "$(start_job "pid=$$ seconds=0.1")" failed "must be able to enter"
    grep -q "a symbolic link on the way is not root's" "$FLAMEGRAPH_LOG"
}
