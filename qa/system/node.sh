# shellcheck shell=bash
# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"
# shellcheck source=qa/support/node.sh
source "$ROOT/qa/support/node.sh"

line_of() {
    grep -n -m1 -F "$1" shapes.mjs | cut -d: -f1
}

# frame FUNCTION [TEXT_OF_LINE]: a regular expression for its frame, less the mark.
frame() {
    echo "$1 \\([^;]*/shapes.mjs:$(line_of "${2:-function $1(}")\\)"
}

expect_whole_stacks() {
    expect_between "$(whole_share "$1" processImmediate)" 80 100 "the share of whole stacks"
    expect_possible_calls "$1"
}

expect_requests() {
    record_node out.folded 500
    expect_whole_stacks out.folded
    expect_between "$(split_error out.folded "${REQUEST_SPLIT[@]}")" 0 15 "the error of a share"
    expect_share out.folded "^[^;]*;_start;.*;node::Start;.*;uv_run;.*;Builtins_JSEntry;\
Builtins_JSEntryTrampoline;processImmediate \\(node:internal/timers:[0-9]+\\)_\\[j\\];\
$(frame turn)_\\[j\\];$(frame handle)_\\[[ij]\\];" 70 100
}

expect_current_lines() {
    record_node out.folded 250 lines=yes
    expect_share out.folded \
        "$(frame parse 'the call in parse')_\\[[ij]\\];$(frame spin 'the hot line')" 70 100 ';parse '
}

has_inlined_mix() {
    record_node out.folded 100
    (($(folded_count out.folded "$(frame spin)_\\[[ij]\\];$(frame mix)_\\[i\\]") > 20))
}

test_debians_node_in_a_container_shows_functions_between_native_frames() {
    local node
    node=$(node_command 18)
    cp "$WORKLOADS/node/shapes.mjs" .
    start_contained_workload "$node" shapes.mjs requests
    wait_until has_inlined_mix
    expect_requests
    expect_current_lines
    expect_contains "$(pmflamegraph doctor -p "$TARGET" 2>&1 || true)" \
        "Node.js (V8 $("$node" -p 'process.versions.v8.match(/\d+\.\d+/)[0]')): a profile shows its functions"
}

test_interpreted_functions_have_current_lines() {
    start_node 18 requests --no-opt --no-sparkplug
    expect_current_lines
    expect_whole_stacks out.folded
    expect_share out.folded '_\[j\];Builtins_[A-Za-z]+Handler' 30 100
}

test_baseline_functions_have_current_lines() {
    start_node 18 requests --no-opt --always-sparkplug
    expect_current_lines
    expect_whole_stacks out.folded
}

test_keys_choose_the_frames() {
    start_node 18 requests
    wait_until has_inlined_mix
    record_node out.folded 100 frames=script inlines=no
    expect_share out.folded '^node;processImmediate [^;]*(;[^;]*_\[j\])+$' 70 100
    expect_files_lack '_[i]' out.folded
    record_node out.folded 100 frames=native
    expect_share out.folded ';node::Start;.*;Builtins_JSEntry;.*;\[optimized JavaScript\]' 50 100
    expect_files_lack 'shapes.mjs' out.folded
}

test_prologues_and_epilogues_keep_their_callers() {
    start_node 18 calls --no-turbo-inlining
    record_node out.folded 600
    expect_whole_stacks out.folded
    expect_share out.folded ';calls [^;]*;relay [^;]*;tiny ' 3 100
}

test_stacks_pass_through_builtins_native_code_and_regular_expressions() {
    start_node 18 library
    record_node out.folded 700
    expect_whole_stacks out.folded
    expect_share out.folded ';sortRecords [^;]*;Builtins_ArrayPrototypeSort;.*;compare ' 0.1 100
    expect_share out.folded ';decode .*JsonParse.*;Builtins_JSEntryTrampoline;revive ' 0.1 100
    expect_share out.folded ';search .*;\[regular expression\]' 1 100
}

test_closures_are_named_while_the_collector_moves_them() {
    start_node 18 churn
    record_node out.folded 400
    expect_whole_stacks out.folded
    expect_share out.folded ';young .*Scavenge' 70 100 ';node::Start;.*Scavenge'
}

test_collected_scripts_do_not_lend_their_names() {
    start_node 18 reload --expose-gc
    record_node out.folded 600
    expect_possible_calls out.folded
    expect_share out.folded ';evenOuter [^;]*;evenInner ' 0.1 100
    expect_share out.folded ';oddOuter [^;]*;oddInner ' 0.1 100
}

test_a_stack_deeper_than_the_kernels_copy_is_whole() {
    start_node 18 deep
    record_node out.folded 100
    language_stacks out.folded | awk -F ';descend' 'NF == 1002 && /^processImmediate/' >deep.folded
    expect_between "$(folded_count deep.folded)" 20 100000 "the count of whole stacks"
}

expect_named_webassembly() {
    record_node out.folded 300
    expect_whole_stacks out.folded
    expect_share out.folded ';drive [^;]*;(.*;)?outer_\[j\]' 70 100
    expect_share out.folded ';outer_\[j\];inner_\[j\]' 100 100 ';inner_'
    expect_share out.folded ';inner_' 1 99
}

test_webassembly_functions_have_the_names_of_a_perf_map() {
    local node
    node=$(node_command 18)
    cp "$WORKLOADS/node/shapes.mjs" .
    start_contained_workload "$node" --perf-basic-prof --logfile=/tmp/log --no-logfile-per-isolate shapes.mjs wasm
    expect_named_webassembly
}

test_webassembly_without_a_perf_map_keeps_its_callers() {
    start_node 18 wasm
    record_node out.folded 100
    expect_share out.folded ';drive [^;]*;(.*;)?\[WebAssembly\]' 70 100
    expect_contains "$(<record.log)" --perf-basic-prof
}

test_names_outside_ascii_are_utf8() {
    start_node 18 unicode
    record_node out.folded 100
    expect_share out.folded "$(frame 'größe𝒳')" 50 100
}
