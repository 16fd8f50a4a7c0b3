# shellcheck shell=bash
# The recipe for a server that hangs, on the real servers that it names.
# shellcheck source=qa/support/recipes.sh
source "$ROOT/qa/support/recipes.sh"

wrap_test() {
    BUILD=$BUILT with_own_cgroups "$ROOT/qa/sandbox" "$@"
}

UNITS=/sys/fs/cgroup/system.slice

# recipe_shows N TEXT...
recipe_shows() {
    follow "A server that hangs" "$1" >/dev/null && has said "${@:2}" && ! grep -q ': idle' said
}

is_listening() { grep -qsi ":$(printf %04x "$1") " /proc/net/tcp /proc/net/tcp6; }

# request PORT PATH: and never reads the answer.
request() {
    local socket
    exec {socket}<>"/dev/tcp/127.0.0.1/$1"
    printf 'GET %s HTTP/1.0\r\n\r\n' "$2" >&"$socket"
}

test_postgresql_under_pgbench() {
    as=(setpriv --reuid postgres --regid postgres --clear-groups)
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
    install -d -o postgres pg
    "${as[@]}" "$bin/initdb" -A trust --no-sync -D pg/data >/dev/null
    spawn in_cgroup $UNITS/postgresql.service "${as[@]}" "$bin/postgres" -D pg/data -k "$PWD/pg" -h '' -F 2>pg.log
    server=$SPAWNED
    wait_until "${as[@]}" "$bin/pg_isready" -q -h "$PWD/pg"
    "${as[@]}" "$bin/pgbench" -h "$PWD/pg" -i -q postgres 2>/dev/null
    spawn "${as[@]}" "$bin/pgbench" -h "$PWD/pg" -n -c 8 -T 120 postgres &>/dev/null
    wait_until recipe_shows 1 XactLockTableWait heap_update
    expect_files_lack CheckpointerMain said
    kill -INT "$SPAWNED" "$server"
    wait "$server"
}

test_a_jvm_server_whose_client_does_not_read() {
    port=$(free_port)
    truncate -s 100M large
    spawn_contained "$(java_home 25)/bin/jwebserver" -b 127.0.0.1 -p "$port" >/dev/null
    dockerize shop
    wait_until is_listening "$port"
    request "$port" /large
    wait_until recipe_shows 2 "waiting for its output to be taken" "HTTP-Dispatcher (tid " ", fd " "1 thread: 1 waiting."
}

test_a_threaded_python_server_whose_file_does_not_open() {
    port=$(free_port)
    mkfifo stalled
    spawn in_cgroup $UNITS/files.service /usr/bin/python3 -m http.server -b 127.0.0.1 "$port" >/dev/null
    wait_until is_listening "$port"
    for _ in 1 2 3; do request "$port" /stalled; done
    wait_until recipe_shows 3 "3 threads of python3: sleeping, waiting for a file to open" send_head "3 threads: 3 waiting."
}
