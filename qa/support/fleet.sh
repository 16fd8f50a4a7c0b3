# shellcheck shell=bash
# Several hosts on one machine: each is a qa/sandbox of its own. Host NAME keeps its files in ./NAME.

# in_private_network COMMAND...: for wrap_test. Made-up host names are then looked up nowhere.
in_private_network() {
    need_root "makes namespaces"
    unshare --net sh -c 'ip link set lo up && exec "$@"' - "$@"
}

# start_host NAME [LAUNCHER...]: returns at once. NAME/conf, if there is one, joins a configuration
# that grants ./token and, unless $REAL_COLLECTOR is set, selects qa/tools/fake-collector.
start_host() {
    local name=$1
    shift
    mkdir -p "$name"
    [[ -e token ]] || (umask 077 && head -c 24 /dev/urandom | base64 >token)
    {
        [[ -n ${REAL_COLLECTOR:-} ]] || printf '[collector]\nprogram = %s\n' "$BUILT/tools/fake-collector"
        [[ -n ${NO_GRANT:-} ]] || printf '[access]\nprofile = token:%s\n' "$PWD/token"
        [[ ! -e $name/conf ]] || cat "$name/conf"
    } >"$name/flamegraph.conf"
    # shellcheck disable=SC2016
    spawn env FLAMEGRAPH_CONF="$PWD/$name/flamegraph.conf" BUILD="$BUILT" SANDBOX_ALLOW=127.0.0.1 "$@" \
        unshare --uts sh -c 'hostname "$0" && exec "$@"' "$name" \
        "$ROOT/qa/sandbox" bash -c 'echo $$ >"$0/pid" &&
            declare -p "${!PMCD_@}" "${!FLAMEGRAPH_@}" PCP_CONF PMLOGGER_LOCAL SANDBOX_PMCD_PID PATH >"$0/new" &&
            mv "$0/new" "$0/environment" && trap "kill \$!; exit" TERM && { sleep 3600 & wait; }' "$name"
    trap end_hosts EXIT
}

# start_hosts NAME...: waits for them, and lists their addresses in ./hosts.
start_hosts() {
    local name
    for name; do start_host "$name"; done
    for name; do
        wait_until test -e "$name/environment"
        address_of "$name" >>hosts
    done
}

# Lets each sandbox clean up after itself.
end_hosts() {
    local file
    for file in ./*/pid; do kill "$(<"$file")" 2>/dev/null || true; done
    # shellcheck disable=SC2046
    kill $(jobs -p) 2>/dev/null || true
    wait 2>/dev/null
}

# on_host NAME COMMAND...: as that host's root would run it. The command may be a function.
on_host() (
    # shellcheck source=/dev/null
    source "$1/environment"
    "${@:2}"
)

setting_of() { on_host "$1" printenv "$2"; }

address_of() { echo "127.0.0.1:$(setting_of "$1" PMCD_PORT)"; }

# start_logger_of NAME [HOST]: into archives/NAME, by default as that host's own pmlogger.
start_logger_of() {
    mkdir -p "archives/$1"
    echo 'log mandatory on 100 msec { flamegraph.event }' >logger.conf
    spawn on_host "$1" exec pmlogger -h "${2:-local:}" -c logger.conf -l "$1/logger.log" "archives/$1/$SRANDOM"
    wait_until compgen -G "archives/$1/*.meta" >/dev/null
}
