# shellcheck shell=bash
# kind=alloc and kind=heap with probes. They run in a guest whose clock counts instructions, so its
# figures hardly vary, but are not a real processor's. MEMORY_CASES chooses among alloc, heap,
# others, python, node, java and redis.
if [[ -z ${QA_GUEST:-} ]]; then
    cd "$ROOT" && exec qa/guest/run amd64 env "MEMORY_CASES=${MEMORY_CASES:-}" qa/bench/run qa/bench/allocators.sh
fi
# shellcheck source=qa/support/probes.sh
source "$ROOT/qa/support/probes.sh"
# shellcheck source=qa/support/memory-figures.sh
source "$ROOT/qa/support/memory-figures.sh"

RUN_MS=${MEMORY_MS:-10000} ALONE_MS=1000

# fill_redis FUNCTION COMMAND WORD...: as redis-benchmark takes them.
fill_redis() {
    local function=$1
    shift
    printf 'flushall\nmemory purge\n' | redis-cli "${REDIS_AT[@]}" >/dev/null
    start_recording "pid=$REDIS" kind=heap >top
    redis-benchmark "${REDIS_AT[@]}" -q -c 2 -P 64 -r 100000000 -n "$((RUN_MS * 15))" "$@" >/dev/null
    stop_recording
    figure "heap, redis filled by $1: that command's share" "$(folded_share out.folded ";$function")" % at-least 70
    figure "  the share of reading requests" "$(folded_share out.folded ";processMultibulkBuffer")" %
}

build_blocks
own_libraries
if wants alloc; then
    alloc_figures "C" ';often;' "${OWN[@]}" ./blocks split
    figure "  its allocations, under the profiler" "$(calculate "$(made calls) / $(made cpu_ns) * 1e9" 0)" "a second"
    alloc_figures "C, 5 threads" ';often;' "${OWN[@]}" ./blocks threads
fi
if wants heap; then
    leak_figures "C, large temporaries" "${OWN[@]}" ./blocks large
    leak_figures "C, temporaries of the leak's size" "${OWN[@]}" ./blocks same
    leak_figures "C, the same, outliving bursts" "${OWN[@]}" ./blocks lasting
    steady_figure "C" "${OWN[@]}" ./blocks steady
fi
if wants python; then
    for shape in small large; do
        leak_figures "Python, $shape objects" "${OWN[@]}" /usr/bin/python3 "$MEMORY/objects.py" $shape
    done
    steady_figure "Python" "${OWN[@]}" /usr/bin/python3 "$MEMORY/objects.py" steady
fi
if wants node; then
    for shape in arrays buffers; do
        leak_figures "Node.js, $shape" "${OWN[@]}" node "$MEMORY/objects.mjs" $shape
    done
fi
if wants java; then
    own_java
    for shape in split periodic; do
        alloc_figures "Java, $shape" 'Objects.often.*;byte\[\]$' "${JAVA[@]}" Objects $shape
    done
fi
if wants others; then
    for library in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2; do
        own_libraries $library
        alloc_figures "C on ${library%%.*}" ';often;' "${OWN[@]}" ./blocks split
        leak_figures "C on ${library%%.*}" "${OWN[@]}" ./blocks lasting
    done
fi
if wants redis; then
    own_libraries libjemalloc.so.2
    LD_LIBRARY_PATH=$PWD/own start_redis
    fill_redis saddCommand SADD set "member:__rand_int__:$(printf %080d 0)"
    fill_redis pushGenericCommand RPUSH list "$(printf %0200d 0)"
    fill_redis setCommand SET key:__rand_int__ value
fi
