# shellcheck shell=bash
# For tests of naming. `app` is qa/workloads/names.c.

WORKLOADS=$ROOT/qa/workloads

# build_app [FLAG...]: functions stay in the order of the source, and the global ones are exported.
build_app() {
    gcc -O2 -g -fno-toplevel-reorder -rdynamic -Wl,--build-id "$@" "$WORKLOADS/names.c" -o app
}

# split_app: moves the symbols and DWARF to app.debug.
split_app() {
    objcopy --only-keep-debug app app.debug
    strip app
}

build_id_of() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# file_by_build_id FILE DIR [BUILD_ID]: moves it to where debug packages put it.
file_by_build_id() {
    local id=${3:-$(build_id_of "$1")}
    mkdir -p "$2/.build-id/${id:0:2}"
    mv "$1" "$2/.build-id/${id:0:2}/${id:2}.debug"
}

# record_app [KEY=VALUE...]: leaves app.folded, app.pb.gz, and what was said in app.log.
record_app() {
    pmflamegraph record --local hz=999 stacks=user "$@" -o app.folded -o app.pb.gz -- ./app 300 \
        2>app.log || fail "record failed: $(cat app.log)"
}

expect_app_named() {
    expect_share app.folded ';main;exported_work;hidden_work;inlined_step_\[i\]$' 90 100
}

expect_app_unnamed() {
    expect_share app.folded ';main;exported_work;\[app\+0x[0-9a-f]+\]$' 90 100
}

# line_of FILE WORDS
line_of() {
    grep -n -F "$2" "$WORKLOADS/$1" | cut -d: -f1
}
