# shellcheck shell=bash
# Names for chosen addresses, held against what binutils and LLVM say of them.
# shellcheck source=qa/support/names.sh
source "$ROOT/qa/support/names.sh"

# instructions FILE [OBJDUMP_OPTION...]: the address of each, in hex.
instructions() {
    objdump -d --no-show-raw-insn "$@" | awk -F: '/^ +[0-9a-f]+:/ { sub(/ +/, "", $1); print $1 }'
}

# Keeps the "file:line" of each frame.
only_places() {
    sed -E 's/[^;]* \(([^ ()]+:[0-9]+)\)(;|$)/\1 /g; s/ $//'
}

# expect_places_as_llvm FILE [WHOLE_FILE [DIFFERENCES]]
expect_places_as_llvm() {
    llvm-symbolizer --obj "${2:-$1}" --output-style GNU --functions=none --addresses <addresses |
        awk '/^0x/ { if (NR > 1) print places; places = ""; next }
             { sub(/ \(discr.*/, ""); sub(/.*\//, ""); places = $0 (places ? " " places : "") }
             END { print places }' >theirs
    image-names "$1" <addresses | only_places | paste - theirs |
        awk -F'\t' '$2 !~ /\?|^[^ ]*:0$/ && $1 != "-" { compared++; inlined += $2 ~ / /
                        if ($1 != $2 && wrong++ < 5) print > "/dev/stderr" }
            END { print compared + 0, inlined + 0, wrong + 0 }' >counts
    local compared inlined wrong
    read -r compared inlined wrong <counts
    expect_between "$compared" "$(($(wc -l <addresses) / 2))" 1e9 "addresses compared in $1"
    expect_between "$inlined" 50 1e9 "inlined addresses in $1"
    expect_between "$wrong" 0 "${3:-0}" "the number of differences in $1"
}

test_inlined_calls_and_lines_agree_with_llvm() {
    local build
    for build in 'g++ -gdwarf-5' 'g++ -gdwarf-4 -flto -gz' 'clang++ -gdwarf-5' \
        'g++ -g -ffunction-sections -Wl,--gc-sections,--compress-debug-sections=zlib-gnu'; do
        $build -O2 "$WORKLOADS/names.cc" -o app
        instructions app -j .text | sed 's/^/0x/' >addresses
        expect_places_as_llvm app
    done
    objcopy --decompress-debug-sections app whole
    objcopy --compress-debug-sections=zstd whole app
    expect_places_as_llvm app whole
}

test_stripped_go_agrees_with_its_dwarf_however_it_is_linked() {
    local how
    for how in 'exe -linkmode=internal' 'pie -linkmode=external -extldflags=-fuse-ld=lld'; do
        build_go whole names.go -buildmode="${how%% *}" -ldflags="${how#* }"
        strip whole -o app
        nm whole | awk '$3 ~ /^runtime\.(mallocgc|scanobject|findRunnable|sweepone)$/ { print $3 }' |
            while read -r name; do instructions whole --disassemble="$name"; done |
            sed 's/^/0x/' >addresses
        # Go's linker itself gives the odd instruction another line in DWARF than in its tables.
        expect_places_as_llvm app whole 5
    done
}

# names_in FILE FUNCTION: the details of each of its instructions.
names_in() {
    instructions "$1" --disassemble="$2" | image-names "$1" details
}

test_frames_have_their_symbols_full_paths_and_first_lines() {
    mkdir src
    printf '%s\n' 'volatile int sink;' 'static inline void inner() {' 'sink = 1; }' \
        'void outer(int)' '{' 'inner(); }' >src/a.cc
    local flags
    for flags in -gdwarf-5 '-gdwarf-4 -gz'; do
        # shellcheck disable=SC2086
        g++ -O2 -shared -fPIC $flags src/a.cc -o library
        expect_contains "$(names_in library _Z5outeri)" \
            "outer (a.cc:6) _Z5outeri $PWD/src/a.cc:4;inner (a.cc:3) - $PWD/src/a.cc:2"
    done
}

# build_nested DEPTH: top() has f1() inlined, which has f2(), and so on. Line 2 is the innermost.
build_nested() {
    local inline='static inline __attribute__((always_inline)) void' i
    {
        echo 'volatile int sink;'
        echo "$inline f$1(void) { sink = 1; }"
        for ((i = $1 - 1; i > 0; i--)); do echo "$inline f$i(void) { f$((i + 1))(); }"; done
        echo 'void top(void) { f1(); }'
    } >nested.c
    gcc -O1 -g -shared -fPIC nested.c -o library
    instructions library --disassemble=top | image-names library >names
    grep -m 1 ';' names | tr ';' '\n' >frames
}

test_deeply_inlined_calls_are_all_named_or_else_marked() {
    build_nested 200
    expect_equal "$(cut -d' ' -f1 frames | xargs)" "top $(seq -s ' ' -f 'f%g' 200)"
    build_nested 1030
    expect_equal "$(tail -n 3 frames | paste -sd';')" \
        'f1021 (nested.c:11);[more inlined calls];f1030 (nested.c:2)'
}

test_stubs_are_named_after_their_functions_by_every_linker() {
    local flags
    for flags in -fuse-ld=bfd -fuse-ld=gold -fuse-ld=lld '-fcf-protection -Wl,-z,ibtplt'; do
        # shellcheck disable=SC2086
        build_app $flags
        objdump -d app | sed -nE 's/^([0-9a-f]+) <([a-z_]+@plt)>:/\1 \2/p' >stubs
        expect_contains "$(cat stubs)" clock@plt
        expect_equal "$(cut -d' ' -f1 stubs | image-names app)" "$(cut -d' ' -f2 stubs)" "$flags"
    done
    build_app -static
    expect_contains "$(instructions app -j .plt | image-names app)" memmove@plt
}

test_no_address_goes_to_a_neighbour() {
    local link start
    for link in --eh-frame-hdr --no-eh-frame-hdr; do
        gcc -c "$WORKLOADS/sizeless.S"
        ld -shared "$link" sizeless.o -o library
        start=$(nm library | awk '$3 == "unwound" { print $1 }')
        strip library
        expect_equal "$(for i in {0..10}; do printf '%x\n' $((0x$start + i)); done |
            image-names library | xargs)" 'unwound unwound - - outer entry outer - bare bare -'
    done
}

test_the_c_librarys_aliases_give_way_to_the_familiar_names() {
    local library
    library=$(gcc -print-file-name=libc.so.6)
    expect_equal "$(nm -D "$library" | awk '$3 ~ /^(cfree|__libc_malloc|__read)@/ { print $1 }' |
        image-names "$library" | sort | xargs)" 'free malloc read'
}

test_a_file_without_section_headers_keeps_its_exported_names() {
    build_app
    nm app | awk '$3 == "exported_work" { print $1 }' >addresses
    llvm-objcopy --strip-sections app
    expect_equal "$(image-names app <addresses)" exported_work
}

test_damaged_files_do_no_harm() {
    build_app
    instructions app >addresses
    local size round
    size=$(stat -c %s app)
    for round in {1..150}; do
        perl -e 'srand shift; local $/; $_ = <>; my $n = length;
            for my $i (1..40) { substr($_, rand $n, 1) = chr(rand 2 < 1 ? 255 : rand 256) } print' \
            "$round" app >damaged
        ((round % 10)) || truncate -s $((size * round / 160)) damaged
        image-names damaged <addresses >/dev/null || fail "damage $round gave status $?"
    done
}

test_a_file_that_is_cut_short_while_in_use_does_no_harm() {
    build_app
    instructions app >addresses
    coproc namer { image-names app; }
    local pid=$! first
    head -n 1 addresses >&"${namer[1]}"
    read -r first <&"${namer[0]}"
    expect_equal "$first" _init
    truncate -s 0 app
    { cat addresses && echo over; } >&"${namer[1]}"
    wait "$pid"
}
