# shellcheck shell=bash
# `timeline` and `why`, on invented archives. qa/unit/causes.c tests their statistics.
export TZ=UTC

BACKUPS=(200+40 610+25 1000+60 1333+30 1900+45 2150+20)

make_archives() {
    invent-archive stacks 1 40 "${BACKUPS[@]}"
    "$ROOT/qa/tools/invent-metric-archive.py" metrics 40 "${BACKUPS[@]}"
}

# causes_of ARGUMENT...: as a JSON list of functions. It leaves the whole in answer.json.
causes_of() {
    pmflamegraph why -a stacks -a metrics --json "$@" >answer.json
    jq -c '[.causes[].function]' answer.json
}

test_timeline_lists_each_peak_with_its_function_and_a_command_that_draws_it() {
    mkdir "it's here"
    invent-archive "it's here/stacks" 1 40 600+90 1805+4
    pmflamegraph timeline -a "it's here" --json >answer.json
    expect_equal "$(jq -r '.peaks | sort_by(.start)[] | "\(.start) \(.end) \(.function) \(.process) \(.height)"' answer.json)" \
        "2026-03-14T00:10:00.000Z 2026-03-14T00:11:30.000Z back_up_table backup 2
2026-03-14T00:30:05.000Z 2026-03-14T00:30:09.000Z back_up_table backup 2"
    command=$(jq -r '.peaks[] | select(.start | contains("00:30")) | .command' answer.json)
    TZ=Asia/Tokyo bash -c "${command%.svg}.folded" 2>log
    expect_equal "$(folded_count peak?.folded back_up_table) $(folded_count peak?.folded)" "76 152"

    pmflamegraph timeline -a "it's here" -Z Asia/Tokyo >out
    expect_contains "$(<out)" "2026-03-14 09:10:00 for 90 s: 2.00 CPUs, against 1.00 around it
    back_up_table in backup: 1.00, usually 0.00
    backup > main > back_up_table"
    expect_contains "$(pmflamegraph timeline -a "it's here" unit=servers)" "No peak stands out."
    expect_equal "$(pmflamegraph timeline -a "it's here" -S 20min --json | jq '.peaks | length')" 1
    expect_failure 1 "no samples match" pmflamegraph timeline -a "it's here" comm=nobody
}

test_a_time_without_records_is_not_taken_for_an_idle_one() {
    make_archives
    pmlogextract -T 12min stacks early
    pmlogextract -S 25min stacks late
    pmflamegraph timeline -a early -a late --json >answer.json
    expect_equal "$(jq -c '[.usual, (.peaks | length), (.load | unique)]' answer.json)" "[1,4,[null,1,1.5,2]]"
    expect_contains "$(pmflamegraph timeline -a early -a late)" "Nothing was profiled at ?."
    pmflamegraph why -a early -a late -a metrics 'disk.dev.write_bytes[sdb]' --json >answer.json
    expect_between "$(jq .intervals answer.json)" 160 174
    expect_equal "$(jq -c '[.causes[].function]' answer.json)" '["back_up_table"]'
}

test_why_reads_counters_instances_levels_and_expressions() {
    # libpcp's parser of expressions leaks.
    export ASAN_OPTIONS=detect_leaks=0
    make_archives
    for metric in 'disk.dev.write_bytes[sdb]' 'rate(disk.dev.write_bytes)' 'delta(disk.dev.write_bytes) / hinv.ndisk' \
        'matchinst(/^sdb$/, disk.dev.write_bytes)' disk.dev.write_bytes; do
        expect_equal "$(causes_of "$metric")" '["back_up_table"]' "the cause of $metric"
    done
    expect_contains "$(jq -c '[.units, .notes]' answer.json)" '"Kbyte/s",["The metric'\''s 2 instances are added up'
    expect_equal "$(causes_of mem.util.used) $(jq -r '.causes[0].follows' answer.json)" '["back_up_table"] rise'
    expect_equal "$(causes_of --low app.requests)" '["back_up_table"]'
    echo 'my.writes = rate(disk.dev.write_bytes)' >derived
    expect_equal "$(PCP_DERIVED_CONFIG=$PWD/derived causes_of 'my.writes["sdb"]')" '["back_up_table"]'
}

test_why_says_when_nothing_stands_out() {
    make_archives
    for question in 'disk.dev.write_bytes[sda]' app.requests app.limit 'disk.dev.write_bytes[sdb] unit=servers'; do
        read -ra words <<<"$question"
        expect_equal "$(causes_of "${words[@]}")" "[]" "the cause of $question"
        expect_contains "$(jq -r .verdict answer.json)" "Nothing stands out"
    done
}

test_why_prints_the_path_and_draws_the_high_periods_against_the_others() {
    make_archives
    pmflamegraph why -a stacks.* metrics.* 'disk.dev.write_bytes[sdb]' -o why.svg -o why.folded >out 2>log
    expect_contains "$(<out)" " 1. back_up_table in backup"
    expect_contains "$(<out)" "backup > main > back_up_table"
    expect_contains "$(<out)" "association, not cause"
    expect_contains "$(<why.svg)" "When disk.dev.write_bytes[sdb] is high"
    # Both sides are of equal time, in which the servers do as much.
    read -r before after < <(awk '/^server/ { a += $(NF - 1); b += $NF } END { printf "%.0f %.0f\n", a, b }' why.folded)
    expect_equal "$before" "$after"
    read -r before backups < <(awk '/^backup/ { a += $(NF - 1); b += $NF } END { print a, b }' why.folded)
    expect_between "$before" 0 $((after / 50))
    expect_between "$backups" $((after * 8 / 10)) "$after"
}

test_a_question_that_cannot_be_answered_is_explained() {
    make_archives
    why=(pmflamegraph why -a stacks -a metrics)
    expect_failure 2 "name a metric" "${why[@]}"
    expect_failure 2 "did you mean disk.dev.write_bytes?" "${why[@]}" disk.dev.write
    expect_failure 2 "has no instance 'sdz': it has sd" "${why[@]}" 'disk.dev.write_bytes[sdz]'
    expect_failure 2 "has no instances" "${why[@]}" 'mem.util.used[x]'
    expect_failure 2 "app.version is no number" "${why[@]}" app.version
    expect_failure 2 "neither a metric of the archives nor an expression" "${why[@]}" 'rate(('
    expect_failure 2 "could take too long" "${why[@]}" 'matchinst(/\/((a\{255})\{255})\{255}/, disk.dev.write_bytes)'
    expect_failure 2 "FILE.svg or FILE.folded" "${why[@]}" mem.util.used -o why.json
    expect_failure 1 "has 12 values in that time, and it takes 20" "${why[@]}" mem.util.used -T 2min
    echo 'global { hostname -> elsewhere }' >rename
    "$(sed -n 's/^PCP_BINADM_DIR=//p' /etc/pcp.conf)/pmlogrewrite" -c rename metrics foreign
    expect_failure 2 "give those of one host" pmflamegraph why -a stacks -a foreign mem.util.used
}
