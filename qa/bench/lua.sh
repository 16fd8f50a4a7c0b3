# shellcheck shell=bash
# Requests of 100 us in the command and as a script in Redis, and then luacheck on Penlight's source.
# shellcheck source=qa/support/lua.sh
source "$ROOT/qa/support/lua.sh"
need_root "to hold threads"
OUTERMOST=$LUA_MAIN

for version in 5.1 5.4; do
    interpreter_figures "Lua $version" "lua$version" "$LUA_SCRIPTS/split.lua"
done

pmflamegraph record --local hz=999 -o luacheck.folded -- bash -c \
    'lua5.1 /usr/bin/luacheck -qqq /usr/share/lua/5.1/{pl,luacheck} || true' >/dev/null 2>&1
script_samples luacheck.folded >checked.folded
figure "luacheck: whole language stacks" "$(whole_share checked.folded "$LUA_MAIN")" % at-least 98

throughput() {
    redis-benchmark -s redis.socket -c 2 -n 300 --csv evalsha "$SHA" 0 2000 | tail -n 1 | cut -d '"' -f 4
}

start_redis_with_script
load_redis 2000
record_target all.folded 8000
script_samples all.folded >redis.folded
accuracy_figures "Redis, EVALSHA" redis.folded "f_$SHA" "$CALLS" "${SPLIT[@]}"
kill "$LOAD"
cost_figure "Redis, EVALSHA"
