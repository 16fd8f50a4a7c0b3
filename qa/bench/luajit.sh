# shellcheck shell=bash
# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"
# shellcheck source=qa/support/luajit.sh
source "$ROOT/qa/support/luajit.sh"
# Requests of 100 us in nginx under wrk, and the same in a standalone build without GC64.
need_root "to hold threads"

SAMPLES=8000

# gateway_figures LABEL
gateway_figures() {
    record_target all.folded "$SAMPLES"
    # nginx also works outside Lua: those samples have no language frames, and lack none.
    grep -E '_\[j\]|;\[(late sample|unreadable language frames|truncated)\]' all.folded >lua.folded
    accuracy_figures "$1" lua.folded '\(main chunk\)' calls "${GATEWAY_SPLIT[@]}"
}

gateway_calls >calls
copy_lua_workloads
build_luajit_without_gc64
start_workload ./luajit-without-gc64 run.lua gateway
gateway_figures "LuaJIT without GC64"
cost_figure "LuaJIT without GC64"
stop_workload

throughput() {
    wrk -t1 -c4 -d1s "http://127.0.0.1:$PORT/gateway" | awk '/^Requests\/sec/ { print $2 }'
}

for compiler in on off; do
    start_nginx "$compiler"
    load_nginx /gateway
    gateway_figures "LuaJIT in nginx, compiler $compiler"
    kill "$LOAD"
    MOST_LOSS=0.5 cost_figure "LuaJIT in nginx, compiler $compiler"
    kill "$TARGET"
done
