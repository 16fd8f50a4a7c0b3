# shellcheck shell=bash
# For tests on a clean system, in ./root, under PCP's stock daemons.

VERSION=$(<"$ROOT/VERSION")
DEB=$(echo "$BUILT/pmdaflamegraph_${VERSION}_"*.deb)
export DEB

# inside FUNCTION [ARGUMENT...]: runs a function of these files in ./root, with only loopback.
inside() {
    "$ROOT/qa/clean-root" --offline root bash -euo pipefail -c "$(declare -f); \"\$@\"" inside "$@"
}

# Debian's pcp would start its daemons, and they listen on every address.
install_online() {
    "$ROOT/qa/clean-root" root sh -ec 'apt-get -qq update; apt-get -qq install -y "$@"' - "$@" >install.log 2>&1 ||
        fail "$(tail -n 30 install.log)"
}

start_daemons() {
    /etc/init.d/pmcd start
    /etc/init.d/pmlogger start
    wait_until test -s /run/pcp/pmlogger.pid
}

value_of() {
    pminfo -f "flamegraph.$1" 2>/dev/null | sed -n 's/.*value "\(.*\)"$/\1/p' | tail -n 1
}

has_value() {
    [[ $(value_of "$1") == $2* ]]
}

is_logged() {
    pminfo -f flamegraph.agent.archiving | grep -q 'value 1'
}
