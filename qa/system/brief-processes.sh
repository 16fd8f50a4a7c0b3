# shellcheck shell=bash
# Processes that end between two samples of their own clock.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

# record_script KEY=VALUE...: runs true 900 times and then a longer process. Each part's CPU time is
# left in a file, in milliseconds.
record_script() {
    build_shapes
    cat >script <<'END'
TIMEFORMAT='%3U %3S'
{ time for ((i = 0; i < 900; i++)); do /bin/true; done; } 2>brief.time
{ time ./shapes split 300; } 2>long.time
END
    record "$@" -- bash script
    for part in brief long; do awk '{ printf "%.0f\n", 1000 * ($1 + $2) }' "$part.time" >"$part.ms"; done
}

# expect_true_total_and_shares HZ [LEAST_PERCENT]
expect_true_total_and_shares() {
    local all_ms=$(($(<brief.ms) + $(<long.ms))) share
    expect_between $(($(folded_count out.folded) * 1000 / $1)) $((all_ms * ${2:-70} / 100)) $((all_ms * 13 / 10)) "the total"
    share=$((100 * $(<long.ms) / all_ms))
    expect_share out.folded '^shapes;' $((share - 15)) $((share + 15))
}

test_their_time_is_a_frame_where_their_stacks_cannot_be_had() {
    record_script hz=199 attach=task
    # A fifth is the shell's own, whose clock its children take with them.
    expect_true_total_and_shares 199 80
    expect_share out.folded '^true;\[on CPU, not sampled\]$' 40 100 '^(true|bash);'
    expect_contains "$(notes)" "ended between two samples"
}

test_root_gets_their_stacks() {
    own_cgroup
    echo "$BASHPID" >"$CGROUP/cgroup.procs"
    # The test must be out of the cgroup before that is removed.
    trap 'echo "$BASHPID" >"${CGROUP%/*}/cgroup.procs"; wait_until remove_own_cgroup' EXIT
    record_script hz=199
    expect_true_total_and_shares 199
    expect_share out.folded 'not sampled' 0 25
    expect_share out.folded '^true;' 10 100
}

test_a_command_in_the_top_cgroup_gets_one_of_its_own_for_the_job() {
    own_cgroup
    [[ -e $CGROUP/cgroup.subtree_control ]] || skip "perf events are under cgroup v1"
    mkdir top
    # As in a container, which sees its own cgroup as the top.
    # shellcheck disable=SC2016
    RECORDER=(sh -ec 'echo $$ >"$0/cgroup.procs"; exec unshare --cgroup --mount sh -ec "
        umount --lazy /sys/fs/cgroup; mount -t cgroup2 none top; exec \"\$@\"" sh "$@"' "$CGROUP" pmflamegraph)
    record_script hz=199
    expect_true_total_and_shares 199
    expect_share out.folded 'not sampled' 0 25

    record -- sh -c 'grep ^0:: /proc/self/cgroup >during; sleep 600 & echo $! >survivor'
    expect_contains "$(<during)" /pmflamegraph-
    expect_contains "$(<"$CGROUP/cgroup.procs")" "$(<survivor)"
    expect_no_output find "$CGROUP" -mindepth 1 -type d
}

test_a_command_of_200_ms_has_a_useful_graph_by_default() {
    build_shapes
    pmflamegraph record --local -o out.folded -- ./shapes split 200
    expect_samples ';main;split;' 200
}
