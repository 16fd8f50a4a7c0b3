# shellcheck shell=bash
# Whole stacks and named frames on stock programs, beside `perf record --call-graph dwarf`. Both
# sample for 5 s at 999 Hz, native frames only and without inlined ones.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
need_root "for kernel frames and real-time holders"
need_flamegraph_scripts
LENGTH=5 STOPS=50

# One test of wholeness for both: within three frames of its base, a stack has a function that
# threads start in; or it is the kernel's alone, as in exit.
FIRST_FUNCTIONS='_start|__libc_start_main[^;]*|_*clone3?|start_thread|_dl_start[^;]*|_dl_init|runtime\.(goexit|mcall|mstart|morestack|sigtramp|rt0_go)(\.abi0)?'
WHOLE="^[^;]*(;[^;]*)?(;[^;]*)?;($FIRST_FUNCTIONS)(;|\$)|^[^;]*(;[^;]*_\\[k\\])+\$"

# named_share FILE: of the frames after the process name, weighted by samples.
named_share() {
    awk '{ n = $NF; sub(/ [^ ]*$/, ""); count = split($0, frames, ";")
           for (i = 2; i <= count; i++) if (frames[i] != "[truncated]") {
               all += n; named += n * (frames[i] !~ /^\[/) } }
         END { printf "%.2f\n", 100 * named / all }' "$1"
}

# Shares differ by chance between two recordings, so the verdict is on perf's own addresses: how
# many of its user frames it names, and how many of the same we do.
count_names_at_perfs_addresses() {
    perf script -i perf.data --no-inline -F ip,sym,dso 2>/dev/null |
        awk '$NF ~ /^\(\/[^\/]/ { frames[substr($NF, 2, length($NF) - 2) " " $1 " " ($2 != "[unknown]")]++ }
             END { for (frame in frames) print frame, frames[frame] }' >frames
    cut -d ' ' -f 1 frames | sort -u | while read -r file; do
        [[ -f $file ]] || continue
        awk -v file="$file" '$1 == file' frames >of-file
        cut -d ' ' -f 2 of-file | image-names "$file" offsets | cut -c 1 | paste -d ' ' of-file -
    done | awk '{ all += $4; theirs += $3 * $4; ours += ($5 != "-") * $4 }
        END { printf "%.2f %.2f\n", 100 * ours / all, 100 * theirs / all }'
}

# compare NAME pid=LIST, or compare NAME -- COMMAND...
compare() {
    local name=$1 ours theirs
    shift
    local ours_words=("$@") perfs_words=("$@")
    if [[ $1 == pid=* ]]; then
        ours_words+=("seconds=$LENGTH")
        perfs_words=(-p "${1#pid=}" -- sleep "$LENGTH")
    fi
    record frames=native inlines=no "${ours_words[@]}" >/dev/null
    HOME=$PWD perf record -q -o perf.data --no-buildid-cache -e cpu-clock -F 999 --call-graph dwarf \
        "${perfs_words[@]}" >/dev/null
    perf script -i perf.data --no-inline -F comm,pid,time,event,ip,sym,dso 2>/dev/null |
        "$FLAMEGRAPH_SCRIPTS/stackcollapse-perf.pl" --kernel >perf.folded
    grep -v '\[truncated\]' out.folded >unmarked.folded
    figure "$name: whole stacks, of $(quality samples) with $(quality lost) lost" \
        "$(calculate "100 * $(folded_count unmarked.folded "$WHOLE") / $(quality samples)")" % at-least 99.5
    figure "  perf" "$(folded_share perf.folded "$WHOLE")" %
    figure "  named frames" "$(named_share out.folded)" %
    figure "  perf" "$(named_share perf.folded)" %
    read -r ours theirs < <(count_names_at_perfs_addresses)
    figure "  named, of the user frames that perf found, against its own share" "$ours" % at-least "$theirs"
    awk '/\[truncated\]/ { print "    truncated:", $NF, substr($0, 1, 200) }' out.folded | sort -k 2rn | sed -n 1,3p
    rm perf.data
}

compare_stopped() {
    local agreed=0
    for _ in $(seq "$STOPS"); do
        ! agrees_with_eu_stack "$1" || agreed=$((agreed + 1))
        sleep 0.01
    done
    figure "  stops, of $STOPS, at which every address is as eu-stack has it" "$agreed" "" at-least "$STOPS"
}

bench_redis() {
    local port server
    port=$(free_port)
    spawn redis-server --bind 127.0.0.1 --port "$port" --save '' >/dev/null
    server=$SPAWNED
    wait_until redis-cli -p "$port" ping &>/dev/null
    spawn redis-benchmark -p "$port" -r 100000 -t set,get,lpush,zadd -n 200000 -P 16 -q -l >/dev/null
    compare redis "pid=$server"
    compare_stopped "$server"
    kill "$SPAWNED" "$server"
}

bench_nginx() {
    local port server
    port=$(free_port)
    head -c 20000 "$ROOT/COPYING" >index.html
    cat >nginx.conf <<END
daemon off; master_process off; pid nginx.pid; events {}
http { access_log off; gzip on; gzip_comp_level 1; server { listen 127.0.0.1:$port; root .; } }
END
    spawn nginx -p "$PWD" -e nginx.log -c nginx.conf
    server=$SPAWNED
    wait_until test -s nginx.pid
    spawn wrk -t 1 -c 16 -d 120 -H 'Accept-Encoding: gzip' "http://127.0.0.1:$port/" >/dev/null
    compare nginx "pid=$server"
    compare_stopped "$server"
    kill "$SPAWNED" "$server"
}

find_backends() {
    backends=$(pgrep -d , -P "$1" -f 'postgres \[local\]') && [[ $backends == *,* ]]
}

bench_postgresql() {
    local bin server backends as=(setpriv --reuid postgres --regid postgres --clear-groups)
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
    install -d -o postgres pg
    "${as[@]}" "$bin/initdb" -A trust --no-sync -D pg/data >/dev/null
    spawn "${as[@]}" "$bin/postgres" -D pg/data -k "$PWD/pg" -h '' -F 2>pg.log
    server=$SPAWNED
    wait_until "${as[@]}" "$bin/pg_isready" -q -h "$PWD/pg"
    "${as[@]}" "$bin/pgbench" -h "$PWD/pg" -i -q -s 2 postgres 2>/dev/null
    spawn "${as[@]}" "$bin/pgbench" -h "$PWD/pg" -n -c 2 -T 120 postgres &>/dev/null
    wait_until find_backends "$server"
    compare PostgreSQL "pid=$backends"
    compare_stopped "${backends%%,*}"
    kill -INT "$SPAWNED" "$server"
    wait "$server"
}

bench_python() {
    spawn /usr/bin/python3 -c '
import ast, inspect, json, re
source = inspect.getsource(inspect)
while True:
    text = ast.dump(ast.parse(source))
    json.loads(json.dumps(sorted(re.findall(r"\w+", text))))'
    sleep 0.5
    compare python3 "pid=$SPAWNED"
    compare_stopped "$SPAWNED"
    kill "$SPAWNED"
}

bench_gcc() {
    compare "gcc build" -- make -s -B -j "$(nproc)" -C "$ROOT" BUILD="$PWD/build" \
        "$PWD/build/obj/lib.a"
}

bench_go() {
    GOCACHE=$BUILT/go-cache GOPATH=$PWD/go go build -o go-service "$ROOT/qa/workloads/service.go"
    spawn ./go-service 600
    compare Go "pid=$SPAWNED"
    kill "$SPAWNED"
}

bench_rust() {
    rustc -O --edition 2021 -o rust-service "$ROOT/qa/workloads/service.rs"
    spawn ./rust-service
    compare Rust "pid=$SPAWNED"
    compare_stopped "$SPAWNED"
    kill "$SPAWNED"
}

# PROGRAMS=nginx measures one.
for program in ${PROGRAMS:-redis nginx postgresql python gcc go rust}; do
    "bench_$program"
done
