# shellcheck shell=bash
# The very lines of those recipes that configure nothing. qa/release/recipes.sh follows them all.
# Jobs are short here, so on a busy machine a recipe is repeated until it has met its frames.
# shellcheck source=qa/support/recipes.sh
source "$ROOT/qa/support/recipes.sh"

wrap_test() { with_short_jobs "$@"; }

test_lua_in_a_containerised_nginx() {
    start_web_container
    wait_until lua_recipe_works
}

test_java_in_a_container() {
    build_java_workloads
    start_shop_container
    wait_until java_recipe_works
}

test_redis_on_and_off_the_cpu_and_against_a_broken_one() {
    cp "$(command -v redis-server)" .
    start_redis ./redis-server
    wait_until redis_recipe_works
    wait_until comparing_recipe_works
}
