# shellcheck shell=bash
# For tests and benchmarks of Node.js. Source runtimes.sh first.

# shellcheck disable=SC2034 # for those who source this
REQUEST_SPLIT=(';parse ' 50 ';query ' 30 ';render ' 20)

# node_command VERSION
node_command() {
    if [[ $(uname -m) == aarch64 ]]; then
        echo /usr/bin/node # the guest has only one
    elif (($1 == 18)); then
        "$ROOT/qa/debian-node"
    elif [[ $(/usr/bin/node --version) == "v$1".* ]]; then
        echo /usr/bin/node
    else
        "$ROOT/qa/conda-prefix" "nodejs=$1" | sed 's|$|/bin/node|'
    fi
}

# start_node VERSION SHAPE [FLAG...]
start_node() {
    local node
    need_root "to hold threads"
    node=$(node_command "$1")
    cp "$WORKLOADS/node/shapes.mjs" .
    start_workload "$node" "${@:3}" shapes.mjs "$2"
}

# The samples of the main thread's event loop: the others compile and collect, with no JavaScript.
record_node() {
    record_target all.folded "${@:2}"
    grep -E ';uv_run[ ;]|_\[j\]|;\[(late sample|unreadable language frames|truncated)\]' \
        all.folded >"$1"
}

# expect_possible_calls FILE: of the functions that the workload defines.
expect_possible_calls() {
    own_functions "$1" >own.folded
    possible_calls >possible
    expect_possible_pairs own.folded possible
}

# Drops Node's own functions, and inlined native ones, which look like them with lines=yes.
own_functions() {
    sed -E 's/;[^;]* \((node:[^;]*|[^;]*\.(c|cc|h|S|tcc):[0-9]+)\)_\[[ij]\]//g' "$1"
}

possible_calls() {
    printf 'turn;%s\n' 'handle;'{parse,query,render}';spin;mix' 'calls;relay;tiny' \
        'library;sortRecords;'{'Record;mix',compare} 'library;decode;revive;spin' 'library;search' \
        'drive;outer;inner' 'churn;young' 'descend;descend;spin' \
        'reload;(anonymous);'{'evenOuter;evenInner','oddOuter;oddInner'}';spin'
}
