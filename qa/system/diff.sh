# shellcheck shell=bash
# pmflamegraph diff.

write_runs() {
    printf '%s\n' 'app;main;parse:10 3000' 'app;main;draw 6000' 'app;main;old;0x7f01 1000' >before
    printf '%s\n' 'app;main;parse:14 9000' 'app;main;draw 11000' >after
}

test_each_stack_gets_both_counts_as_from_difffolded() {
    printf '%s\n' 'a;0x1F 1' 'a;0x2e 2' 'a;b 30' >before
    printf '%s\n' 'a;b 7' 'c 3' >after
    expect_equal "$(pmflamegraph diff before after)" $'a;0x1F 1 0\na;0x2e 2 0\na;b 30 7\nc 0 3'
    expect_equal "$(pmflamegraph diff -n before after)" $'a;0x1F 0 0\na;0x2e 0 0\na;b 9 7\nc 0 3'
    expect_equal "$(gzip <before | pmflamegraph diff -s - after)" $'a;0x... 3 0\na;b 30 7\nc 0 3'
    pmflamegraph diff before after -o both.folded >/dev/null
    pmflamegraph diff before after | cmp - both.folded
}

test_fractions_survive_normalizing() {
    expect_equal "$(pmflamegraph diff -n <(printf 'a 0.25\nb 0.75\n') <(echo 'a 0.5'))" \
        $'a 0.125 0.5\nb 0.375 0'
}

test_the_largest_changes_are_listed() {
    write_runs
    pmflamegraph diff --top 2 --by self before after -o table.txt >out
    cmp out table.txt
    expect_equal "$(<out)" "\
Shares of functions without their callees, in 10,000 samples before and 20,000 after:
  before    after   points         function
  30.00%   45.00%   +15.00         parse
  10.00%    0.00%   -10.00         0x..."
}

test_the_gate_fails_only_above_its_threshold() {
    write_runs
    expect_failure 3 "regression: parse rose by 15.00 points, from 30.00% to 45.00%" \
        pmflamegraph diff --fail-above 5 before after
    expect_contains "$(pmflamegraph diff --fail-above 15 before after)" "pass: "
}

test_the_gate_ignores_line_numbers_and_addresses() {
    printf '%s\n' 'app;run (a.py:10);[lib.so+0x10] 5000' 'app;0x7f01;f+12 5000' >before
    printf '%s\n' 'app;run (a.py:12);[lib.so+0x90] 5000' 'app;0x7e99;f+16 5000' >after
    expect_contains "$(pmflamegraph diff --fail-above 2 before after)" "pass: "
}

test_few_samples_are_inconclusive_however_much_they_weigh() {
    printf '%s\n' 'a 30303030' 'b 70707070' >before
    printf '%s\n' 'a 70707070' 'b 30303030' >after
    pmflamegraph diff --fail-above 5 before after >out 2>err
    expect_contains "$(<out)" "inconclusive: about 10 samples before and about 10 after are too few"
    expect_contains "$(<err)" "--sample-weight"
    expect_failure 1 inconclusive pmflamegraph diff --fail-above 5 --strict before after
    expect_failure 3 "regression: a" pmflamegraph diff --fail-above 5 --sample-weight 1 before after
}

test_a_graph_shows_what_vanished_and_what_filters_removed() {
    write_runs
    pmflamegraph diff -n --drop draw --title 'Old & new' before after -o diff.svg >/dev/null 2>err
    xmllint --noout diff.svg
    expect_contains "$(xmllint --xpath 'string(/*)' diff.svg)" 'Old & new'
    expect_contains "$(<diff.svg)" '>old</text>'
    expect_contains "$(<err)" "Before: Filters removed 60%"
    expect_contains "$(<err)" "After: Filters removed 55%"
}

test_wrong_usage_is_explained() {
    write_runs
    expect_failure 2 "needs two files" pmflamegraph diff before
    expect_failure 2 "only one of the two" pmflamegraph diff - -
    expect_failure 2 "above 0 and up to 100" pmflamegraph diff --fail-above five before after
    expect_failure 2 ".svg, .folded or .txt" pmflamegraph diff before after -o d.json
    expect_failure 2 "/dev/null: no stacks" pmflamegraph diff --fail-above 5 before /dev/null
}

# amounts SEED UNIT LEAF: 40 stacks, each of which had some 20 events of that size.
amounts() {
    python3 -c '
import random, sys
random.seed(sys.argv[1])
for stack in range(40):
    events = sum(random.random() < 0.02 for _ in range(1000))
    print("app;%s;f%d%s" % ("ab"[stack % 2], stack, sys.argv[3]), sum(eval(sys.argv[2]) for _ in range(events)))' "$@"
}

test_bytes_and_microseconds_are_not_taken_for_samples() {
    local kind
    for kind in '4096 ' 'random.randint(1,999) ;[sleeping]' 'random.randint(1,999) '; do
        amounts 1 "${kind%% *}" "${kind#* }" >before
        amounts 2 "${kind%% *}" "${kind#* }" >after
        pmflamegraph diff --fail-above 1 before after >out 2>err
        expect_contains "$(<out)" inconclusive
        expect_contains "$(<err)" "do not look like samples"
    done
}
