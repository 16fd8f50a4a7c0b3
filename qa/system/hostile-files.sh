# shellcheck shell=bash
# A container chooses what lies where the collector looks for debug files and JIT maps.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/names.sh
source "$ROOT/qa/support/names.sh"

# The real debug file and map lie outside the image.
make_image() {
    need_root "for namespaces"
    mkdir -p image/{usr,proc,tmp,dev}
    cp -P /lib /lib64 /bin image/
    build_app -Wl,--build-id=none
    split_app
    objcopy --add-gnu-debuglink=app.debug app image/app
    gcc -O2 "$WORKLOADS/generator.c" -o image/generator
    echo "10000000 1000 outside" >outside.map
}

# record_contained PROGRAM...: it is process 1, and the hostile files are read-only to it.
record_contained() {
    record stacks=user -- bwrap --bind image / --ro-bind /usr /usr --proc /proc --unshare-pid \
        --as-pid-1 --chdir / --die-with-parent "$@" >/dev/null
}

# plant HOW PATH REAL_FILE
plant() {
    rm -f "$2"
    case $1 in
    honestly) cp "$3" "$2" ;;
    fifo) mkfifo "$2" ;;
    device) mknod "$2" c 1 5 ;;
    endless) cp "$3" "$2" && truncate -s 1T "$2" ;;
    absolute) ln -s "$PWD/$3" "$2" ;;
    relative) ln -s "../../../../../../../../..$PWD/$3" "$2" ;;
    magic) ln -s "/proc/self/root$PWD/$3" "$2" ;;
    kernels) ln -s /proc/kmsg "$2" ;;
    esac
}

TRICKS=(fifo device endless absolute relative magic kernels)

test_a_debug_file_is_used_only_if_it_is_an_ordinary_file_in_the_root() {
    make_image
    plant honestly image/app.debug app.debug
    record_contained /app 100
    expect_share out.folded ';hidden_work' 80 100 '^app;'
    for trick in "${TRICKS[@]}"; do
        plant "$trick" image/app.debug app.debug
        record_contained /app 100
        expect_share out.folded ';exported_work;\[app\+0x' 80 100 '^app;'
    done
}

test_a_jit_map_likewise() {
    make_image
    plant honestly image/tmp/perf-1.map outside.map
    record_contained /generator silent
    expect_share out.folded ';outside' 80 100 '^generator;'
    for trick in "${TRICKS[@]}"; do
        plant "$trick" image/tmp/perf-1.map outside.map
        record_contained /generator silent
        expect_between "$(folded_count out.folded '^generator;')" 30 1000 "samples ($trick)"
        expect_files_lack outside out.folded
    done
}
