# shellcheck shell=bash
# `why` on qa/workloads/planted.c, with real agents
# and pmloggers that fetch the metrics once a second.
#
# The runs share one recording. It has five rounds of WHY_SECONDS (120), each with new causes for
# four metrics: a run is a metric in a round. The unrelated metrics are those of seven copies of the
# program that are not profiled. WHY_KEEP names a directory that keeps the recording for later runs.
#
# The program uses half a CPU at most. So WHY_HZ (99) gives it the samples that two busy CPUs have at
# the 19 Hz of a continuous request.
need_root "for the proc agent"
[[ -n ${FLAMEGRAPH_STORE:-} ]] || SANDBOX_WITH="linux proc" exec "$ROOT/qa/sandbox" "$ROOT/qa/bench/run" --one "${BASH_SOURCE[0]}"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
# shellcheck source=qa/support/logger.sh
source "$ROOT/qa/support/logger.sh"
export TZ=UTC
seconds=${WHY_SECONDS:-120}

record() {
    local pids=() seed
    cc -O2 -g -o planted "$ROOT/qa/workloads/planted.c" -lm
    cp planted copy
    for seed in {1..7}; do
        spawn ./copy $((SRANDOM + seed)) "$seconds" quiet >"copy$seed.out"
        pids+=("$SPAWNED")
    done
    printf '%s\n' "${pids[@]}" >copies
    echo "log mandatory on 1 second { proc.io.write_bytes proc.psinfo.rss proc.io.rchar network.udp.outdatagrams }" >metrics.conf
    spawn pmlogger -h local: -c "$PWD/metrics.conf" -l "$PWD/metrics.log" metrics
    pids+=("$SPAWNED")
    start_shipped_logger stacks
    spawn ./planted "$SRANDOM" "$seconds" >causes
    echo "$SPAWNED" >server
    start_job "pid=$SPAWNED seconds=0 hz=${WHY_HZ:-99} name=server" >job
    sleep $((5 * seconds + 1))
    kill "$(<server)"
    sleep 15
    kill "${pids[@]}"
    wait "${pids[@]}" 2>/dev/null || true
    stop_shipped_logger
}

# metric_of EFFECT PID
metric_of() {
    case $1 in
    writes) echo "proc.io.write_bytes[$2]" ;;
    memory) echo "proc.psinfo.rss[$2]" ;;
    reads) echo "proc.io.rchar[$2]" ;;
    datagrams) echo network.udp.outdatagrams ;;
    esac
}

# causes_of ARCHIVE METRIC START: prints the functions.
causes_of() {
    pmflamegraph why -a stacks -a "$1" "$2" -S "$(date -d "@$3" +%FT%T)" -T "${seconds}sec" --json >answer
    jq -r '.causes[].function' answer
}

[[ -z ${WHY_KEEP:-} ]] || { mkdir -p "$WHY_KEEP" && cd "$WHY_KEEP"; } || exit
[[ -e causes ]] || record
shifts=(-37 -19 13 23 41)
for shift in "${shifts[@]}"; do
    printf 'global { time -> %+d }\n' "$shift" >shift.conf
    rm -f "shifted$shift".*
    pmlogrewrite -c shift.conf metrics "shifted$shift"
done
: >first && : >others && : >shifted && : >unrelated
while read -r start effect handler; do
    metric=$(metric_of "$effect" "$(<server)")
    causes_of metrics "$metric" "$start" >found
    [[ $(head -n 1 found) != "$handler" ]] || echo "$handler" >>first
    grep -vx "$handler" found >>others || true
    for shift in "${shifts[@]}"; do
        causes_of "shifted$shift" "$metric" "$start" >>shifted
    done
done < <(head -n 20 causes)
for start in $(head -n 20 causes | cut -d ' ' -f 1 | uniq); do
    for metric in $(while read -r pid; do for effect in writes memory reads; do metric_of "$effect" "$pid"; done; done <copies | sed -n 1,20p); do
        causes_of metrics "$metric" "$start" >>unrelated
    done
done
figure "samples in a run" "$(pmflamegraph jobs -a stacks --json | jq '[.. | .samples? // empty][0] / 5 | round')" samples
figure "of 20 runs, those in which the planted cause ranks first" "$(wc -l <first)" runs at-least 19
figure "other findings in those runs" "$(wc -l <others)" findings
figure "findings in 100 runs with the metric shifted by 13 to 41 s" "$(wc -l <shifted)" findings at-most 2
figure "findings in 100 runs with another program's metric" "$(wc -l <unrelated)" findings at-most 2
