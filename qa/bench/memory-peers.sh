# shellcheck shell=bash
# Other memory profilers on the workloads of qa/bench/memory.sh. Each is loaded into its target as
# that starts. ASYNC_PROFILER names a libasyncProfiler.so that suits `java`; Debian 12 has none.
# shellcheck source=qa/support/memory-figures.sh
source "$ROOT/qa/support/memory-figures.sh"

RUN_MS=${MEMORY_MS:-1000}

# speed_figure ALONE: after the profiled run.
speed_figure() {
    figure "  speed kept" "$(calculate "100 * $(speed) / $1" 1)" %
}

build_blocks
for shape in large same; do
    ./blocks $shape "$RUN_MS" >made
    alone=$(speed)
    rm -f heaptrack.*
    heaptrack -o heaptrack ./blocks $shape "$RUN_MS" >made 2>/dev/null
    heaptrack_print --flamegraph-cost-type leaked -F out.folded -f heaptrack.* >/dev/null
    figure "heaptrack, C, $shape: the leak's share" "$(folded_share out.folded ';leak')" %
    speed_figure "$alone"
done

python=$("$ROOT/qa/conda-prefix" memray python=3.11)/bin/python3
for shape in small large; do
    "$python" "$MEMORY/objects.py" $shape "$RUN_MS" >made
    alone=$(speed)
    "$python" -m memray run -qf -o memray.bin "$MEMORY/objects.py" $shape "$RUN_MS" >made
    "$python" - >out.folded <<'END'
import memray
for record in memray.FileReader("memray.bin").get_high_watermark_allocation_records():
    print(";".join(frame[0] for frame in reversed(record.stack_trace())) or "none", record.size)
END
    figure "memray, Python, $shape: the leak's share" "$(folded_share out.folded ';leak')" %
    speed_figure "$alone"
done

if [[ ! -e ${ASYNC_PROFILER:-} ]]; then
    echo "  async-profiler is NOT MEASURED: set ASYNC_PROFILER to its libasyncProfiler.so"
    exit
fi
javac -d . "$MEMORY/Objects.java"
java -XX:+UseSerialGC Objects split "$((3 * RUN_MS))" >made
alone=$(speed)
java -XX:+UseSerialGC "-agentpath:$ASYNC_PROFILER=start,event=alloc,total,collapsed,file=out.folded" Objects split "$((3 * RUN_MS))" >made
figure "async-profiler, Java: error of a share of 75%" "$(calculate "sqrt(($(folded_share out.folded Objects.often) - 75) ^ 2)" 1)" points
figure "  error of the total" "$(calculate "sqrt((100 * $(folded_count out.folded) / $(made bytes) - 100) ^ 2)" 1)" %
speed_figure "$alone"
