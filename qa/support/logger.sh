# shellcheck shell=bash
# A real pmlogger with the shipped pmlogconf group, under qa/sandbox.

# shipped_group [INTERVAL]: prints the group as pmlogconf would write it.
shipped_group() {
    echo "log mandatory on ${1:-$(sed -n 's/^delta\t//p' "$ROOT/etc/pmlogconf")} {"
    grep $'^\t' "$ROOT/etc/pmlogconf"
    echo "}"
}

# start_shipped_logger ARCHIVE [INTERVAL]: sets $LOGGER.
start_shipped_logger() {
    shipped_group "${2:-}" >logger.conf
    spawn pmlogger -h local: -c "$PWD/logger.conf" -l "$PWD/logger.log" "$1"
    LOGGER=$SPAWNED
}

stop_shipped_logger() {
    kill "$LOGGER"
    wait "$LOGGER" || true
}
