# shellcheck shell=bash
# For interpreters that run within a server.
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

# script_samples FILE: those that have language frames or lack them. The rest are the server's own.
script_samples() {
    grep -E '_\[j\]|;\[(late sample|unreadable language frames|truncated)\]' "$1"
}
