# shellcheck shell=bash
# The interpreters in a guest, which is too slow for all that qa/system asks of them.
# shellcheck source=qa/support/lua.sh
source "$ROOT/qa/support/lua.sh"
# shellcheck source=qa/support/php.sh
source "$ROOT/qa/support/php.sh"

# record_shape INTERPRETER SCRIPT SHAPE
record_shape() {
    start_workload "$1" "$WORKLOADS/$2" "$3"
    record_held shapes.folded 500 lines=yes
    expect_share shapes.folded '\[(truncated|unreadable language frames)\]' 0 5
    expect_stack shapes.folded "$2:$(grep -n 'the busy line' "$WORKLOADS/$2" | cut -d: -f1)\\)_\\[j\\]"
    stop_workload
}

test_python() {
    record_shape python3 python/shapes.py assorted
    expect_stack functions '^<module>;assorted;𠮷;計算;größe;spin$'
    expect_stack functions '^<module>;assorted;delegate;numbers;spin$'
    expect_share shapes.folded '_PyEval_EvalFrameDefault' 0 5
    record_shape python3 python/shapes.py threads
    expect_stack functions '^<module>;threads;right;spin$'
    expect_stack functions ';Thread.run;left;spin$'
}

test_ruby() {
    record_shape ruby ruby/shapes.rb assorted
    expect_stack functions '^<main>;Object#assorted;Shop::Till.open;Shop::Counting#count;Array#each;block in '
    expect_stack functions '^block in Object#assorted;Object#produce;Object#spin$'
}

test_perl() {
    record_shape perl perl/shapes.pl assorted
    expect_stack functions '^<main>;main::assorted;<eval>;main::lexical;main::spin$'
    expect_stack shapes.folded ';Tied::FETCH [^;]*;main::attempt [^;]*;main::spin [^;]*;Perl_pp_'
    expect_share shapes.folded 'Perl_runops_standard' 0 5
    record_shape perl perl/shapes.pl threaded
    expect_stack functions '^main::left;main::spin$'
}

test_php() {
    expect_php_shapes plain
}

test_php_with_its_jit() {
    expect_php_shapes tracing
    start_php tracing split.php 1000
    expect_compiled
}

test_lua_5_1() {
    expect_lua_shapes lua5.1
}

test_lua_5_4() {
    expect_lua_shapes lua5.4
}

test_a_script_in_redis() {
    expect_redis_script
}
