# shellcheck shell=bash
# pmflamegraph fold, on the files of qa/fixtures/inputs and on what real tools print.

INPUTS=$ROOT/qa/fixtures/inputs

# expect_each_input COMMAND...: every input, piped through the command, folds as it does plain.
expect_each_input() {
    local input
    for input in "$INPUTS"/*.txt; do
        [[ $input != *utf16* && $input != *non-utf8* ]] || continue
        "$@" <"$input" | pmflamegraph fold | cmp - "${input%.txt}.folded" ||
            fail "${input##*/} differs after: $*"
    done
}

test_every_fixture_folds_byte_for_byte() {
    BUILD=$BUILT "$ROOT/qa/check-corpus" "$INPUTS"
}

test_files_saved_in_other_ways_read_like_clean_ones() {
    for compressor in gzip xz zstd bzip2; do expect_each_input "$compressor" -c; done
    expect_each_input sed 's/$/\r/'
    expect_each_input tr '\n' '\r'
    expect_each_input sed '1s/^/\xef\xbb\xbf/'
    expect_each_input iconv -f UTF-8 -t UTF-16
    expect_each_input sh -c 'printf "\376\377" && iconv -f UTF-8 -t UTF-16BE'
    expect_each_input sed '1s/^/\n\nProfile of the nightly run\n\n/'
    expect_each_input sed -z 's/[\r\n]*$//'
}

in_terminal_log() {
    printf '%s\n' 'Script started on 2026-01-05 09:58:00+00:00' 'Welcome to the shop' '  Processes:    123' \
        'Last login: Mon Jan  5 09:58:01 2026' "$1cd /tmp; record -p 100 -t 30" '[sudo] password for op:'
    cat
    printf '\n%s\n' "$1sleep 5" "$1"
}

test_a_terminals_prompts_and_banners_are_no_stacks() {
    for prompt in 'op@web1:~$ ' '[root@web1 tmp]# ' '(venv) op@mac app % ' '$ ' 'bash-5.2# ' 'PS C:\work> ' \
        $'\e[01;32mop@web1\e[00m:~$ '; do
        expect_each_input in_terminal_log "$prompt"
    done
    expect_contains "$(pmflamegraph fold "$INPUTS/folded-terminal-log.txt" 2>&1)" "skipped 3 lines"
    # A process may well have a name that reads like a message.
    printf '%s\n' 'nginx: worker process 3' 'nginx: worker process;main 5' >titled
    pmflamegraph fold titled | cmp - titled
}

test_what_is_no_profile_is_refused() {
    local file
    python3 -c 'import random, sys; random.seed(1); sys.stdout.buffer.write(random.randbytes(99999) + b"\na;b 1\n")' >random
    for file in "$ROOT"/qa/fixtures/refused/* random; do
        expect_failure 2 "no stacks in any known format: it is" pmflamegraph fold "$file"
    done
    expect_failure 2 "without a byte order mark" pmflamegraph fold <(iconv -t UTF-16BE "$INPUTS/folded-crlf.txt")
    for compressor in gzip xz zstd bzip2; do
        expect_failure 2 "cut short" pmflamegraph fold <(seq -f 'a;f%g 1' 99999 | "$compressor" -c | head -c -100)
    done
}

# Whatever it gives must be a stack of the whole file. A cut at the end of a line cannot be seen.
test_a_file_that_is_cut_within_a_line_gives_no_false_stack() {
    python3 - "$INPUTS"/{perf-period-weights,perf-no-call-chain,jstack-virtual-thread,jcmd-dump-to-file}.txt <<'END'
import subprocess, sys
def fold(text):
    out = subprocess.run(["pmflamegraph", "fold"], input=text, capture_output=True).stdout
    return {line.rsplit(b" ", 1)[0] for line in out.splitlines()}
for path in sys.argv[1:]:
    text = open(path, "rb").read()
    whole = fold(text)
    assert whole
    for end in range(len(text) * 2 // 3, len(text), 3):
        if text[text.rfind(b"\n", 0, end):end].strip() and text[end:text.find(b"\n", end)].strip():
            assert fold(text[:end]) <= whole, (path, text[end - 40:end], fold(text[:end]) - whole)
END
    expect_contains "$(head -c -9 "$INPUTS/perf-no-final-blank.txt" | pmflamegraph fold 2>&1)" "middle of a line"
}

test_different_events_are_neither_added_nor_compared() {
    cp "$INPUTS/perf-no-final-blank.txt" clock
    sed s/cpu-clock/page-faults/ clock >faults
    sed s/cpu-clock/cycles/ clock >cycles
    expect_failure 2 "page-faults, which cannot be added to the cpu-clock" pmflamegraph fold clock faults
    expect_failure 2 "cannot be added" pmflamegraph fold clock "$INPUTS/jstack-dumps.txt"
    expect_failure 2 "cannot be compared" pmflamegraph diff --fail-above 5 clock faults
    expect_contains "$(pmflamegraph diff -n clock cycles 2>&1)" "only their shares can be compared"
    expect_equal "$(pmflamegraph fold clock clock)" $'demo;main;emit 2000\ndemo;main;parse 2000'
}

test_our_speedscope_export_and_real_tools_output_are_read() {
    pmflamegraph record --local -o own.speedscope.json -o own.folded -- sha256sum "$(command -v node)" &>log
    pmflamegraph fold own.speedscope.json | cmp - own.folded

    echo 'function hot() { let s = 0; for (let i = 0; i < 2e8; i++) s += i % 7; return s } hot()' >hot.js
    node --cpu-prof --cpu-prof-name=hot.cpuprofile hot.js
    pmflamegraph fold hot.cpuprofile >out
    expect_share out ';hot \(/.*/hot.js:1\)$' 50 100

    spawn sleep 600
    wait_until grep -q nanosleep "/proc/$SPAWNED/wchan"
    for flags in -m -a -s; do
        eu-stack "$flags" -p "$SPAWNED" | pmflamegraph fold >out
        expect_share out ';__libc_start_main[a-z_]*;.*nanosleep$' 100 100
    done
}

test_files_of_different_formats_are_summed() {
    echo 'demo;main;emit 5' >more.folded
    expect_equal "$(pmflamegraph fold "$INPUTS/perf-no-final-blank.txt" - more.folded <<<'idle 2')" \
        $'demo;main;emit 1005\ndemo;main;parse 1000\nidle 2'
}

test_unreadable_lines_are_counted_with_the_first_ones_number() {
    printf 'a;b 1\n# comment\nno count\na;c 2\na;d 12V.4\n' | pmflamegraph fold >out 2>err
    expect_equal "$(<out)" $'a;b 1\na;c 2'
    expect_contains "$(<err)" "skipped 2 lines that could not be read as folded text; the first is line 3"
    sed '3i\\tgarbled' "$INPUTS/perf-no-final-blank.txt" | pmflamegraph fold >out 2>err
    expect_contains "$(<err)" "1 line that could not be read as perf script output; the first is line 3"
    head -n -2 "$INPUTS/bcc-profile-multiline.txt" | pmflamegraph fold >out 2>err
    expect_contains "$(<err)" "3 lines that could not be read as bcc output; the first is line 16"
}

test_a_file_without_stacks_says_what_it_looked_like() {
    expect_failure 2 "it is empty" pmflamegraph fold /dev/null
    expect_failure 2 "it is a program" pmflamegraph fold "$BUILT/bin/pmflamegraph"
    expect_failure 2 "it is SVG" pmflamegraph fold <(echo '<svg width="1200">')
    expect_failure 2 'starts with "\x1b[1mDear all"' pmflamegraph fold <(printf '\e[1mDear all\n')
    expect_failure 2 "no stacks when read as gdb" pmflamegraph fold --from gdb "$INPUTS/folded-crlf.txt"
    expect_failure 2 "use one of" pmflamegraph fold --from pref /dev/null
    expect_failure 2 "cannot open absent" pmflamegraph fold absent
}

test_input_past_the_limits_is_refused_without_reading_on() {
    expect_failure 2 "line 1 is longer than the limit of 16 MiB" \
        pmflamegraph fold --from folded <(yes | tr -d '\n')
    expect_failure 2 "deeper than the limit of 100000 frames" \
        pmflamegraph fold <(echo 'demo 1 1.0: cycles:' && yes $'\t401200 again (/opt/demo)')
    { seq -s ';' 100000 | tr '\n' ' ' && echo 1; } >deepest
    pmflamegraph fold deepest >out
    cmp out deepest
    expect_failure 2 "deeper than the limit" pmflamegraph fold <(printf 'root;' && cat deepest)
}

test_the_event_that_is_left_out_is_named_and_can_be_chosen() {
    local input=$INPUTS/perf-two-events.txt
    expect_contains "$(pmflamegraph fold "$input" 2>&1)" \
        "counted the event cycles:u, and left out 2 samples of page-faults:u"
    expect_equal "$(pmflamegraph fold --event-filter=page-faults "$input" 2>&1)" \
        $'demo;main;grow_table 5\ndemo;main;solve 9'
    expect_failure 2 "only of: cycles:u, page-faults:u" pmflamegraph fold --event-filter=cs "$input"
}

test_the_options_of_the_scripts_are_taken() {
    pmflamegraph fold --tid --addrs --kernel "$INPUTS/perf-modules.txt" >out
    expect_contains "$(<out)" 'java-4100/4107;[unknown <0>];start;org/demo/Main:.run;'
    expect_contains "$(<out)" ';[[kernel.kallsyms] <ffffffff81000100>]_[k];'
    expect_contains "$(pmflamegraph fold --include-tid --shorten-pkgs "$INPUTS/jstack-dumps.txt")" \
        'pool-1-thread-11;j.l.Thread.run;o.d.Sorter.step10 1'
    expect_contains "$(pmflamegraph fold --no-include-tname --srcline "$INPUTS/hprof-samples.txt")" \
        $'\norg.demo.Main.main:Main.java:Unknown line;org.demo.Sorter.swap:Sorter.java:41 30'
}

test_a_time_range_is_cut_and_accounted_for() {
    pmflamegraph fold --range 0.001,0.003 "$INPUTS/perf-period-weights.txt" >out 2>err
    expect_equal "$(<out)" 'demo;main;setup 43'
    expect_contains "$(<err)" "(5500000001 of 5500000044)"
    expect_equal "$(pmflamegraph fold --range 5, "$INPUTS/jstack-dumps.txt" | grep -o 'step..')" step10
    expect_equal "$(pmflamegraph fold --range 1, "$INPUTS/xperf-dump.txt" | wc -l)" 1
    expect_failure 2 "has no times" pmflamegraph fold --range 1,2 "$INPUTS/folded-crlf.txt"
}

test_filters_combine() {
    pmflamegraph fold --merge-threads --drop net_loop --hide _loop "$INPUTS/perf-comm-spaces.txt" \
        >out 2>err
    expect_equal "$(<out)" $'log_flush_task;write_batch 2000\npool_worker_*;crunch 2000'
    expect_contains "$(<err)" "Filters removed 20% of the profile (1000 of 5000)"
}

test_perf_data_is_read_through_perf() {
    cc -O1 -g -fno-omit-frame-pointer -no-pie "$ROOT/qa/workloads/inlined-spin.c" -o spin
    perf record -q -N --no-bpf-event -g -e cpu-clock:u -F 999 -o perf.data ./spin || skip "perf cannot record here"
    pmflamegraph fold perf.data >direct
    expect_share direct '^spin;.*main;outer$' 80 100
    perf script -i perf.data | pmflamegraph fold | cmp - direct
    gzip <perf.data | pmflamegraph fold | cmp - direct
    pmflamegraph fold --tid perf.data >out
    expect_share out '^spin-[0-9]+/[0-9]+;' 100 100
    pmflamegraph fold --inline --context perf.data >out
    expect_share out ';main:inlined-spin.c:[0-9]+;outer:inlined-spin.c:[0-9]+;inner:' 80 100

    head -c 300 perf.data >cut.data
    expect_failure 2 "'perf script' failed" pmflamegraph fold cut.data
    expect_failure 2 "perf, which is not installed" env PATH="$BUILT/bin" pmflamegraph fold perf.data
}

test_source_lines_are_added_only_on_request() {
    printf '%s\n' 'demo 1 1.0: cycles:' $'\tffffffff81000100 read+0x1 ([kernel.kallsyms])' \
        '  read_write.c:9' $'\t401200 main+0x4 (/opt/demo)' '  demo[401200]' >input
    expect_equal "$(pmflamegraph fold input 2>&1)" 'demo;main;read 1'
    expect_equal "$(pmflamegraph fold --srcline --all input 2>&1)" 'demo;main;read:read_write.c:9_[k] 1'
}
