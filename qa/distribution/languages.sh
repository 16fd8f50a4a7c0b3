# shellcheck shell=bash
# Each of a release's own runtimes, through its own pmcd and pmlogger. qa/distribution/run runs this.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/logger.sh
source "$ROOT/qa/support/logger.sh"
# shellcheck source=qa/support/lua.sh
source "$ROOT/qa/support/lua.sh"

QUARTERS=$WORKLOADS/quarters
NEWEST_LUA=$(find /usr/bin -name 'lua5.*' | sort -V | tail -n 1)

wrap_test() {
    "$ROOT/qa/sandbox" "$@"
}

note_version() {
    echo "$*" >>"$BUILT/versions"
}

replay_is_whole() {
    pmflamegraph replay -a archive --job "$JOB" -o replayed.folded 2>replay.log && cmp -s "$1" replayed.folded
}

# Profiles $TARGET through the agent, and leaves in replayed.folded what the archive gives back.
profile_and_replay() {
    local stored
    note_version "PCP $(pmconfig PCP_VERSION | cut -d = -f 2)"
    start_shipped_logger archive '100 msec'
    wait_until pmdumplog -l archive &>/dev/null
    start_job "pid=$TARGET" hz=997
    wait_until job_has_more_samples "$JOB" 800
    stored=$(stop_job)
    wait_until replay_is_whole "$stored"
    stop_shipped_logger
}

# Whether doctor's line is of a version that came after all that are known.
is_too_new() {
    local pattern='runtime [A-Za-z]+ ([0-9]+\.[0-9]+).* builds of [0-9.]+ to ([0-9.]+) are known'
    if [[ $1 == *'only Node.js '* ]]; then
        [[ $1 =~ ([0-9]+)\ can\ be\ read ]] &&
            (($(node -p 'parseInt(process.versions.node)') > BASH_REMATCH[1]))
    else
        [[ $1 =~ $pattern ]] && dpkg --compare-versions "${BASH_REMATCH[1]}" gt "${BASH_REMATCH[2]}"
    fi
}

# expect_quarters RUNTIME COMMAND...
expect_quarters() {
    local runtime=$1 verdict
    shift
    start_workload "$@"
    verdict=$(pmflamegraph doctor -p "$TARGET" | grep -F "  runtime $runtime") ||
        [[ $verdict ]] || fail "doctor does not name $runtime"
    profile_and_replay
    # sid gets a new version of something every few months, and no change of ours is to blame.
    if [[ $QA_SUITE == sid ]] && is_too_new "$verdict"; then
        expect_contains "$(pmflamegraph get "$JOB" -o job.json 2>&1)" 'frames are missing'
        expect_files_lack '_[j]' replayed.folded
        note_version "NOT READ, as it is newer than all that are known:${verdict%%:*}"
        return
    fi
    note_version "$(sed -E 's/^ *runtime //; s/:.*//' <<<"$verdict")"
    # A sample is late if the machine is busy.
    grep -vF '[late sample]' replayed.folded >held.folded
    language_stacks held.folded | grep -v '^\[none\]' >functions
    expect_between "$(split_error functions 'heavy;.*spin' 75 'light;.*spin' 25)" 0 10 "the error"
    expect_share functions '(heavy|light)' 80 100
    expect_share functions '^\[broken\]' 0 5
    expect_between "$(folded_count functions)" 200 1000000 "the number of samples with its frames"
}

test_python() {
    expect_quarters Python python3 "$QUARTERS/quarters.py"
}

test_java() {
    javac -d . "$QUARTERS/Quarters.java"
    expect_quarters Java java Quarters
}

test_luajit() {
    expect_quarters LuaJIT luajit "$QUARTERS/quarters.lua"
}

test_node() {
    expect_quarters Node.js node "$QUARTERS/quarters.mjs"
}

test_perl() {
    expect_quarters Perl perl "$QUARTERS/quarters.pl"
}

test_ruby() {
    expect_quarters Ruby ruby "$QUARTERS/quarters.rb"
}

test_lua() {
    expect_quarters Lua "$NEWEST_LUA" "$QUARTERS/quarters.lua"
    stop_workload
    grep -q '_\[j\]' replayed.folded || return 0
    expect_lua_shapes "$NEWEST_LUA"
}

test_php() {
    expect_quarters PHP php "$QUARTERS/quarters.php"
}

test_php_with_its_jit() {
    expect_quarters PHP php -dopcache.{enable_cli=1,jit=tracing,jit_buffer_size=16M,file_update_protection=0} \
        "$QUARTERS/quarters.php"
    grep -q '_\[j\]' replayed.folded || return 0
    pmflamegraph replay -a archive --job "$JOB" --frames native -o native.folded
    expect_share native.folded ';_start;.*;execute_ex;\[PHP JIT code\]' 50 100
}

test_a_script_in_redis() {
    start_redis_with_script
    load_redis 2000
    profile_and_replay
    expect_share replayed.folded ';lua_pcall;.*;serve [^;]*;browse [^;]*;query [^;]*;spin ' 20 60
    note_version "Redis $(redis-server --version | sed -E 's/.* v=([^ ]*).*/\1/')"
}

test_stripped_go() {
    build_go app names.go -ldflags='-s -w'
    spawn ./app 1000000
    TARGET=$SPAWNED
    wait_until grep -qx app "/proc/$TARGET/comm"
    profile_and_replay
    expect_share replayed.folded ';main\.main;.*;main\.step_\[i\]' 40 100
    note_version "Go $(go env GOVERSION | tr -d go)"
}
