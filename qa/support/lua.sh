# shellcheck shell=bash
# The workloads of PUC Lua, for its tests and benchmarks.
# shellcheck source=qa/support/servers.sh
source "$ROOT/qa/support/servers.sh"

LUA_SCRIPTS=$WORKLOADS/lua
export LUA_MAIN='\(main chunk\)'

# expect_lua_shapes LUA
expect_lua_shapes() {
    local calling busy main='^\(main chunk\);assorted;'
    start_workload "$1" "$LUA_SCRIPTS/shapes.lua"
    record_held shapes.folded 400 lines=yes
    expect_between "$(whole_share shapes.folded "$LUA_MAIN")" 90 100 "whole stacks"
    expect_stack functions "$main"'calculate;größe;spin$'
    expect_stack functions "$main"'(descend;)+spin$'
    expect_stack functions "$main"'__index;spin$'
    expect_stack functions "$main"'iterating;step;spin$'
    expect_stack functions "$main"'(substitute;string.gsub;\(anonymous\);)+spin$'
    expect_stack functions "$main"'coroutine.resume;outer;inner;spin$'
    expect_stack shapes.folded ';sorting [^;]*;table.sort_\[j\];.*;lua_callk?;.*;compare '
    expect_stack shapes.folded ';lua_resume;.*;outer [^;]*;.*;lua_resume;.*;inner '
    expect_stack shapes.folded ';loaded \(\[string "local spin = \.\.\. spin\(\)"\]:1\)'
    calling=$(grep -n 'the calling line' "$LUA_SCRIPTS/shapes.lua" | cut -d: -f1)
    busy=$(grep -n 'the busy line' "$LUA_SCRIPTS/shapes.lua" | cut -d: -f1)
    expect_share shapes.folded "lua:$calling\\)_\\[j\\];größe [^;]*;spin \\([^;]*lua:$busy\\)" 90 100 \
        'größe .*spin '
    stop_workload
}

redis() {
    redis-cli -s redis.socket "$@"
}

# Sets $TARGET, $SHA to the name of shop.lua as a script, and $CALLS to the calls that it makes.
start_redis_with_script() {
    spawn redis-server --port 0 --unixsocket redis.socket --save '' >redis.log
    export TARGET=$SPAWNED CALLS=$PWD/redis.calls
    wait_until redis ping &>/dev/null
    SHA=$(redis script load "$(sed 's/^return shop$/shop.serve(tonumber(ARGV[1]))/' "$LUA_SCRIPTS/shop.lua")")
    sed "s/^(main chunk)/f_$SHA/; \$a f_$SHA;tonumber" "$LUA_SCRIPTS/split.calls" >"$CALLS"
}

# load_redis TURNS: until the test ends. Sets $LOAD to the client's pid.
load_redis() {
    spawn redis-benchmark -s redis.socket -c 2 -n 100000000 evalsha "$SHA" 0 "$1" >/dev/null
    export LOAD=$SPAWNED
}

expect_redis_script() {
    start_redis_with_script
    load_redis 2000
    record_held redis.folded 1000
    script_samples redis.folded >split.folded
    expect_between "$(split_error split.folded "${SPLIT[@]}")" 0 10 "the largest error"
    expect_between "$(whole_share split.folded "f_$SHA")" 90 100 "the share of whole stacks"
    expect_possible_pairs split.folded "$CALLS"
    expect_stack split.folded ';aeMain;.*;lua_pcall;.*;serve \(user_script:[0-9]+\)_\[j\];browse '
}
