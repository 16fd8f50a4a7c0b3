# shellcheck shell=bash
# The versions of Python that Debian does not have. They come from conda-forge.
# shellcheck source=qa/system/python.sh
source "$ROOT/qa/system/python.sh"

expect_conda_version_works() {
    PYTHON=$("$ROOT/qa/conda-prefix" "$1")/bin/python3
    expect_version_works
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

test_python_3_14() {
    expect_conda_version_works python=3.14
}

test_python_3_14_without_the_gil() {
    expect_conda_version_works python-freethreading=3.14
}

test_python_3_15() {
    expect_conda_version_works python=3.15
}
