# shellcheck shell=bash
# Makes the seeds of a fuzz target: from the target itself, the tests' fixtures and workloads, and
# the inputs that once broke it. With EVERY_VERSION set, of each runtime version that tests know.

# shellcheck source=qa/support/java.sh
source "$ROOT/qa/support/java.sh"
# shellcheck source=qa/support/node.sh
source "$ROOT/qa/support/node.sh"
# shellcheck source=qa/support/luajit.sh
source "$ROOT/qa/support/luajit.sh"
# shellcheck source=qa/support/lua.sh
source "$ROOT/qa/support/lua.sh"
# shellcheck source=qa/support/php.sh
source "$ROOT/qa/support/php.sh"
# shellcheck source=qa/support/dotnet.sh
source "$ROOT/qa/support/dotnet.sh"
# shellcheck source=qa/support/dump.sh
source "$ROOT/qa/support/dump.sh"

SAMPLE_INPUTS=$ROOT/qa/fixtures/inputs

# make_seeds TARGET: fills seeds/, and files/ with what the seeds refer to.
make_seeds() {
    FUZZ_TARGET=$1
    mkdir -p seeds files
    fuzz-cases seed "$1"
    ! declare -F "seed_$1" >/dev/null || "seed_$1"
    local file
    for file in "$SAMPLE_INPUTS/$1"-*.txt "$ROOT/qa/fuzz/found/$1"/*; do
        [[ ! -f $file ]] || cp "$file" seeds
    done
}

# A target whose seeds are all refused would fuzz only the first check of its parser.
expect_seeds_get_through() {
    local target reached
    for target; do
        mkdir "$target"
        cd "$target" || exit
        make_seeds "$target"
        reached=$(fuzz-cases run "$target" seeds/* 2>log) || fail "$target: $(tail -n 5 log)"
        ((reached > 0)) || fail "no seed of $target gets all the way"
        cd ..
    done
}

seed_config() {
    sed -E -e 's/^# ?([a-z_]+ =)/\1/' -e '/^#/d' "$ROOT/etc/flamegraph.conf" >seeds/shipped
}

seed_pprof() {
    local name
    for name in perf-modules folded-fractional; do
        pmflamegraph render "$SAMPLE_INPUTS/$name.txt" -o "$name.pb.gz"
        zcat "$name.pb.gz" >"seeds/$name"
    done
}

seed_speedscope() {
    cp "$SAMPLE_INPUTS"/speedscope-*.json seeds
}

seed_cpuprofile() {
    cp "$SAMPLE_INPUTS"/*.cpuprofile seeds
}

seed_eu_stack() {
    cp "$SAMPLE_INPUTS/eu-stack.txt" seeds
}

seed_any_format() {
    cp "$SAMPLE_INPUTS"/*.txt seeds
    gzip <"$SAMPLE_INPUTS/gdb-threads.txt" >seeds/gzipped
    iconv -t UTF-16 <"$SAMPLE_INPUTS/jstack-dumps.txt" >seeds/wide
    pmflamegraph render "$SAMPLE_INPUTS/perf-modules.txt" -o seeds/profile.pb.gz
}

# tiny NAME FLAG...
tiny() {
    cc -O1 -shared -fPIC -nostdlib -fno-toplevel-reorder -ffile-prefix-map="$ROOT"=. \
        -Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=16 \
        "$ROOT/qa/workloads/tiny.c" -o "seeds/$1" "${@:2}"
}

seed_elf() {
    tiny dwarf5 -g
    tiny dwarf4 -gdwarf-4 -fno-asynchronous-unwind-tables -Wl,--hash-style=sysv,-z,ibtplt
    tiny compressed -g -gz -Wl,--no-eh-frame-hdr
    tiny no-tables -s -fno-asynchronous-unwind-tables -fno-plt
    cp seeds/dwarf5 symbols
    objcopy --only-keep-debug --strip-debug symbols
    xz -0 --force --keep symbols
    objcopy --strip-all --add-section .gnu_debugdata=symbols.xz --add-gnu-debuglink=symbols \
        seeds/dwarf5 seeds/embedded
    llvm-objcopy --strip-sections seeds/dwarf5 seeds/no-sections
}

seed_go_tables() {
    build_go files/go names.go -ldflags='-s -w'
}

record_scenes() {
    need_root "to stop a workload's threads"
    fuzz-cases seed "$FUZZ_TARGET" "$SPAWNED" "$([[ ${EVERY_VERSION:-} ]] && echo 12 || echo 2)"
    kill -KILL "$SPAWNED"
    wait "$SPAWNED" 2>/dev/null || true
}

# scenes_of COMMAND...
scenes_of() {
    start_workload "$@"
    record_scenes
}

# waits_of COMMAND...
waits_of() {
    start_stuck "$@"
    record_scenes
}

# conda_program NAME VERSION [PROGRAM]
conda_program() {
    "$ROOT/qa/conda-prefix" "$1=$2" | sed "s|\$|/bin/${3:-$1}|"
}

seed_dotnet() {
    local version
    build_dotnet_workload
    for version in 8 ${EVERY_VERSION:+9 10}; do
        scenes_of "$(dotnet_home "$version")/dotnet" Shop.dll shapes
        [[ ${EVERY_VERSION:-} ]] || return 0
        scenes_of "$(dotnet_home "$version")/dotnet" Shop.dll split 0
    done
}

seed_go() {
    build_go files/service service.go -ldflags='-s -w'
    spawn files/service 600
    record_scenes
}

seed_go_records() {
    local flags
    for flags in -s ${EVERY_VERSION:+-w}; do
        build_go "files/objects$flags" memory/objects.go "-ldflags=$flags" "$WORKLOADS/memory/records.go"
        spawn "files/objects$flags" steady 600000 >said
        record_scenes
    done
}

seed_go_waits() {
    build_go files/parked parked.go -ldflags=-s
    waits_of files/parked 4
}

seed_hotspot_waits() {
    local version java
    build_java_workloads
    for version in 17 ${EVERY_VERSION:+8 21 25}; do
        java=$(java_home "$version")/bin/java
        waits_of "$java" -Xmx64m Stuck waits
        ((version < 21)) || waits_of "$java" -Xmx64m Stuck virtual 4
        ((version < 25)) || waits_of "$java" -Xmx64m Stuck virtual-monitors
    done
}

seed_hotspot() {
    local version java
    build_java_workloads
    for version in 17 ${EVERY_VERSION:+8 11 21 25}; do
        java=$(java_home "$version")/bin/java
        scenes_of "$java" -Dwarm=200 Shapes calls
        [[ ${EVERY_VERSION:-} ]] || return 0
        scenes_of "$java" -Dwarm=1000 Shapes library
        scenes_of "$java" -Dwarm=1 -Xint Shapes calls
        ((version < 21)) || scenes_of "$java" -Dwarm=50 Shapes virtual
    done
}

seed_lua() {
    local version
    for version in 5.4 ${EVERY_VERSION:+5.1 5.2 5.3}; do
        scenes_of "lua$version" "$WORKLOADS/lua/shapes.lua"
    done
    [[ ${EVERY_VERSION:-} ]] || return 0
    start_redis_with_script
    load_redis 2000
    SPAWNED=$TARGET record_scenes
}

seed_luajit() {
    copy_lua_workloads
    scenes_of luajit run.lua shapes nojit
    [[ ${EVERY_VERSION:-} ]] || return 0
    build_luajit_without_gc64
    scenes_of luajit run.lua shapes
    scenes_of luajit run.lua inlined
    scenes_of ./luajit-without-gc64 run.lua shapes
}

seed_perl() {
    local version
    scenes_of /usr/bin/perl "$WORKLOADS/perl/shapes.pl" assorted
    for version in ${EVERY_VERSION:+5.26 5.44}; do
        scenes_of "$(conda_program perl "$version")" "$WORKLOADS/perl/shapes.pl" assorted
    done
}

seed_php() {
    start_php plain shapes.php assorted
    record_scenes
    [[ ${EVERY_VERSION:-} ]] || return 0
    start_php tracing shapes.php assorted
    record_scenes
    PHP=$(conda_program php 7.4) start_php opcache shapes.php assorted
    record_scenes
    PHP=$(conda_program php 8.5) start_php function shapes.php assorted
    record_scenes
}

seed_python() {
    local version script=$WORKLOADS/python/shapes.py
    scenes_of /usr/bin/python3 "$script" assorted
    [[ ${EVERY_VERSION:-} ]] || return 0
    for version in 3.9 3.10 3.12 3.13 3.14 3.15; do
        scenes_of "$(conda_program python "$version" python3)" "$script" assorted
    done
    scenes_of /usr/bin/python3 "$script" threads
    scenes_of "$(conda_program python 3.14 python3)" "$script" second_interpreter
    scenes_of env PYTHON_JIT=1 "$(conda_program python 3.14 python3)" "$WORKLOADS/python/split.py" 100
}

postgres_answers() {
    "$POSTGRES/psql" -XAt -h "$PWD/pg" -U postgres -c "$1" >answer && [[ -s answer ]]
}

# One backend holds a lock, and the scene is of another that waits for it.
seed_postgres_locks() {
    local server as=(setpriv --reuid postgres --regid postgres --clear-groups)
    POSTGRES=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
    install -d -o postgres pg
    "${as[@]}" "$POSTGRES/initdb" -A trust --no-sync -D pg/data >/dev/null
    spawn "${as[@]}" "$POSTGRES/postgres" -D pg/data -k "$PWD/pg" -h '' -F 2>pg.log
    server=$SPAWNED
    wait_until "$POSTGRES/pg_isready" -q -h "$PWD/pg"
    spawn "$POSTGRES/psql" -X -h "$PWD/pg" -U postgres -c 'select pg_advisory_lock(1), pg_sleep(600)' &>holder.log
    wait_until postgres_answers "select pid from pg_locks where locktype = 'advisory'"
    spawn "$POSTGRES/psql" -X -h "$PWD/pg" -U postgres -c 'select pg_advisory_lock(1)' &>waiter.log
    wait_until postgres_answers "select pid from pg_stat_activity where wait_event = 'advisory'"
    fuzz-cases seed "$FUZZ_TARGET" "$(<answer)" 1
    kill -QUIT "$server"
    wait "$server" || true
    rm -r pg
}

seed_python_waits() {
    local version python
    for version in system ${EVERY_VERSION:+3.9 3.12 3.13 3.14}; do
        python=/usr/bin/python3
        [[ $version == system ]] || python=$(conda_program python "$version" python3)
        waits_of "$python" "$WORKLOADS/python/stuck.py" waits
        waits_of "$python" "$WORKLOADS/python/stuck.py" tasks 4
    done
}

seed_ruby() {
    local version script=$WORKLOADS/ruby/shapes.rb
    scenes_of /usr/bin/ruby "$script" assorted
    [[ ${EVERY_VERSION:-} ]] || return 0
    for version in 2.7 3.3 3.4 4.0; do
        scenes_of "$(conda_program ruby "$version")" "$script" assorted
    done
    scenes_of "$(conda_program ruby 4.0)" --yjit "$script" assorted
}

seed_v8() {
    local version node
    for version in 18 ${EVERY_VERSION:+20 22 24}; do
        node=$(node_command "$version")
        scenes_of "$node" "$WORKLOADS/node/shapes.mjs" requests
        [[ ${EVERY_VERSION:-} ]] || return 0
        scenes_of "$node" "$WORKLOADS/node/shapes.mjs" library
        scenes_of "$node" "$WORKLOADS/node/shapes.mjs" wasm
        scenes_of "$node" --no-opt --no-sparkplug "$WORKLOADS/node/shapes.mjs" requests
    done
}
