# shellcheck shell=bash
# PHP's workloads, for its tests and benchmarks.
# shellcheck source=qa/support/servers.sh
source "$ROOT/qa/support/servers.sh"

PHP=/usr/bin/php
PHP_SCRIPTS=$WORKLOADS/php
export PHP_MAIN='\{main\}'

# php_options plain|opcache|tracing|function: sets $OPTIONS. The last two are the JIT's modes.
php_options() {
    OPTIONS=(-n)
    [[ $1 != plain ]] || return 0
    # It is built in from 8.5 on.
    [[ $("$PHP" -n -m) == *OPcache* ]] || OPTIONS+=(-d zend_extension=opcache)
    # A script that was written a moment ago would not be cached.
    OPTIONS+=(-d opcache.enable_cli=1 -d opcache.file_update_protection=0)
    [[ $1 == opcache ]] || OPTIONS+=(-d "opcache.jit=$1" -d opcache.jit_buffer_size=16M)
}

# start_php MODE SCRIPT ARGUMENT
start_php() {
    php_options "$1"
    start_workload "$PHP" "${OPTIONS[@]}" "$PHP_SCRIPTS/$2" "$3"
}

# start_fpm MODE DIRECTORY [SETTING...]: serves it through nginx, with two workers. Sets $PORT,
# $MASTER, and $TARGET to the workers' pids.
start_fpm() {
    local fpm
    fpm=/usr/sbin/php-fpm$("$PHP" -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;')
    php_options "$1"
    printf '%s\n' '[global]' "error_log = $PWD/fpm.log" '[www]' "listen = $PWD/fpm.socket" \
        'pm = static' 'pm.max_children = 2' "${@:3}" >fpm.conf
    # It leaves the test's session, and so would outlive it.
    spawn setpriv --pdeathsig TERM "$fpm" "${OPTIONS[@]}" --allow-to-run-as-root --nodaemonize --fpm-config fpm.conf
    MASTER=$SPAWNED
    PORT=$(free_port)
    echo "listen 127.0.0.1:$PORT; root $2;" >site.conf
    mkdir -p temp
    cp "$PHP_SCRIPTS/nginx.conf" .
    spawn /usr/sbin/nginx -e stderr -p . -c nginx.conf >nginx.log 2>&1
    NGINX=$SPAWNED
    wait_until fpm_is_ready
}

fpm_is_ready() {
    TARGET=$(pgrep --delimiter , --parent "$MASTER") && [[ $TARGET == *,* && $(ss -Hltn "sport = $PORT") ]]
}

# load_fpm PATH: until the test ends. Sets $LOAD to the client's pid.
load_fpm() {
    spawn wrk -t1 -c2 -d300s "http://127.0.0.1:$PORT$1" >/dev/null
    export LOAD=$SPAWNED
}

stop_fpm() {
    kill "$MASTER" "$NGINX"
    wait "$MASTER" "$NGINX" || true
}

# expect_php_shapes MODE
expect_php_shapes() {
    local calling busy main='^\{main\};App\\assorted;'
    start_php "$1" shapes.php assorted
    record_held shapes.folded 500 lines=yes
    expect_between "$(whole_share shapes.folded '\{main\}|App\\switched')" 95 100 "whole stacks"
    expect_stack functions "$main"'App\\計算;App\\größe;App\\spin$'
    expect_stack functions "$main"'(App\\descend;)+App\\spin$'
    expect_stack functions "$main"'App\\outer;App\\middle;App\\inner;App\\spin$'
    expect_stack functions "$main"'App\\Model::__call;App\\spin$'
    expect_stack functions "$main"'App\\Model::__destruct;App\\spin$'
    expect_stack functions "$main"'\{include\};App\\spin$'
    expect_stack shapes.folded 'sorting [^;]*;usort_\[j\];.*;zend_call_function[^;]*;App\\compare '
    expect_stack shapes.folded 'assorted [^;]*;.*zend_std_read_property.*;App\\Model::__get '
    expect_stack shapes.folded ';_start;.*matching .*pcre2_jit_match[^;]*;\[generated code\]$'
    "$PHP" -r 'exit(PHP_VERSION_ID < 80100 ? 0 : 1);' || expect_stack functions '^App\\switched;App\\spin$'
    expect_share shapes.folded ';execute_ex' 0 3
    calling=$(grep -n 'the calling line' "$PHP_SCRIPTS/shapes.php" | cut -d: -f1)
    busy=$(grep -n 'the busy line' "$PHP_SCRIPTS/shapes.php" | cut -d: -f1)
    expect_share shapes.folded "shapes.php:$calling\\)_\\[j\\];[^;]*größe " 95 100 'größe '
    # Compiled code does not keep its place.
    [[ $1 == tracing || $1 == function ]] ||
        expect_share shapes.folded "spin \\([^;]*shapes.php:$busy\\)" 90 100 'spin '
    stop_workload
}

# expect_compiled: the running workload is mostly in the JIT's code.
expect_compiled() {
    record_target native.folded 100 frames=native
    expect_share native.folded '^[^;]*;_start;.*;execute_ex;\[PHP JIT code\]' 50 100
}
