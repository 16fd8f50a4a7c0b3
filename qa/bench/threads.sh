# shellcheck shell=bash
# The waits of 2,000 threads that each wake ten times a second, in a job and always on.
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/waits.sh
source "$ROOT/qa/support/waits.sh"
need_root "to sample in the kernel"

build_waits
for kind in offcpu wall; do
    spawn_gated ./waits many 2000 15000 100 >truth
    RECORDER=(/usr/bin/time -f '%U %S %e' -o used pmflamegraph)
    start_recording "kind=$kind" hz=99 "pid=$TARGET" >/dev/null
    open_gate
    await_recording
    whole=lifetimes
    [[ $kind == wall ]] || whole=naps
    echo "naps $(($(truth quarter_nap) + $(truth rest_nap)))" >>truth
    ours=$(percent_of_truth "$([[ $kind == wall ]] && echo . || echo '_nap;|not sampled')" "$whole")
    figure "$kind: error of the total" "$(calculate "sqrt(($ours - 100) ^ 2)")" % at-most 2
    figure "  error of a share" "$(calculate "sqrt(($(folded_share out.folded ';quarter_nap;' '_nap;') - \
        100 * $(truth quarter_nap) / $(truth naps)) ^ 2)")" points at-most 3
    figure "  time without a stack" "$(folded_share out.folded 'not sampled')" %
    figure "  the collector's CPU" "$(awk 'END { printf "%.1f", 100 * ($1 + $2) / $3 }' used)" "% of one" at-most 10
done

record kind=wall hz=99 -- ./waits relay 200 5000 >truth
figure "200 threads at a time that live for 20 ms: error of the total" \
    "$(calculate "sqrt(($(percent_of_truth . lifetimes) - 100) ^ 2)")" %

cat >always <<'END'
until [ "$(pmflamegraph jobs --json | jq '.[-1].samples')" -gt 0 ]; do sleep 1; done 2>/dev/null
used() {
    for pid in $(pgrep --session "$SANDBOX_PMCD_PID" flamegraph-); do cat /proc/"$pid"/task/*/schedstat; done |
        awk '{ n += $1 } END { printf "%.0f", n }'
}
sleep 10
before=$(used)
sleep 30
echo $(($(used) - before))
END
own_cgroup
spawn in_cgroup "$CGROUP" ./waits many 2000 600000 100 >/dev/null
printf '[continuous]\nrequest = cgroup=%s kind=offcpu\n' "$CGROUP_PATH" >always.conf
spent=$(FLAMEGRAPH_CONF=$PWD/always.conf "$ROOT/qa/sandbox" sh always)
figure "always on: the collector's CPU" "$(calculate "100 * $spent / 30e9 / $(nproc)")" "% of all" at-most 1
