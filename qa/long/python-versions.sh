# shellcheck shell=bash
# The versions of Python that Debian does not have. They come from conda-forge.
# shellcheck source=qa/system/python.sh
source "$ROOT/qa/system/python.sh"

expect_conda_version_works() {
    PYTHON=$("$ROOT/qa/conda-prefix" "$1")/bin/python3
    expect_version_works
}

# expect_generated_code FRAME COMMAND...: such frames are unwound, and show only among native ones.
expect_generated_code() {
    local frame=$1
    shift
    start_workload "$@" "$SCRIPTS/split.py" 100
    expect_split "$SCRIPTS/split.py"
    expect_share split.folded ';Py_BytesMain;.*;spin \(' 95 100 ';spin \('
    expect_share split.folded '\[unknown\]|py::' 0 1
    record_target native.folded 200 frames=native
    expect_share native.folded ";Py_BytesMain;.*;\\[$frame\\]" 30 100
    stop_workload
    rm -f "/tmp/perf-$TARGET.map"
}

test_the_trampolines_for_perf() {
    for version in 3.12 3.13 3.15; do
        expect_generated_code "Python trampoline" "$("$ROOT/qa/conda-prefix" python=$version)/bin/python3" -X perf
    done
}

test_the_jit() {
    for version in 3.13 3.14 3.15; do
        expect_generated_code "Python JIT code" \
            env PYTHON_JIT=1 "$("$ROOT/qa/conda-prefix" python=$version)/bin/python3"
    done
}

# Python 3.12 becomes 3.42.
test_a_version_that_the_table_lacks_is_read_by_its_dwarf() {
    local prefix address offset
    prefix=$("$ROOT/qa/conda-prefix" python=3.12)
    cp "$prefix/bin/python3" .
    address=$(nm python3 | awk '$3 == "Py_Version" { print $1 }')
    offset=$(objdump -hw python3 | awk '$2 == ".rodata" { print "0x" $6 " - 0x" $4 }')
    printf '\x2a' | dd of=python3 bs=1 seek=$((0x$address + offset + 2)) conv=notrunc status=none
    start_workload env PYTHONHOME="$prefix" ./python3 "$SCRIPTS/split.py" 100
    expect_contains "$(pmflamegraph doctor -p "$TARGET" || true)" 'runtime Python 3.42.'
    expect_split "$SCRIPTS/split.py"
}

test_python_3_9() {
    expect_conda_version_works python=3.9
}

test_python_3_10() {
    expect_conda_version_works python=3.10
}

test_python_3_12() {
    expect_conda_version_works python=3.12
}

test_python_3_13() {
    expect_conda_version_works python=3.13
}

test_python_3_13_without_the_gil() {
    expect_conda_version_works python-freethreading=3.13
}

test_python_3_14() {
    expect_conda_version_works python=3.14
}

test_python_3_14_without_the_gil() {
    expect_conda_version_works python-freethreading=3.14
}

test_python_3_15() {
    expect_conda_version_works python=3.15
}
