# shellcheck shell=bash
# The fuzz targets, on their seeds and on what once broke them.
# shellcheck source=qa/fuzz/seeds.sh
source "$ROOT/qa/fuzz/seeds.sh"

RUNTIME_TARGETS=(go hotspot lua luajit perl php python ruby v8)
RECORD_TARGETS=(go_records go_waits hotspot_waits postgres_locks python_waits)

test_parsers_keep_their_invariants_on_their_seeds() {
    local targets
    # Debian has no .NET, so qa/long/dotnet.sh runs that one.
    mapfile -t targets < <(fuzz-cases list | grep -vxFf <(printf '%s\n' "${RUNTIME_TARGETS[@]}" "${RECORD_TARGETS[@]}" dotnet))
    expect_between "${#targets[@]}" 25 1000 "the number of targets"
    expect_seeds_get_through "${targets[@]}"
}

test_runtimes_are_walked_again_from_recorded_scenes() {
    expect_seeds_get_through "${RUNTIME_TARGETS[@]}"
}

test_waits_and_allocations_are_read_again_from_recorded_scenes() {
    expect_seeds_get_through "${RECORD_TARGETS[@]}"
}
