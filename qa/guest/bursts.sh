# shellcheck shell=bash
# shellcheck source=qa/support/bursts.sh
source "$ROOT/qa/support/bursts.sh"

# expect_estimate COUNT
expect_estimate() {
    expect_contains "$(notes)" "were taken in short bursts"
    expect_between "$(share_of_often)" 55 92 "the share of often()"
    expect_between $((100 * $1 / $(<made))) 60 140 "the percentage of the calls"
}

test_a_flood_of_reads_is_estimated() {
    build_calls
    record_loop reads 8000 kind=vfs
    expect_estimate "$(folded_count out.folded)"
}

test_a_flood_of_timed_calls_is_estimated() {
    build_calls
    record_loop spins 8000 kind=latency function=spin@calls
    expect_estimate "$(latency count)"
    expect_between "$(latency p50_ns)" 25000 40000
}

test_overhead_100_takes_every_call() {
    build_calls
    record_loop spins 200 kind=latency function=spin@calls overhead=100%
    expect_equal "$(latency count)" "$(<made)"
}
