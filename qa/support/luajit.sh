# shellcheck shell=bash
# LuaJIT's workloads, for its tests and benchmarks.

# The shares of qa/workloads/luajit/gateway.lua, for split_error.
export GATEWAY_SPLIT=(';login ' 50 ';search ' 30 ';report ' 20)

# Prints the calls that gateway.lua makes, and those that run.lua and nginx.conf make around it.
gateway_calls() {
    printf '(main chunk);%s\n' 'serve;login;spin' 'serve;search;rank;spin' \
        'serve;report;pcall;rank' require ngx.say string.format tonumber __index __call write flush
}

copy_lua_workloads() {
    cp "$WORKLOADS"/luajit/* .
}

# Builds ./luajit-without-gc64 on the LuaJIT of TeX Live, which is Debian's only such library.
build_luajit_without_gc64() {
    cc -O2 -o luajit-without-gc64 "$WORKLOADS/luajit/host.c" -l:libtexluajit.so.2
}

nginx_listens() {
    kill -0 "$SPAWNED" 2>/dev/null || fail "nginx ended: $(cat nginx.log)"
    [[ $(ss -Hltn "sport = $PORT") ]]
}

# start_nginx on|off [LAUNCHER]: with the compiler so. Sets $TARGET and $PORT.
start_nginx() {
    copy_lua_workloads
    PORT=$(free_port)
    echo "listen 127.0.0.1:$PORT;" >site.conf
    echo "jit.$1()" >mode.lua
    mkdir -p temp
    TARGET=
    # It may run as another user.
    install -m 666 /dev/null nginx.pid
    "${2:-spawn}" /usr/sbin/nginx -e stderr -p . -c nginx.conf >nginx.log 2>&1
    export TARGET=${TARGET:-$SPAWNED}
    wait_until nginx_listens
}

# load_nginx PATH: until the test ends. Sets $LOAD to the client's pid.
load_nginx() {
    spawn wrk -t1 -c4 -d300s "http://127.0.0.1:$PORT$1" >/dev/null
    export LOAD=$SPAWNED
}
