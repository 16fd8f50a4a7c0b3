# shellcheck shell=bash
# What only arm64 has. `make check-arm64` runs it in a guest, with the system tests that apply there.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/java.sh
source "$ROOT/qa/support/java.sh"

NO_TABLES=(-fno-asynchronous-unwind-tables -fno-unwind-tables)

# step_through FLAG...
step_through() {
    echo "built with $*"
    build_shapes -fno-builtin "$@"
    expect_right_at_every_step short-calls 400
}

test_signed_return_addresses_are_followed() {
    grep -qw paca /proc/cpuinfo || fail "this processor signs nothing"
    step_through -mbranch-protection=standard
    expect_contains "$(readelf -wf shapes)" DW_CFA_AARCH64_negate_ra_state
    record -- ./shapes signal 200
    expect_share out.folded ';main;in_handler;interrupted;([^;]*;)+handler;burn' 90 100
    step_through -mbranch-protection=pac-ret+leaf+b-key -march=armv8.3-a
    step_through -mbranch-protection=standard "${NO_TABLES[@]}"
    step_through -mbranch-protection=standard "${NO_TABLES[@]}" -g
    expect_contains "$(readelf -SW shapes)" .debug_frame
}

test_code_without_tables_is_right_at_every_instruction() {
    step_through "${NO_TABLES[@]}"
    step_through "${NO_TABLES[@]}" -fno-omit-frame-pointer -O0
    CC=musl-gcc build_shapes
    expect_right_at_every_step libc 3000
}

test_clangs_prologues_and_epilogues_are_right_though_its_tables_omit_them() {
    CC=clang step_through
    CC=clang step_through -fno-omit-frame-pointer -mbranch-protection=standard
}

test_plt_stubs_with_branch_protection_are_named() {
    for linker in bfd lld; do
        build_shapes -fno-builtin -no-pie -fuse-ld=$linker -Wl,-z,force-bti,-z,pac-plt 2>/dev/null
        objdump -dj .plt shapes | awk '/</ && /:$/ { on = /<strlen@plt>/ } on && /^ / && !/nop/ { print $1 }' |
            tr -d ' :' >addresses
        expect_equal "$(image-names shapes <addresses | grep -c 'strlen@plt')" "$(wc -l <addresses)"
        expect_between "$(wc -l <addresses)" 5 6
    done
}

test_mapping_symbols_name_no_frame() {
    build_shapes
    expect_contains "$(readelf -sW shapes)" " \$x"
    record -- ./shapes large-frames 100
    expect_files_lack '$' out.folded
    # Reading a shared file runs in the kernel's modules, whose symbols include them.
    echo 3 >/proc/sys/vm/drop_caches
    record -- find /usr/lib/python3 -name none
    expect_contains "$(cat out.folded)" ';p9_client_rpc'
    expect_files_lack '$' out.folded
}

# The guest's Java is the only one of Debian's that has them.
test_resumed_virtual_threads_have_their_callers() {
    expect_virtual_threads 21
}
