# shellcheck shell=bash
# Names in the profiles of running programs, from wherever each keeps them.
# shellcheck source=qa/support/names.sh
source "$ROOT/qa/support/names.sh"

test_inlined_frames_come_by_default_and_lines_on_request() {
    build_app
    record_app
    expect_app_named
    record_app inlines=no
    expect_share app.folded ';exported_work;hidden_work$' 90 100
    local call hot
    call="hidden_work \([^;]*names.c:$(line_of names.c 'the inlined call')\)"
    hot="inlined_step \([^;]*names.c:$(line_of names.c 'the hot line')\)_\[i\]"
    record_app lines=yes
    expect_share app.folded ";$call;inlined_step " 90 100
    expect_share app.folded ";$call;$hot$" 1 100
    record_app lines=yes inlines=no
    expect_share app.folded ";$call$" 90 100
}

test_a_stripped_function_is_shown_by_its_start_and_counted_as_unnamed() {
    local link start
    for link in -pie -static; do
        build_app "$link"
        start=$(nm app | awk '$3 == "hidden_work" { sub(/^0+/, "", $1); print $1 }')
        strip app
        record_app
        expect_share app.folded ";\[app\+0x$start\]$" 90 100
        expect_contains "$(cat app.log)" unnamed
    done
}

test_cxx_is_demangled() {
    g++ -O2 -g "$WORKLOADS/names.cc" -o app
    record_app
    expect_share app.folded ';main;shop::Cart<unsigned int>::operator\(\)(;|$)' 90 100
    expect_share app.folded ';_Z' 0 0
}

test_rust_is_demangled_without_hashes() {
    rustc -O "$WORKLOADS/names.rs" -o app
    record_app
    expect_share app.folded ';names::main;<?names::shop::Cart>?::total$' 80 100
    rustc -O -C symbol-mangling-version=v0 "$WORKLOADS/names.rs" -o app
    record_app
    expect_share app.folded ';names::main;<names::shop::Cart>::total$' 80 100
}

test_stripped_go_has_names_inlined_frames_and_lines() {
    build_go app names.go -ldflags='-s -w'
    record_app
    expect_share app.folded ';runtime\.main;main\.main;main\.\(\*cart\)\.total(;|$)' 80 100
    record_app lines=yes
    expect_share app.folded ";main\.step \([^;]*names.go:$(line_of names.go 'the hot line')\)_\[i\]$" 40 100
}

test_a_debug_file_is_found_by_build_id_and_another_builds_is_not_used() {
    export FLAMEGRAPH_DEBUG_DIRS=$PWD/none:$PWD/debug
    build_app -DROUNDS=999999
    split_app
    mv app.debug other.debug
    build_app -gz
    split_app
    file_by_build_id other.debug debug "$(build_id_of app)"
    record_app
    expect_app_unnamed
    file_by_build_id app.debug debug
    record_app
    expect_app_named
}

test_a_debuglink_is_followed_and_its_checksum_checked() {
    build_app -Wl,--build-id=none
    split_app
    objcopy --add-gnu-debuglink=app.debug app
    mkdir .debug
    mv app.debug .debug/
    record_app
    expect_app_named
    echo >>.debug/app.debug
    record_app
    expect_app_unnamed
}

test_dwz_files_are_found_and_symbols_remain_without_them() {
    export FLAMEGRAPH_DEBUG_DIRS=$PWD/debug
    build_app
    split_app
    cp app.debug twin.debug
    mkdir -p debug/.dwz
    dwz -m debug/.dwz/shared.debug -M /usr/lib/debug/.dwz/shared.debug app.debug twin.debug
    file_by_build_id app.debug debug
    record_app
    expect_app_named
    rm debug/.dwz/shared.debug
    record_app
    expect_share app.folded ';exported_work;hidden_work$' 90 100
}

test_split_dwarf_leaves_names_and_lines() {
    build_app -gsplit-dwarf
    record_app lines=yes
    expect_share app.folded ';hidden_work \([^;]*names.c:[0-9]+\)$' 90 100
}

test_minidebuginfo_adds_to_the_exported_names() {
    build_app
    split_app
    objcopy -S --keep-symbol hidden_work app.debug mini
    xz mini
    objcopy --add-section .gnu_debugdata=mini.xz app
    record_app
    expect_share app.folded ';main;exported_work;hidden_work$' 90 100
}

test_kernel_frames_are_named() {
    need_root "the kernel hides its addresses from others"
    pmflamegraph record --local hz=999 stacks=kernel -o dd.folded -- \
        dd if=/dev/zero of=/dev/null bs=1M count=5000
    expect_share dd.folded ';vfs_read_\[k\];' 50 100
    expect_share dd.folded unknown 0 1
}

record_generator() {
    gcc -O2 "$WORKLOADS/generator.c" -o generator
    pmflamegraph record --local hz=999 stacks=user -o app.folded -- ./generator "$@" >announced
    rm "$(head -n 1 announced)"
}

test_a_perf_map_is_read_as_it_grows_and_later_lines_win() {
    record_generator
    expect_share app.folded ';main;(generate_and_run[^;]*;)?late(_\[j\])?$' 25 42
    expect_share app.folded ';reused(_\[j\])?$' 25 42
    expect_share app.folded ';early(_\[j\])?$' 25 42
}

test_a_jitdump_names_each_sample_by_the_code_of_its_time() {
    record_generator dump
    local name
    for name in early late reused; do
        expect_share app.folded ";$name(_\[j\])?$" 25 42
    done
}
