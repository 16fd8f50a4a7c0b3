# shellcheck shell=bash disable=SC2034,SC2154
# Lua installs none of its inner headers, so a prefix must have its source below src/.
# The rows of 5.5 were added from such a prefix, with the release that lua.org publishes.

SOURCES=(bookworm:{amd64,arm64}:src/{lua5.1,lua5.2,lua5.3,lua5.4,redis} bullseye:{amd64,arm64}:src/lua5.4
    trixie:{amd64,arm64}:src/lua5.4)

describe() {
    local headers version
    headers=$(find "$1/src" -name lstate.h -not -path '*/.pc/*' -printf %h -quit)
    # Debian's patches include a header that only its build makes.
    grep -oh 'lua5.[0-9]-deb-multiarch.h' "$headers/luaconf.h" | (cd "$scratch" && xargs -r touch) || true
    version=$(gcc -E -P -I"$headers" -I"$scratch" -include lua.h - <<<LUA_RELEASE | tail -n 1 | tr -cd 0-9.)
    # Redis and Valkey add a member to tables.
    ! grep -q lua_enablereadonlytable "$headers/lua.h" || version+=-redis
    from_headers "$version" -DLUA_CORE -I"$headers" -I"$scratch"
}
