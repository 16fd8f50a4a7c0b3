# shellcheck shell=bash
# As qa/system/recipes.sh, for the recipe that sets probes.
# shellcheck source=qa/support/recipes.sh
source "$ROOT/qa/support/recipes.sh"

wrap_test() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it under qa/guest/run"
    with_short_jobs "$@"
}

test_a_function_of_redis_is_timed() {
    cp "$(command -v redis-server)" .
    start_redis ./redis-server
    wait_until latency_recipe_works
}
