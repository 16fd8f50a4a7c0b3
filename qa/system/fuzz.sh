# shellcheck shell=bash
# The fuzz targets, on their seeds and on what once broke them.
# shellcheck source=qa/fuzz/seeds.sh
source "$ROOT/qa/fuzz/seeds.sh"

RUNTIME_TARGETS=(go hotspot lua luajit perl php python ruby v8)

# A target whose seeds are all refused would fuzz only the first check of its parser.
expect_seeds_get_through() {
    local target reached
    for target; do
        mkdir "$target"
        cd "$target" || exit
        make_seeds "$target"
        reached=$(fuzz-cases run "$target" seeds/* 2>log) || fail "$target: $(tail -n 5 log)"
        ((reached > 0)) || fail "no seed of $target gets all the way"
        cd ..
    done
}

test_parsers_keep_their_invariants_on_their_seeds() {
    local targets
    mapfile -t targets < <(fuzz-cases list | grep -vxFf <(printf '%s\n' "${RUNTIME_TARGETS[@]}"))
    expect_between "${#targets[@]}" 25 1000 "the number of targets"
    expect_seeds_get_through "${targets[@]}"
}

test_runtimes_are_walked_again_from_recorded_scenes() {
    expect_seeds_get_through "${RUNTIME_TARGETS[@]}"
}
