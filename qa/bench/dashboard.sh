# shellcheck shell=bash
# What the dashboard's page waits for, on a day's archive: invented samples of DAY_CPUS (8) busy CPUs,
# merged with invented CPU counters.
# shellcheck source=qa/support/serve.sh
source "$ROOT/qa/support/serve.sh"

# The median of three, in milliseconds.
time_of() {
    local times=()
    for _ in 1 2 3; do
        times+=("$(api "$1" --fail -o answer -w '%{time_total}')")
    done
    calculate "$(median "${times[@]}") * 1000" 0
}

cpus=${DAY_CPUS:-8}
invent-archive stacks "$cpus" 1440
"$ROOT/qa/tools/invent-cpu-archive.py" cpu stacks
pmlogextract stacks cpu day
rm stacks.*
start_serve -a day

figure "the timeline of a day of $cpus busy CPUs" "$(time_of timeline)" ms
expect_equal "$(jq '.cpu.user | map(select(.)) | length' answer)" 1440
from=$(($(jq .from answer) + 12 * 3600000))
figure "its jobs" "$(time_of jobs)" ms
figure "the timeline of an hour of it" "$(time_of "timeline?from=$from&to=$((from + 3600000))")" ms
range="from=$from&to=$((from + 300000))"
figure "the graph of 5 minutes of it" "$(time_of "profile?format=viewer&$range")" ms at-most 1000
figure "their heat map" "$(time_of "heat?$range")" ms at-most 1000
expect_equal "$(jq '.counts | add' answer)" $((cpus * 19 * 300))
stop_serve
