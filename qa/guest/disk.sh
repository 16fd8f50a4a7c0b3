# shellcheck shell=bash
# kind=disk, on the guest's own disk.
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"

wrap_test() {
    build_disk
    use_guest_disk
    "$@"
}

# expect_bytes LAST_FRAME PERCENT
expect_bytes() {
    expect_between "$(percent_of_truth ";move_(long|short);.*\\[$1\\]$" bytes)" $((100 - $2)) $((100 + $2)) "[$1]"
    expect_between "$(percent_of_truth . bytes)" $((100 - $2)) $((103 + $2)) "all bytes"
    expect_share out.folded ';move_long;' 72 78 ';move_(long|short);'
}

test_direct_writes_and_reads_have_their_bytes_and_their_time() {
    record_workload kind=disk ./disk direct mounted/file 8
    expect_bytes write 0
    record_workload "kind=disk -o out.pb.gz" ./disk read mounted/file 8
    expect_bytes read 0
    expect_equal "$(jq -r .count_name out.json)" bytes
    grep -m 1 -E '^ *[0-9.]+%' table | grep -q move_long || fail "the table does not start with move_long: $(<table)"
    pmflamegraph fold --value time out.pb.gz >out.folded
    expect_between "$(percent_of_truth ';move_(long|short);' took)" 10 100 "the requests' part of the calls' time"
}

test_buffered_writes_go_to_whoever_dirtied_the_pages_and_count_once() {
    record_workload "kind=disk -o out.pb.gz" ./disk sync mounted/file 2
    expect_between "$(percent_of_truth ';move_(long|short);.*\[buffered write\]$' bytes)" 100 102
    expect_between "$(percent_of_truth ';commit;' bytes)" 0 15 "fsync's bytes, which are of metadata"
    pmflamegraph fold --value time out.pb.gz >out.folded
    expect_share out.folded ';commit;' 80 100
    # The file system also reads its bitmaps then, which takes as long as the host makes it.
    expect_share out.folded ';commit;.*\[sync\]$' 1 100
    record_workload kind=disk ./disk mapped mounted/mapped 2
    expect_bytes "buffered write" 2
    record_workload kind=disk ./disk scattered mounted/scattered 4 4
    expect_bytes "buffered write" 5
    record_workload kind=disk ./disk buffered /dev/shm/file 1
    expect_equal "$(folded_count out.folded ';move_')" 0
}

test_a_container_has_its_writes() {
    record_workload kind=disk unshare --pid --mount-proc --fork --kill-child ./disk direct mounted/file 8
    expect_bytes write 0
}

test_a_flood_of_writes_keeps_its_total() {
    record_workload kind=disk ./disk buffered mounted/file 200 1024
    expect_contains "$(notes)" "are estimates"
    expect_bytes "buffered write" 5
}

test_a_request_to_a_volume_counts_once() {
    umount mounted
    dmsetup create volume --noudevsync --table "0 1000000 linear /dev/vda 2048"
    trap 'dmsetup remove --noudevsync volume' EXIT
    record_workload "kind=disk -o out.pb.gz" ./disk read /dev/dm-0 4
    expect_bytes read 0
    expect_output_lacks "were not seen" notes
}
