# shellcheck shell=bash
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

PYTHON=/usr/bin/python3
SCRIPTS=$WORKLOADS/python

start_shape() {
    start_workload "$PYTHON" "$SCRIPTS/shapes.py" "$1"
}

expect_assorted_shapes() {
    start_shape assorted
    record_held shapes.folded 400
    expect_stack functions '^<module>;assorted;delegate;numbers;spin$'
    expect_stack functions '^<module>;assorted;.*run_until_complete;.*_run;fetch;spin$'
    expect_stack functions '^<module>;assorted;𠮷;計算;größe;spin$'
    expect_equal "$(awk -F';descend' '/descend;spin / && !/broken/ { print NF - 1 }' functions |
        sort -u)" 301 "the depth of the recursion"
    # What sorted() calls lies under its native frames.
    expect_stack functions '^<module>;assorted;spin$'
    expect_share shapes.folded ';assorted \([^;]*;spin \(' 0 0
    expect_share shapes.folded '_PyEval_EvalFrameDefault' 0 5
    expect_current_lines "$SCRIPTS/shapes.py"
    stop_workload
}

# The thread in hashlib runs without the GIL, while another has it.
expect_threads_apart() {
    record_held threads.folded 300
    until grep -q ';left;spin ' functions && grep -q ';right;spin ' functions; do
        record_held threads.folded 300
    done
    expect_share threads.folded ';digest \(.*(SHA256|sha256)' 90 100 '(SHA256|sha256)'
    expect_share threads.folded ';start_thread;.*;right \(' 0 0
    record_held named.folded 200 threads=yes
    expect_share named.folded '^[^;]*;the digest of many bytes \(tid [0-9]+\);' 95 100 ';digest \('
    expect_share named.folded '^[^;]*;größe 計算 \(tid [0-9]+\);' 95 100 ';left \('
    expect_share threads.folded 'Py_RunMain.*;(left|digest) \(' 0 0
    stop_workload
}

expect_both_interpreters() {
    start_shape second_interpreter
    record_held second.folded 100
    expect_share functions '^<module>;second_interpreter;<module>;inner$' 70 100
    stop_workload
}

expect_version_works() {
    "$ROOT/qa/layouts/generate" --check python "${PYTHON%/bin/*}"
    expect_assorted_shapes
    start_shape threads
    expect_threads_apart
    expect_both_interpreters
}

test_debians_python() {
    expect_version_works
}

test_short_requests_are_split_truly() {
    start_workload "$PYTHON" "$SCRIPTS/split.py" 100
    expect_split "$SCRIPTS/split.py"
    expect_stack split.folded ";query \\($SCRIPTS/split.py:$(grep -n 'def query' \
        "$SCRIPTS/split.py" | cut -d: -f1)\\)_\\[j\\];spin "
}

test_frames_chooses_what_is_shown() {
    start_workload "$PYTHON" "$SCRIPTS/split.py" 100
    record_held script.folded 100 frames=script
    expect_share script.folded '^python3(;[^;]*_\[j\])+$' 90 100
    record_target native.folded 100 frames=native
    expect_share native.folded '_\[j\]|late sample' 0 0
    expect_share native.folded 'Py_RunMain;.*_PyEval_EvalFrameDefault' 90 100
}

test_threads_in_a_container_with_a_path_that_is_not_ascii() {
    cp "$SCRIPTS/shapes.py" 'формы;.py'
    start_contained_workload "$PYTHON" 'формы;.py' threads
    expect_threads_apart
    expect_stack threads.folded ';digest \(/tmp/app/формы:\.py:[0-9]+\)_\[j\]'
}

has_two_workers() {
    (($(pgrep --count --parent "$TARGET") == 2))
}

test_forked_workers_also_those_forked_by_a_thread() {
    start_shape workers
    wait_until has_two_workers
    TARGET=$(pgrep --delimiter , --parent "$TARGET")
    record_held workers.folded 400
    expect_share functions '^<module>;workers;left(;|$)' 5 95
    expect_share functions ';fork_from_thread;right(;|$)' 5 95
}

test_a_function_is_not_named_after_the_dead_one_whose_address_it_has() {
    start_shape churn
    record_held churn.folded 1000
    expect_stack functions ';even;by_even;spin$'
    expect_stack functions ';odd;by_odd_;spin$'
    expect_share functions ';even;by_odd|;odd;by_even' 0 0
}

test_a_command_has_its_frames_although_it_has_exited() {
    pmflamegraph record --local hz=999 -o command.folded -- "$PYTHON" -c \
        $'import time\ndef brief():\n while time.process_time() < 0.5: pass\nbrief()'
    expect_stack command.folded ';brief \(<string>:2\)_\[j\]'
}

test_an_unknown_version_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason 'long PyEval_EvalFrameEx; const long Py_Version = 0x036301f0;' \
        'Python 3.99.1 frames are missing: only the usual builds of 3.9 to'
    expect_native_frames_and_reason 'long PyEval_EvalFrameEx;' \
        'Python frames are missing: only the usual builds of 3.9 to'
}

test_a_build_that_does_not_fit_its_layout_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason "$MAZE
        const long Py_Version = 0x030c00f0;
        void *PyEval_EvalFrameEx, *_PyRuntime = maze, *PyCode_Type[64] = { [0 ... 63] = maze };" \
        'Python 3.12.0 frames are missing: this version is known, but its code is not laid out'
}

test_lists_that_never_end_give_native_frames() {
    start_shape endless_list
    record_held endless.folded 100
    expect_share endless.folded '\[unreadable language frames\];.*;_PyEval_EvalFrameDefault' 80 100
    expect_share endless.folded '_\[j\]' 0 0
    expect_contains "$(<record.log)" 'native frames only: the runtime was between two states'
}

test_a_stripped_program_that_has_python_linked_in() {
    local flags
    read -ra flags < <("$PYTHON-config" --includes)
    gcc -s -no-pie "${flags[@]}" -x c - -x none "$("$PYTHON-config" --configdir)"/libpython3.*[0-9].a \
        -lm -lz -lexpat -o embedder <<<'#include <Python.h>
        int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }'
    start_workload ./embedder -c $'print(0, 0, flush=True)\ndef leaf(n):\n for i in range(n): pass
while True: sorted([100000], key=leaf)'
    record_held stripped.folded 200
    expect_share functions '^<module>;leaf$' 90 100
    expect_share stripped.folded ';leaf \(<string>:2\)_\[j\]$' 10 100
}
