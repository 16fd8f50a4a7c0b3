# shellcheck shell=bash
# For tests and benchmarks of kind=alloc and kind=heap, on the programs of qa/workloads/memory.
# Outside a guest, they set no probes.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

MEMORY=$ROOT/qa/workloads/memory
PROBES=probes=no
[[ -z ${QA_GUEST:-} ]] || PROBES=probes=yes

# build_blocks [FLAG...]
build_blocks() {
    compile blocks "${CC:-gcc}" -O2 -g -pthread "$MEMORY/blocks.c" "$@"
}

# build_objects [FLAG...]: the Go program, with the runtime's records.
build_objects() {
    build_go objects memory/objects.go "$@" "$MEMORY/records.go"
}

# own_libraries [LIBRARY...]: sets $OWN to a command in front of which programs run on copies of
# the C library and of those, so that no file of the system is probed.
own_libraries() {
    local library preloaded=''
    mkdir -p own
    for library in libc.so.6 "$@"; do
        cp -L "$(PATH=$PATH:/sbin ldconfig -p | awk -v name="$library" '$1 == name && /64/ { print $NF; exit }')" own/
        [[ $library == libc.so.6 ]] || preloaded+=" $PWD/own/$library"
    done
    # shellcheck disable=SC2034
    OWN=(env "LD_LIBRARY_PATH=$PWD/own" "LD_PRELOAD=$preloaded")
}

# own_java: likewise sets $JAVA, to run the workload on a copy of libjvm.so.
own_java() {
    local home
    home=$(dirname "$(dirname "$(realpath "$(command -v java)")")")
    javac -d . "$MEMORY/Objects.java"
    cp -rs "$home" jdk
    cp --remove-destination "$home/bin/java" jdk/bin/
    cp --remove-destination "$home/lib/libjli.so" jdk/lib/
    cp --remove-destination "$home/lib/server/libjvm.so" jdk/lib/server/
    # shellcheck disable=SC2034
    JAVA=(jdk/bin/java -XX:+UseSerialGC -XX:-UsePerfData -XX:TieredStopAtLevel=1)
}

# record_memory KEY=VALUE... -- COMMAND...: profiles all that the workload does, and ends the job
# while it still holds its memory.
record_memory() {
    local keys=()
    while [[ $1 != -- ]]; do keys+=("$1") && shift; done
    : >made
    STAY=1 spawn_gated "${@:2}" >>made
    local workload=$SPAWNED
    start_recording "pid=$TARGET" "$PROBES" "${keys[@]}" >top
    open_gate
    until grep -q ^cpu_ns made; do
        kill -0 "$workload" || fail "the workload has died"
        sleep 0.3
    done
    stop_recording
    kill "$workload"
}

# made NAME: a number that the workload has printed.
made() {
    sed -n "s/^$1 //p" made
}

# percent_of NAME [REGEX]: the weight of those stacks, as a percentage of that number.
percent_of() {
    echo $((100 * $(folded_count out.folded "${2:-.}") / $(made "$1")))
}
