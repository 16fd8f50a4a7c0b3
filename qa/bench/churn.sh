# shellcheck shell=bash
# The agent's memory over thousands of jobs, with 50 readers coming and going.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

measure() {
    for _ in 1 2 3; do
        churn 1000 50 >&2
        value_of agent.memory
    done
}

# Small limits, so that the event logs and the list of jobs fill early.
conf_of_measure() { printf '[events]\nmax_size = 512K\n[store]\nmax_jobs = 1000\n'; }
export -f measure value_of
in_sandbox bash -ec measure >bytes 2>counts || fail "$(<counts)"
mapfile -t bytes <bytes
figure "readers that came and went" "$(awk '{ n += $1 } END { print n }' counts)" readers
figure "records that they got, each once" "$(awk '{ n += $3 } END { print n }' counts)" records
figure "records that they were told they had missed" "$(awk '{ n += $5 } END { print n }' counts)" records
for round in 0 1 2; do
    figure "agent: memory after $((round + 1)),000 jobs" "$(calculate "${bytes[round]} / 1048576")" MB
done
figure "agent: growth over the last 1,000 jobs" "$(calculate "(${bytes[2]} - ${bytes[1]}) / 1024" 0)" KB at-most 256
