# shellcheck shell=bash
# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"
# shellcheck source=qa/support/node.sh
source "$ROOT/qa/support/node.sh"
# Requests of about 100 us, and then builtins, callbacks and garbage collection.

SAMPLES=${QA_SAMPLES:-8000}

possible_calls >possible
for version in 18 22; do
    start_node "$version" requests
    record_node out.folded "$SAMPLES"
    own_functions out.folded >own.folded
    accuracy_figures "Node.js $version" own.folded turn possible "${REQUEST_SPLIT[@]}"
    cost_figure "Node.js $version"
    stop_workload

    start_node "$version" library
    record_node out.folded "$SAMPLES"
    figure "Node.js $version in builtins: whole language stacks" \
        "$(whole_share out.folded processImmediate)" % at-least 98
    own_functions out.folded >own.folded
    figure "Node.js $version in builtins: impossible caller and callee pairs" \
        "$(impossible_pairs own.folded possible | wc -l)" pairs at-most 0
    stop_workload
done
