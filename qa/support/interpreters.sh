# shellcheck shell=bash
# What is asked alike of Python, Perl and Ruby. Each has the workloads `split` and `shapes`, and in
# split.calls the calls that the first can make.

# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"

SPLIT=('[;:]browse \(' 40 '[;:]search \(' 30 '[;:]export \(' 20 '[;:]checkout \(' 10)
# Every word of it points to its start, so no list in it ends.
export MAZE='void *maze[2048] = { [0 ... 2047] = maze };'
OUTERMOST='<module>|<main>'

# The share of samples that cannot be held depends on the machine's load, so tests leave them out.
# record_held FILE SAMPLES [KEY=VALUE...]: also leaves FILE's language stacks in `functions`.
record_held() {
    local file=$1 samples=$2 deadline=$((SECONDS + 90)) have=0
    shift 2
    : >"$file"
    while ((have < samples)); do
        ((SECONDS < deadline)) || fail "too few samples were held: $(cat record.log)"
        record_target all.folded $(((samples - have) * 11 / 10)) "$@"
        grep -vF '[late sample]' all.folded >>"$file" || true
        have=$(folded_count "$file")
    done
    language_stacks "$file" >functions
}

# expect_stack FILE REGEX
expect_stack() {
    expect_share "$1" "$2" 0.01 100
}

# expect_split SCRIPT: of the running workload.
expect_split() {
    record_held split.folded 1000
    expect_between "$(split_error split.folded "${SPLIT[@]}")" 0 10 "the largest error"
    expect_between "$(whole_share split.folded "$OUTERMOST")" 90 100 "the share of whole stacks"
    expect_possible_pairs split.folded "${1%.*}.calls"
}

# expect_current_lines SCRIPT: of its running `assorted`.
expect_current_lines() {
    local calling busy
    calling=$(grep -n 'the calling line' "$1" | cut -d: -f1)
    busy=$(grep -n 'the busy line' "$1" | cut -d: -f1)
    record_held lines.folded 300 lines=yes frames=script
    expect_share lines.folded "$1:$calling\\)_\\[j\\];[^;]*größe .*spin \\($1:$busy\\)_\\[j\\]\$" \
        60 100 'größe .*spin '
}

# start_impostor LOOP DEFINITIONS: a program that has those symbols, and spins in that function.
start_impostor() {
    gcc -O2 -rdynamic -x c - -o impostor <<<"$2
        __attribute__((noipa)) void $1(void) { for (;;) continue; }
        int main(void) { $1(); }"
    spawn ./impostor
    TARGET=$SPAWNED
    wait_until grep -q impostor "/proc/$TARGET/comm"
}

# expect_native_frames_and_reason DEFINITIONS WORDS
expect_native_frames_and_reason() {
    start_impostor work "$1"
    record_target native.folded 50
    expect_contains "$(<record.log)" "$2"
    expect_share native.folded ';work' 80 100
    expect_share native.folded '_\[j\]' 0 0
    stop_workload
}

# spent_percent BEFORE AFTER: each is two sums of time. Prints the first's share of what was added.
spent_percent() {
    awk '{ print 100 * ($3 - $1) / ($3 - $1 + $4 - $2) }' <<<"$1 $2"
}

# split_figures LABEL INTERPRETER SCRIPT
split_figures() {
    start_workload "$2" "$3" 100
    record_target split.folded 5000
    accuracy_figures "$1, 100 us requests" split.folded "$OUTERMOST" "${3%.*}.calls" "${SPLIT[@]}"
    stop_workload
}

# call_figures LABEL INTERPRETER SCRIPT: with no work to do, samples land in calls and returns,
# where a stack is half made. The paths' calls differ in cost, so the split is not known.
call_figures() {
    start_workload "$2" "$3" 0.1
    record_target calls.folded 5000
    figure "$1, only calls: whole language stacks" "$(whole_share calls.folded "$OUTERMOST")" % \
        at-least 98
    figure "$1, only calls: impossible caller and callee pairs" \
        "$(impossible_pairs calls.folded "${3%.*}.calls" | wc -l)" pairs at-most 0
    stop_workload
}

# interpreter_figures LABEL INTERPRETER SCRIPT
interpreter_figures() {
    split_figures "$@"
    call_figures "$@"
    start_workload "$2" "$3" 100
    cost_figure "$1"
    stop_workload
}
