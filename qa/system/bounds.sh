# shellcheck shell=bash
# Input past the limits in docs/troubleshooting.md: a refusal or a counted overflow, within a cap on memory
# and on CPU time.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"

# cap MEGABYTES: on this process and those that it starts. Sanitizers need all the address space.
cap() {
    ulimit -t 60
    [[ $QA_BUILD_KIND != plain ]] || ulimit -d $(($1 * 1024))
}

wrap_test() {
    [[ ${*: -1} == *agent* ]] || exec "$@"
    cap 2048
    in_sandbox "$@"
}

# refused MEGABYTES WORDS ARGUMENT...: of pmflamegraph.
refused() {
    (cap "$1" && expect_failure 2 "$2" pmflamegraph "${@:3}")
}

# letters COUNT
letters() {
    head -c "$1" /dev/zero | tr '\0' a
}

test_the_agent_takes_a_request_at_each_limit_and_refuses_the_next() {
    local at past words
    while IFS='|' read -r at past words; do
        expect_job "$(start_job "$at dryrun=yes")" "done"
        expect_refusal control.start "$past dryrun=yes" "Bad input" "$words"
    done <<END
pid=$$$(printf '%*s' $((16384 - ${#$} - 15)) '')|pid=$$$(printf '%*s' $((16385 - ${#$} - 15)) '')|limit of 16384 bytes
container=c pid=$(seq -s, 1024)|container=c pid=$(seq -s, 1025)|more than 1024 processes
pid=$$ hz=10000|pid=$$ hz=10001|out of range
pid=$$ seconds=604800|pid=$$ seconds=604801|out of range
pid=$$ name=$(letters 128)|pid=$$ name=$(letters 129)|limit of 128 bytes
pid=$$ title=finish,$(letters 505)|pid=$$ title=$(letters 513)|limit of 512 bytes
comm=$(letters 255)|comm=$(letters 256)|limit of 255 bytes
cgroup=/$(letters 4095)|cgroup=/$(letters 4096)|limit of 4096 bytes
END
    expect_refusal control.select "job=latest length=1048577" "Bad input" "up to 1048576"
}

test_the_agent_counts_distinct_stacks_past_the_limit_as_overflow() {
    job=$(run_job "pid=$$ title=start,towers:500,finish")
    expect_job "$job" "done"
    folded=$FLAMEGRAPH_STORE/$job.folded
    expect_equal "$(awk '{ n += $2 } END { print n }' "$folded")" 500 "the number of samples"
    overflow=$(sed -n 's/^fake;\[overflow\] //p' "$folded")
    expect_between "$overflow" 1 300 "the overflow"
    expect_contains "$(job_value "$job" notes)" "passed its limit of 128 MiB"
    expect_contains "$(job_value "$job" notes)" " $overflow "
}

test_a_long_function_name_is_cut_and_a_deep_stack_counted_as_truncated() {
    gcc -O2 "$ROOT/qa/workloads/restless.c" -Dbefore_exec="$(letters 100000)" -o restless
    build_shapes
    cap 1024
    spawn ./restless
    record pid="$SPAWNED" seconds=1
    grep -qE ';a{2048}\.\.\.[; ]' out.folded
    kill "$SPAWNED"
    record hz=99 -- ./shapes deep 1000 20000 16
    expect_share out.folded '^shapes;\[truncated\];' 30 100
    expect_equal "$(quality truncated)" "$(folded_count out.folded '\[truncated\]')" "truncated"
    expect_between "$(awk -F ';' 'NF > most { most = NF } END { print most }' out.folded)" 1 16700 "the depth"
}

endless_towers() {
    awk 'BEGIN { for (tower = "f"; length(tower) < 100000;) tower = tower ";" tower
        for (;;) print ++n ";" tower, 1 }'
}

test_endless_text_is_refused() {
    refused 128 "longer than the limit of 16 MiB" fold --from folded <(tr '\0' a </dev/zero)
    refused 128 "limit of 16 MiB" render /dev/zero
    refused 128 "limit of 100000 frames" fold <(printf 'app 1 1.0: 1 cycles:\n' && yes $'\t1 f (m)')
    refused 2048 "distinct stacks take more than the limit of 1 GiB" render <(endless_towers)
    echo 'a 1' | pmflamegraph render -o small.pb.gz
    refused 1024 "limit of 256 MiB" fold <(zcat small.pb.gz && cat /dev/zero)
}

test_endless_settings_are_refused() {
    echo 'a 1' >small.folded
    local name
    name=$(letters 60000)
    refused 128 "limit of 256 MiB" render --nameattr <(yes "$name"$'\ttitle=t') small.folded
    mkfifo palette.map
    yes "$name->#ffffff" >palette.map &
    refused 128 "limit of 256 MiB" render --cp small.folded
    refused 128 "limit of 1048576 bytes" jobs --host-file /dev/zero
    refused 128 "limit of 4096 bytes" serve --token-file /dev/zero -a absent
    cap 128
    expect_failure 2 "limit of 4094 bytes" pmdaflamegraph --check -c <(echo "[store]" && letters 4095)
    expect_failure 2 "limit of 16 MiB" pmdaflamegraph --check -c /dev/zero
}
