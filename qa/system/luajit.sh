# shellcheck shell=bash
# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"
# shellcheck source=qa/support/luajit.sh
source "$ROOT/qa/support/luajit.sh"

BROKEN='\[(late sample|unreadable language frames|truncated)\]'

expect_gateway() {
    expect_between "$(split_error "$1" "${GATEWAY_SPLIT[@]}")" 0 10 "the largest error of a share"
    expect_share "$1" "$BROKEN" 0 15
    expect_possible_pairs "$1" <(gateway_calls)
    expect_share "$1" ';serve \(\./gateway.lua:33\)_\[j\];search \(\./gateway.lua:20\)_\[j\];rank ' \
        80 100 ';search '
}

expect_gateway_in_nginx() {
    load_nginx /gateway
    record_target x.folded 800
    expect_gateway x.folded
    local path='^nginx;_start;.*;main;.*;ngx_http_lua_run_thread;'
    expect_share x.folded "$path"'\(main chunk\) \(content_by_lua\(.*nginx.conf:31\):1\)_\[j\];serve ' \
        100 100 ';serve '
}

# expect_shapes COMMAND...: the compiled and the interpreted stacks are those of shapes.txt.
expect_shapes() {
    local mode stack
    for mode in jit nojit; do
        start_workload "$@" run.lua shapes "$mode"
        record_target x.folded 700
        stop_workload
        language_stacks x.folded >language.folded
        while read -r stack; do
            grep -qF "$stack " language.folded || grep -qF "$stack;" language.folded ||
                fail "no $stack with $mode in: $(cat language.folded)"
        done <shapes.txt
        expect_share x.folded "$BROKEN" 0 15
        expect_share x.folded '^[^;]*;_start;.*;serve ' 100 100 ';serve '
        expect_share x.folded ';qsort[^;]*;.*compares ' 100 100 ';compares '
        expect_possible_pairs x.folded <(
            cat shapes.txt
            gateway_calls
            printf '%s\n' 'serve;tail_calls' 'variadic;select' 'xpcall;error' 'computes;math.sin' \
                {scans,calls_back}';'{__index,__call} 'scans;__eq' \
                {inner,outer}'_body;coroutine.yield'
        )
    done
}

# expect_inlined COMMAND...
expect_inlined() {
    start_workload "$@" run.lua inlined
    record_target x.folded 300 lines=yes
    stop_workload
    expect_equal "$(folded_count x.folded 'leaf \(inlined.lua:(6|10)\)')" 0 "the samples on lines that never run"
    local frame=' \(inlined.lua:[0-9]+\)_\[j\];'
    local calls=";serve${frame}middle${frame}pcall_\[j\];guarded${frame}__add${frame}leaf$frame"
    local in_libm='\[LuaJIT trace\];[^;]*(sin|cos|libm)'
    expect_share x.folded "$calls$in_libm" 80 100 ";serve .*$in_libm"
}

# expect_garbage COMMAND...
expect_garbage() {
    local collector='\[LuaJIT garbage collector\]' lines
    mapfile -t lines < <(grep -n 'the [a-z]* allocation' garbage.lua | cut -d: -f1)
    start_workload "$@" run.lua garbage
    record_target x.folded 500 lines=yes frames=script
    stop_workload
    expect_share x.folded ";serve \(garbage.lua:(${lines[0]}|${lines[1]})\)_\[j\];$collector" 97 100 "$collector"
    expect_share x.folded ";serve \(garbage.lua:${lines[0]}\)_\[j\];$collector" 30 70 "$collector"
}

test_garbage_collection_is_charged_to_the_lines_that_allocate() {
    need_root "to hold threads"
    copy_lua_workloads
    expect_garbage luajit
}

test_nginx_shows_compiled_handlers() {
    need_root "to hold threads"
    start_nginx on
    expect_gateway_in_nginx
    expect_share x.folded ';spin [^;]*;\[LuaJIT trace\]' 80 100 ';spin '
}

test_nginx_in_a_container_shows_interpreted_handlers() {
    start_nginx off spawn_contained
    expect_gateway_in_nginx
    expect_equal "$(folded_count x.folded 'LuaJIT trace')" 0 "the samples in traces"
}

test_nginx_shows_what_lua_calls_of_it() {
    need_root "to hold threads"
    start_nginx on
    load_nginx /calls
    record_target x.folded 800
    expect_share x.folded "$BROKEN" 0 15
    expect_share x.folded ';main;.*;digest \(.*calls.lua:4\)_\[j\];.*;ngx_md5_update' 1 100
    expect_share x.folded ';main;.*;match \(.*calls.lua:9\)_\[j\];.*\[native frames skipped\]' 1 100
    expect_share x.folded ';main;.*;escape \(.*calls.lua:14\)_\[j\];ngx.encode_args_\[j\];' 1 100
}

test_every_kind_of_frame() {
    need_root "to hold threads"
    copy_lua_workloads
    expect_shapes luajit
    expect_inlined luajit
}

test_a_build_without_gc64() {
    need_root "to hold threads"
    copy_lua_workloads
    build_luajit_without_gc64
    expect_shapes ./luajit-without-gc64
    expect_inlined ./luajit-without-gc64
}

test_frames_and_lines_can_be_chosen() {
    need_root "to hold threads"
    copy_lua_workloads
    start_workload luajit run.lua gateway nojit
    record_target script.folded 300 frames=script lines=yes
    expect_share script.folded \
        '^luajit;\(main chunk\) \(run.lua:18\)_\[j\];serve \(gateway.lua:35\)_\[j\];login \(gateway.lua:17\)_\[j\];spin \(gateway.lua:[678]\)_\[j\]$' \
        90 100 ';login '
    stop_workload

    start_workload luajit run.lua gateway
    record_target native.folded 300 frames=native
    expect_files_lack '_[j]' native.folded
    expect_share native.folded '^luajit;_start;.*;lua_pcall;\[LuaJIT trace\]' 80 100
}

test_a_function_is_not_taken_for_the_one_whose_memory_it_reuses() {
    need_root "to hold threads"
    copy_lua_workloads
    start_workload luajit run.lua reloaded nojit
    record_target x.folded 500 frames=script
    expect_share x.folded ';left .*\(main chunk\) \(left:1\)' 5 100
    expect_share x.folded ';right .*\(main chunk\) \(right:1\)' 5 100
    expect_equal "$(folded_count x.folded ';left .*\(right:|;right .*\(left:')" 0 "the mixed-up samples"
    expect_share x.folded ';collectgarbage_\[j\];\[LuaJIT garbage collector\]' 1 100
}

test_a_deep_stack_is_whole_or_marked() {
    need_root "to hold threads"
    copy_lua_workloads
    start_workload luajit run.lua deep nojit
    record_target x.folded 300 frames=script
    language_stacks x.folded | awk -F';' '/spin/ { print $1 == "[broken]" ? "cut" : NF }' | sort -u >depths
    expect_equal "$(paste -s depths)" $'503\tcut' "the depths"
}

test_an_unknown_version_gives_native_frames_and_a_reason() {
    need_root "to read the target"
    copy_lua_workloads
    LC_ALL=C sed 's/LuaJIT 2\.1/LuaJIT 7.1/g' "$(command -v luajit)" >future
    chmod +x future
    start_workload ./future run.lua gateway nojit
    record_target x.folded 100
    expect_contains "$(<record.log)" "LuaJIT 7.1.0-beta3 frames are missing: only versions 2.0 and 2.1"
    expect_files_lack '_[j]' x.folded
    expect_share x.folded ';lua_pcall;' 20 100
}
