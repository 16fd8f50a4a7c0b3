# shellcheck shell=bash
# What is asked of every Ruby. RUBY is the command that runs it.
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

RUBY=(/usr/bin/ruby)
SCRIPTS=$WORKLOADS/ruby
SPLIT=('#browse \(' 40 '#search \(' 30 '#export \(' 20 '#checkout \(' 10)

expect_true_split() {
    start_workload "${RUBY[@]}" "$SCRIPTS/split.rb" 100
    expect_split "$SCRIPTS/split.rb"
    expect_share split.folded ';Object#search [^;]*;Array#each[^;]*_\[j\];(.*;)?block in Object#search ' \
        95 100 'block in Object#search'
    expect_share split.folded ';Object#spin [^;]*$' 50 100
    stop_workload
}

# It leaves the workload running.
expect_assorted_shapes() {
    start_workload "${RUBY[@]}" "$SCRIPTS/shapes.rb" assorted
    record_held shapes.folded 400
    sed -i 's/Object#//g' functions
    expect_stack functions '^<main>;assorted;計算;größe;spin$'
    expect_stack functions '^<main>;assorted;sorting;Enumerable#sort_by;Array#each;block in sorting;spin$'
    expect_stack functions '^<main>;assorted;(descend;)+spin$'
    expect_stack functions '^block in assorted;produce;spin$'
    expect_stack functions '^<main>;assorted;Shop::Till.open;Shop::Counting#count;Array#each;block in Shop::Counting#count;spin$'
    expect_stack functions '^<main>;assorted;unnamed;spin$'
    expect_share functions '^(<main>|block in assorted)(;|$)' 95 100
    expect_share shapes.folded '(rb_)?vm_exec(_core)?(;|$)' 0 5
}

expect_yjit_frames() {
    RUBY+=(--yjit)
    expect_true_split
    expect_share split.folded '^[^;]*;_start;.*;ruby_run_node;' 95 100
    start_workload "${RUBY[@]}" "$SCRIPTS/split.rb" 100
    record_target native.folded 200 frames=native
    expect_share native.folded ';ruby_run_node;.*;\[YJIT code\]' 50 100
    stop_workload
}

# Of the running shape `threads`. The thread in zlib runs without the lock, while another has it.
expect_threads_apart() {
    record_held threads.folded 300
    until grep -q '#left;Object#spin ' functions && grep -q ';deflate' threads.folded; do
        record_held threads.folded 600
    done
    expect_share threads.folded '#squeeze \([^;]*shapes.rb:[0-9]+\)_\[j\];Zlib\.deflate_\[j\];.*;deflate' 90 100 ';deflate'
    expect_share threads.folded 'start_thread.*#right |ruby_run_node.*#(left|squeeze) ' 0 0
}
