# shellcheck shell=bash
# What many hosts cost the machine that asks, and each of them. docs/remote.md works from these.
# shellcheck source=qa/support/fleet.sh
source "$ROOT/qa/support/fleet.sh"
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

if [[ -z ${IN_PRIVATE_NETWORK:-} ]]; then
    IN_PRIVATE_NETWORK=1 in_private_network "$ROOT/qa/bench/run" --one "${BASH_SOURCE[0]}"
    exit
fi

HOSTS=20 STACKS=1500
FLEET=(--host-file hosts --token-file token)

# timed COMMAND...: sets $ELAPSED and $CPU, in seconds, with the command's children.
timed() {
    local TIMEFORMAT='%R %U %S' user system
    { time "$@" >/dev/null 2>log || (($? == 4)) || fail "$(<log)"; } 2>spent
    read -r ELAPSED user system <spent
    CPU=$(calculate "$user + $system" 3)
}

loopback_bytes() { awk '$1 == "lo:" { print $2 }' /proc/net/dev; }

# private_mb PID...
private_mb() { for pid; do cat "/proc/$pid/smaps_rollup"; done | awk '/^Private_Dirty/ { kb += $2 } END { print kb / 1024 }'; }

all_are_logged() { (($(pmflamegraph jobs -a archives --json 2>/dev/null | grep -c '"state": "done"') == HOSTS)); }

recording_and_replaying() {
    mapfile -t names < <(seq -f web%g $HOSTS)
    start_hosts "${names[@]}"
    request=("pid=$$" "title=start,stacks:$STACKS,idle,finish")
    before=$(loopback_bytes)
    timed pmflamegraph record "${FLEET[@]}" "${request[@]}" seconds=15 -o sum.svg
    figure "record, $HOSTS hosts for 15 s: time beyond that" "$(calculate "$ELAPSED - 15")" s
    figure "record: the asker's CPU for each host" "$(calculate "$CPU * 1000 / $HOSTS" 1)" ms
    figure "record: traffic for each host" "$(calculate "($(loopback_bytes) - $before) / 1000 / $HOSTS" 0)" kB

    for name in "${names[@]}"; do start_logger_of "$name"; done
    wait_until all_are_logged
    timed pmflamegraph replay -a archives -o replayed.svg
    figure "replay, $STACKS stacks on each host: CPU for each" "$(calculate "$CPU * 1000 / $HOSTS" 1)" ms

    spawn silent-server >port
    wait_until test -s port
    timed pmflamegraph record "${FLEET[@]}" "${request[@]}" seconds=4 -o sum.svg
    healthy=$ELAPSED
    timed pmflamegraph record "${FLEET[@]}" -h "127.0.0.1:$(<port)" "${request[@]}" seconds=4 -o sum.svg
    figure "record for 4 s: time that a hung host adds" "$(calculate "$ELAPSED - $healthy")" s at-most 0.5

    spawn pmflamegraph record "${FLEET[@]}" "pid=$$" seconds=0 -o sum.svg &>/dev/null
    sleep 2
    mapfile -t children < <(pgrep --parent "$SPAWNED")
    figure "record: the asker's memory for each host" "$(calculate "$(private_mb "${children[@]}") / $HOSTS")" MB
}

an_idle_host_and_its_central_pmlogger() {
    mkdir one
    printf '[access]\nread = everyone\n' >one/conf
    start_hosts one
    echo "log mandatory on $(sed -n 's/^delta//p' "$ROOT/etc/pmlogconf") { flamegraph.event }" >logger.conf
    spawn env PMLOGGER_LOCAL=1 PCP_CONF="$(setting_of one PCP_CONF)" pmlogger -h "$(<hosts)" -c logger.conf -l logger.log archive
    wait_until test -s archive.0
    sleep 3
    agent=$(on_host one agent_pid) pmcd=$(setting_of one SANDBOX_PMCD_PID)
    read -r host logger bytes wire <<<"$(cpu_ns "$agent" "$pmcd") $(cpu_ns "$SPAWNED") $(wc -c <archive.0) $(loopback_bytes)"
    sleep 20
    figure "no job: the agent's memory" "$(calculate "$(private_mb "$agent")")" MB
    figure "no job: CPU of the agent and pmcd" "$(calculate "($(cpu_ns "$agent" "$pmcd") - $host) / 2e8" 4)" %
    figure "no job: CPU of a central pmlogger" "$(calculate "($(cpu_ns "$SPAWNED") - $logger) / 2e8" 4)" %
    figure "no job: memory of a central pmlogger" "$(calculate "$(private_mb "$SPAWNED")")" MB
    figure "no job: archive for each day" "$(calculate "($(wc -c <archive.0) - $bytes) * 4320 / 1e6" 1)" MB
    figure "no job: traffic for each day" "$(calculate "($(loopback_bytes) - $wire) * 4320 / 1e6" 1)" MB
}

for part in recording_and_replaying an_idle_host_and_its_central_pmlogger; do
    mkdir $part
    (cd $part && $part)
done
