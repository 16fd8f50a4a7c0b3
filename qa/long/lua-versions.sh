# shellcheck shell=bash
# Debian's other versions of Lua. distributions.sh has 5.5.
# shellcheck source=qa/support/lua.sh
source "$ROOT/qa/support/lua.sh"

test_lua_5_2() {
    expect_lua_shapes lua5.2
}

test_lua_5_3() {
    expect_lua_shapes lua5.3
}
