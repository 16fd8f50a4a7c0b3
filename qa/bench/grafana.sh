# shellcheck shell=bash
# Grafana's queries, on invented archives (qa/support/synthetic.h). GRAFANA_CPUS (8) were busy on each
# host.
# shellcheck source=qa/support/grafana.sh
source "$ROOT/qa/support/grafana.sh"

cpus=${GRAFANA_CPUS:-8}

# at_once COUNT METHOD SECONDS MORE_JSON: prints the seconds that the slowest takes. Each begins a
# second after the one before, so that no two are the same.
at_once() {
    local i pids=()
    rm -f took-*
    for ((i = 0; i < $1; i++)); do question '{}' $i "$3" "$4" >"asked-$i"; done
    for ((i = 0; i < $1; i++)); do
        post "$2" "@asked-$i" --fail -o "answer-$i" -w '%{time_total}\n' >"took-$i" &
        pids+=($!)
    done
    for i in "${pids[@]}"; do wait "$i"; done
    calculate "$(sort -g took-* | tail -n 1)"
}

invent_host one "$cpus" 1440
start_serve -a logs
more='step: 120, groupBy: ["comm"]'
figure "a day's series of a host with $cpus busy CPUs: 16 at once, the first time" "$(at_once 16 SelectSeries 86400 "$more")" s at-most 1
figure "the same, later" "$(at_once 16 SelectSeries 86400 "$more")" s at-most 1
figure "the same, alone" "$(at_once 1 SelectSeries 86400 "$more")" s
expect_equal "$(series_samples <answer-0)" $((cpus * 19 * 86400))
stop_serve

rm -r logs
for seed in {1..100}; do SEED=$seed invent_host "web$seed" "$cpus" 15; done
start_serve -a logs
figure "15 minutes of 100 such hosts: a flame graph" "$(at_once 1 SelectMergeStacktraces 900 '')" s at-most 2
expect_equal "$(graph_samples <answer-0)" $((100 * cpus * 19 * 900))
figure "the same, 16 at once" "$(at_once 16 SelectMergeStacktraces 900 '')" s at-most 2
more='step: 15, groupBy: ["host"]'
figure "their series: 16 at once, the first time" "$(at_once 16 SelectSeries 900 "$more")" s at-most 2
figure "the same, later" "$(at_once 16 SelectSeries 900 "$more")" s at-most 2
stop_serve
