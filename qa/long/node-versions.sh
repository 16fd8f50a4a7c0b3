# shellcheck shell=bash
# The versions of Node.js that Debian does not have. They come from conda-forge.
# shellcheck source=qa/system/node.sh
source "$ROOT/qa/system/node.sh"

# expect_version VERSION [FLAG...]
expect_version() {
    start_node "$1" requests "${@:2}"
    wait_until has_inlined_mix
    expect_current_lines
    expect_whole_stacks out.folded
    expect_share out.folded ';node::Start;.*;Builtins_JSEntry;.*;turn ' 70 100
    expect_contains "$(pmflamegraph doctor -p "$TARGET" 2>&1 || true)" "a profile shows its functions"
}

test_node_20_shows_functions_inlined_ones_and_lines() {
    expect_version 20
}

test_node_22_shows_functions_inlined_ones_and_lines() {
    expect_version 22 --no-maglev
}

test_node_24_shows_functions_inlined_ones_and_lines() {
    expect_version 24 --no-maglev
}

# As distributions build it.
test_a_stripped_node_24_has_its_builtins_lines_and_webassembly() {
    need_root "to hold threads"
    local prefix library
    prefix=$("$ROOT/qa/conda-prefix" nodejs=24)
    library=$(cd "$prefix/lib" && echo libnode.so.*)
    strip -o "$library" "$prefix/lib/$library"
    cp "$WORKLOADS/node/shapes.mjs" .
    local node=(env "LD_PRELOAD=./$library" "LD_LIBRARY_PATH=$prefix/lib" "$prefix/bin/node")
    start_workload "${node[@]}" --no-opt --no-maglev --always-sparkplug shapes.mjs requests
    expect_contains "$(<"/proc/$TARGET/maps")" "$PWD/$library"
    expect_requests
    expect_current_lines
    stop_workload
    start_workload "${node[@]}" --perf-basic-prof --no-wasm-inlining --no-maglev shapes.mjs wasm
    expect_named_webassembly
    rm "/tmp/perf-$TARGET.map"
}

shows_maglevs_gap() {
    record_node out.folded 100
    (($(folded_count out.folded '_\[j\];\[maybe inlined\]_\[i\]')))
}

test_what_maglev_inlined_is_shown_as_a_gap() {
    start_node 24 requests --no-turbofan
    wait_until shows_maglevs_gap
}

test_another_version_has_native_frames_and_a_reason() {
    start_node 25 requests
    record_target out.folded 100
    expect_contains "$(<record.log)" "frames are missing: only Node.js 18, 20, 22 and 24 can be read"
    expect_files_lack '_[j]' out.folded
    expect_share out.folded ';node::Start;.*;Builtins_JSEntry;' 50 100
}
