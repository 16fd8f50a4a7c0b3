# shellcheck shell=bash
# The versions of LuaJIT that Debian does not have. They come from conda-forge.
# shellcheck source=qa/system/luajit.sh
source "$ROOT/qa/system/luajit.sh"

test_a_recent_release() {
    need_root "to hold threads"
    copy_lua_workloads
    local luajit
    luajit=$("$ROOT/qa/conda-prefix" luajit-openresty)/bin/luajit
    expect_shapes "$luajit"
    expect_inlined "$luajit"
    expect_garbage "$luajit"
}
