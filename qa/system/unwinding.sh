# shellcheck shell=bash
# Stacks reach their root through every kind of code, or say that they did not.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

test_shares_of_a_known_split_are_right_without_frame_pointers() {
    build_shapes
    record -- ./shapes split 1000
    expect_share out.folded '^shapes;_start;.*;main;split;half;burn' 45 55
    expect_share out.folded '^shapes;_start;.*;main;split;three_tenths;burn' 25 35
    expect_share out.folded '^shapes;_start;.*;main;split;fifth;burn' 15 25
    expect_whole
    expect_equal "$(quality samples)" "$(folded_count out.folded)"
}

test_three_frames_of_6_kb_reach_main() {
    build_shapes
    record -- ./shapes large-frames 300
    expect_share out.folded ';main;large_outer;large_middle;large_inner;burn' 95 100
}

# expect_depth N PERCENT: whole stacks have exactly N calls, and the others are marked.
expect_depth() {
    awk -v depth="$1" '/;burn/ && !/\[truncated\]/ && gsub(/;recurse/, "") != depth { exit 1 }' \
        out.folded || fail "a stack that is not marked has the wrong depth"
    expect_share out.folded '^shapes;(recurse|burn)' 0 0
    expect_whole "$2"
}

test_500_frames_with_frame_pointers_and_no_tables_are_whole() {
    build_shapes -fno-omit-frame-pointer -fno-asynchronous-unwind-tables
    record -- ./shapes deep 400 500 16
    expect_share out.folded ';main;deep;recurse;.*;recurse;burn' 60 100
    expect_depth 500 60
}

# The first samples are cut short, until the holders have started; on a busy machine that is longer.
test_1200_frames_of_over_1_mb_are_whole() {
    need_root "for real-time holders"
    build_shapes
    record hz=199 -- ./shapes deep 1500 1200 1000
    expect_depth 1200 60
    expect_share out.folded '^shapes;_start;.*;main;deep;recurse;' 60 100
}

test_a_deep_stack_of_a_thread_with_untouched_pages_is_whole() {
    need_root "for real-time holders"
    build_shapes
    record hz=199 -- ./shapes deep-thread 1500 12 20000 untouched
    expect_depth 12 60
    expect_share out.folded ';deep_thread;(deep;)?recurse;' 60 100
}

test_a_huge_frame_is_crossed_and_so_are_the_frames_that_take_its_place() {
    need_root "for real-time holders"
    build_shapes
    record hz=199 -- ./shapes huge-frame 1500
    expect_share out.folded ';huge_then_deep;huge_frame;recurse;burn' 25 65
    expect_share out.folded ';huge_then_deep;recurse;recurse;' 25 65
    sed -i '/;huge_frame;/d' out.folded
    awk '/;burn/ && !/\[truncated\]/ && gsub(/;recurse/, "") != 300 { exit 1 }' out.folded ||
        fail "a stack that is not marked has the wrong depth"
}

test_a_stack_past_the_limit_is_marked_and_counted() {
    build_shapes
    record hz=99 -- ./shapes deep 500 20000 16
    expect_share out.folded '^shapes;\[truncated\];recurse;' 100 100 ';burn'
    expect_equal "$(quality truncated)" "$(folded_count out.folded '\[truncated\]')"
}

test_a_signal_handler_leads_to_the_code_that_it_interrupted() {
    build_shapes
    record -- ./shapes signal 300
    expect_share out.folded ';main;in_handler;interrupted;([^;]*;)+handler;burn' 95 100
}

test_a_handler_on_an_alternate_stack_leads_to_the_code_that_it_interrupted() {
    need_root "for real-time holders"
    build_shapes
    record hz=199 -- ./shapes signal 1500 alternate
    local whole='_start;.*;main;in_handler;interrupted;([^;]*;)+'
    expect_share out.folded "^shapes;${whole}handler;burn" 60 100
    expect_share out.folded "^shapes;($whole|\\[truncated\\];.*)handler;burn" 100 100 ';handler;burn'
}

test_a_coroutine_starts_at_the_function_that_was_planted_below_it() {
    build_shapes -static 2>/dev/null
    record -- ./shapes coroutine 200
    expect_share out.folded '^shapes;__start_?context;coroutine;burn' 100 100 ';coroutine;burn'
}

build_code_mover() {
    gcc -O2 -shared -fPIC "$ROOT/qa/workloads/move-code.c" -o move-code.so
}

# has_anonymous_code PID
has_anonymous_code() {
    grep -qE ' r-xp 0+ 00:00 0 *$' "/proc/$1/maps"
}

test_code_that_was_moved_to_anonymous_memory_keeps_its_names_and_callers() {
    build_code_mover
    for flags in -fuse-ld=bfd -fuse-ld=lld -Wl,-z,noseparate-code; do
        build_shapes "$flags"
        spawn env MOVE=all LD_PRELOAD=./move-code.so ./shapes large-frames 60000
        wait_until has_anonymous_code "$SPAWNED"
        wait_until has_used_cpu "$SPAWNED"
        record pid="$SPAWNED" seconds=0.3
        kill "$SPAWNED"
        expect_share out.folded '^shapes;_start;.*;main;large_outer;large_middle;large_inner;burn' 100 100
    done
}

test_code_that_moves_during_a_profile_keeps_its_language_frames() {
    need_root "to hold threads"
    build_code_mover
    printf '%s\n' 'import time' 'def spin():' '    while time.process_time() < 1: sum(range(999))' \
        'spin()' >spin.py
    record hz=199 -- env MOVE=most LD_PRELOAD=./move-code.so /usr/bin/python3 spin.py
    expect_share out.folded '^python3;_start;.*;Py_BytesMain;.*;spin \(' 50 100
}

test_the_vdso_is_unwound() {
    build_shapes
    record -- ./shapes vdso 400
    expect_share out.folded ';main;in_vdso;[_a-z]*clock_gettime[^;]*;.*(vdso|clock_gettime)' 50 100
    expect_whole
}

test_plt_stubs_prologues_epilogues_and_expressions_are_unwound() {
    build_shapes -fno-builtin
    [[ $(uname -m) != x86_64 ]] || expect_contains "$(readelf -wf shapes)" DW_CFA_expression
    record stacks=user hz=4999 -- ./shapes short-calls 600
    expect_share out.folded ';main;short_calls' 98 100
    expect_share out.folded ';realigned;(brief;)?strlen@plt$' 100 100 ';strlen@plt$'
    expect_share out.folded ';short_calls;realigned;brief' 100 100 ';brief'
    expect_whole
}

test_debug_frame_serves_where_there_is_no_eh_frame() {
    build_shapes -g -fno-asynchronous-unwind-tables
    expect_contains "$(readelf -SW shapes)" .debug_frame
    record -- ./shapes large-frames 300
    expect_share out.folded ';main;large_outer;large_middle;large_inner;burn' 95 100
    expect_whole
}

test_code_with_neither_tables_nor_frame_pointers_skips_no_frame() {
    build_shapes -fno-asynchronous-unwind-tables -fno-builtin
    record stacks=user -- ./shapes libc 400
    expect_share out.folded ';main;through_libc;(qsort|snprintf)' 100 100 ';qsort|;snprintf'
    expect_whole
}

test_a_static_program_is_whole() {
    build_shapes -static 2>/dev/null
    record -- ./shapes libc 400
    expect_share out.folded '^shapes;_start;.*;main;through_libc' 95 100
    expect_whole
}

test_musl_is_whole_though_it_has_no_unwind_tables() {
    for linking in -pie -static; do
        CC=musl-gcc build_shapes "$linking"
        record -- ./shapes libc 400
        expect_share out.folded ';main;through_libc' 95 100
        expect_whole 97
        record -- ./shapes threads 0 worker:200
        expect_share out.folded ';named_thread;burn' 90 100
        expect_whole 97
        record -- ./shapes signal 200
        expect_share out.folded ';main;in_handler;interrupted;([^;]*;)+handler;burn' 90 100
    done
}

test_every_linker_and_layout_gives_the_same_stacks() {
    echo 'SECTIONS { .far 0x2000000 : { *(.text.burn) *(.text.plugins) } } INSERT AFTER .bss;' >far.ld
    for flags in -fuse-ld=bfd -fuse-ld=lld -fuse-ld=gold '-fuse-ld=lld -Wl,--no-rosegment' \
        '-fuse-ld=lld -Wl,-z,max-page-size=0x200000' -Wl,-z,noseparate-code \
        '-ffunction-sections -Wl,-T,far.ld'; do
        read -ra words <<<"$flags"
        build_shapes "${words[@]}"
        build_plugin libone.so one "${words[@]}"
        record -- ./shapes plugins 150 ./libone.so
        expect_share out.folded '^shapes;_start;.*;main;plugins;plugin_run;one' 85 100
    done
}

test_a_stripped_go_program_is_whole_across_its_system_stack() {
    need_root "for real-time holders"
    build_go service service.go -ldflags='-s -w'
    spawn ./service 60
    record pid="$SPAWNED" seconds=2
    expect_share out.folded '^service;runtime.goexit;.*;main.handle;' 40 100
    expect_between "$(folded_count out.folded '^service;runtime.goexit;.*;runtime.systemstack;')" 1 1e9
    expect_between "$(folded_count out.folded ';main.handle;time.Now;.*(vdso|clock_gettime)')" 1 1e9
    expect_whole 95
}

# expect_callbacks FILE: of qa/workloads/callbacks.go.
expect_callbacks() {
    local any='([^;]*;)*'
    local chain="^callbacks;runtime.goexit;${any}main.main;${any}c_outer;${any}main.middleCallback[^;]*;\
${any}c_inner;${any}main.innerCallback[^;]*;"
    expect_share "$1" "${chain}main.spin" 80 100 ';main.innerCallback[^;]*;main.spin'
    expect_share "$1" "$chain${any}c_leaf" 80 100 ';c_leaf'
    expect_share "$1" ";c_thread;${any}main.threadCallback[^;]*;main.spin" 80 100 \
        ';main.threadCallback[^;]*;main.spin'
}

test_go_that_c_calls_back_has_its_callers_in_both_languages() {
    need_root "for real-time holders"
    CGO_ENABLED=1 build_go callbacks callbacks.go
    spawn ./callbacks
    wait_until has_used_cpu "$SPAWNED"
    record pid="$SPAWNED" seconds=1
    expect_callbacks out.folded
}

test_a_deep_goroutine_is_whole() {
    need_root "for real-time holders"
    build_go deep deep.go
    spawn ./deep
    wait_until has_used_cpu "$SPAWNED"
    record pid="$SPAWNED" seconds=2
    expect_between "$(folded_count out.folded '^deep;runtime.goexit;runtime.main;main.main;main.descend;.*;main.spin')" 20 1e9
}

test_every_address_agrees_with_eu_stack_on_a_stopped_process() {
    build_shapes
    for shape in libc signal vdso; do
        # On arm64, eu-stack repeats the signal trampoline and then stops.
        [[ $shape != signal || $(uname -m) == x86_64 ]] || continue
        spawn ./shapes "$shape" 60000
        wait_until grep -q shapes "/proc/$SPAWNED/comm"
        wait_until has_used_cpu "$SPAWNED"
        for _ in {1..5}; do
            agrees_with_eu_stack "$SPAWNED" || fail "in $shape: $(paste ours theirs)"
        done
        kill "$SPAWNED"
    done
}

test_the_stack_is_right_after_every_single_instruction() {
    build_shapes -fno-builtin
    expect_right_at_every_step short-calls 500
    expect_right_at_every_step vdso 500
    expect_right_at_every_step libc 3000
}
