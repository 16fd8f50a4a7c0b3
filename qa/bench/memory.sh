# shellcheck shell=bash
# kind=alloc and kind=heap where they need no probes. qa/bench/allocators.sh has the rest.
# MEMORY_CASES chooses among go, python and node.
# shellcheck source=qa/support/memory-figures.sh
source "$ROOT/qa/support/memory-figures.sh"

if wants go; then
    build_objects -ldflags=-s
    alloc_figures "Go" main.often ./objects split
    leak_figures "Go, large temporaries" ./objects large
    figure "  its share without the collector's headroom" "$(folded_share out.folded 'main.leak$')" %
    leak_figures "Go, temporaries of the leak's size" ./objects same
    figure "  its share without the collector's headroom" "$(folded_share out.folded 'main.leak$')" %
    steady_figure "Go" ./objects steady
fi
if wants python; then
    leak_figures "Python, small objects, no probes" /usr/bin/python3 "$MEMORY/objects.py" small
    steady_figure "Python, no probes" /usr/bin/python3 "$MEMORY/objects.py" steady
fi
if wants node; then
    for shape in arrays buffers small; do
        leak_figures "Node.js, $shape, no probes" node "$MEMORY/objects.mjs" $shape
    done
    steady_figure "Node.js, no probes" node "$MEMORY/objects.mjs" steady
fi
