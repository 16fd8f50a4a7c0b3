# shellcheck shell=bash
# shellcheck source=qa/support/lua.sh
source "$ROOT/qa/support/lua.sh"

test_lua_5_1() {
    expect_lua_shapes lua5.1
}

test_lua_5_4() {
    expect_lua_shapes lua5.4
}

test_a_module_has_names_and_its_short_requests_are_split_truly() {
    start_workload lua5.4 "$LUA_SCRIPTS/split.lua" 100
    OUTERMOST=$LUA_MAIN expect_split "$LUA_SCRIPTS/split.lua"
}

test_a_script_in_stripped_redis() {
    expect_output_lacks .symtab readelf -SW "$(command -v redis-server)"
    expect_redis_script
}

test_an_unknown_version_has_native_frames_and_a_reason() {
    # shellcheck disable=SC2016
    expect_native_frames_and_reason \
        'long lua_resume, lua_gethookcount; const char lua_ident[] = "$Lua: Lua 5.0.3 $";' \
        'Lua 5.0.3 frames are missing: only the usual builds of 5.1 to 5.5 are known'
}
