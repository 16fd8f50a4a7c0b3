# shellcheck shell=bash
# Archives that xz or zstd has compressed, which are read in excerpts. Each must replay as its plain twin.
export TZ=UTC

WINDOWS=("-T 3min" "-S 17min -T 5min" "-S @00:58:30 -T 5min" "-S -4min" "-S @01:57 -T @01:59:30")

# make_twins [PMLOGEXTRACT_OPTION...]: plain/day and packed/day, of two hours.
make_twins() {
    mkdir plain scratch
    export TMPDIR=$PWD/scratch
    invent-archive raw 2 120
    pmlogextract "$@" raw plain/day
    cp -r plain packed
    xz -0 --block-size=256KiB packed/day.[0-9]* packed/day.meta
}

# expect_twins_agree WINDOW...
expect_twins_agree() {
    local window twin
    for window; do
        for twin in plain packed; do
            # shellcheck disable=SC2086 # a window is several words
            pmflamegraph replay -a "$twin" $window >"$twin.folded" 2>"$twin.log" || fail "$(cat "$twin.log")"
        done
        [[ -s plain.folded ]] || fail "$window has no samples"
        cmp plain.folded packed.folded || fail "$window differs"
        diff plain.log packed.log
    done
    expect_no_output ls -A scratch
}

# spoil_block NUMBER: makes the end of that block of packed/day.0.xz unreadable.
spoil_block() {
    local place
    place=$(xz --robot -lv packed/day.0.xz |
        awk -v n="$1" '$1 == "block" && $3 == n { print $5 + int($7 * 0.9) }')
    dd if=/dev/zero of=packed/day.0.xz bs=1 seek="$place" count=64 conv=notrunc status=none
}

test_a_window_unpacks_neither_the_first_block_nor_the_last() {
    make_twins
    expect_twins_agree "${WINDOWS[@]}" "" "-z -S @01:00 -T 1min"
    diff <(pmflamegraph jobs -a plain) <(pmflamegraph jobs -a packed)
    spoil_block 1
    spoil_block "$(xz --robot -l packed/day.0.xz | awk '$1 == "file" { print $3 }')"
    ! pmdumplog -l packed/day &>/dev/null || fail "libpcp does not notice the damage"
    expect_twins_agree "-S @00:58:30 -T 5min"
}

test_windows_cross_volumes_of_version_3_some_of_them_plain() {
    make_twins -V 3 -v 100
    local volumes=(packed/day.[0-9]*)
    xz -d "${volumes[-1]}"
    expect_twins_agree "${WINDOWS[@]}" ""
    spoil_block 1
    expect_twins_agree "-S @00:58:30 -T 5min" "-S -4min"
}

# As PCP 7 leaves them. libpcp would unpack a whole volume, and before PCP 7 cannot open one.
test_a_window_of_zstd_volumes_is_unpacked_no_further_than_its_end() {
    make_twins -v 300
    xz -d packed/day.[01].xz
    zstd -q --rm packed/day.0
    # In two frames, as parallel compressors write it.
    { head -c 100000 packed/day.1 | zstd -q && tail -c +100001 packed/day.1 | zstd -q; } >packed/day.1.zst
    rm packed/day.1
    expect_twins_agree "${WINDOWS[@]}" "-S @00:48 -T 5min" ""
    truncate -s -1000 packed/day.0.zst
    expect_twins_agree "-S 17min -T 5min"
    pmflamegraph replay -a packed -S @00:45 -T 4min >part.folded 2>part.log || true
    expect_contains "$(<part.log)" "packed/day"
}

test_what_a_killed_pmlogger_left_out_of_the_index_is_found() {
    make_twins
    truncate -s -20 packed/day.index
    expect_twins_agree "${WINDOWS[@]}" "-S @01:59:50"
}

test_without_a_good_index_or_a_temporary_directory_libpcp_reads_it_all() {
    make_twins
    TMPDIR=absent expect_twins_agree "-S 17min -T 5min"
    rm packed/day.index
    expect_twins_agree "-S 17min -T 5min"
}

test_damage_within_a_window_is_reported() {
    make_twins
    spoil_block 3
    pmflamegraph replay -a packed -o part.folded 2>part.log
    expect_contains "$(cat part.log)" "cannot read the archive packed/day to its end"
    expect_between "$(folded_count part.folded)" 1 $((2 * 19 * 7200 - 1))
}
