# shellcheck shell=bash
# The recipe for PostgreSQL. It takes minutes, and so is not in amd64.tests:
#
#   make check-guest ONLY=qa/guest/postgres.sh
# shellcheck source=qa/support/recipes.sh
source "$ROOT/qa/support/recipes.sh"
# shellcheck source=qa/support/locks.sh
source "$ROOT/qa/support/locks.sh"

test_what_postgresql_waits_for() {
    local bin as=(setpriv --reuid postgres --regid postgres --clear-groups)
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
    [[ -x $bin/initdb ]] || fail "install postgresql"
    use_guest_disk
    install -d -o postgres mounted/pg
    # A cluster that was made outside spares the guest most of its time.
    if [[ -n ${POSTGRES_DATA:-} ]]; then
        cp -a "$POSTGRES_DATA" mounted/pg/data
    else
        "${as[@]}" "$bin/initdb" -N -A trust -D mounted/pg/data >/dev/null
    fi
    # The emulated collector needs most of the one CPU to start.
    spawn in_cgroup /sys/fs/cgroup/system.slice/postgresql.service \
        nice -n 15 "${as[@]}" "$bin/postgres" -D mounted/pg/data -k /tmp -h '' 2>server.log
    wait_until "$bin/pg_isready" -q -h /tmp
    [[ -n ${POSTGRES_DATA:-} ]] || "${as[@]}" "$bin/pgbench" -h /tmp -i -q postgres
    spawn nice -n 15 "${as[@]}" "$bin/pgbench" -h /tmp -n -c 8 -T 600 -P 1 postgres 2>progress
    wait_until grep -q progress: progress
    ADAPTATION='s/record /&--local seconds=10 /; s/-o locks.svg/& -o locks.folded/' follow "What PostgreSQL waits for" 1
    has said '[lock Lock:transactionid]' '[held by] postgres: '
    has locks.svg CommitTransactionCommand
    expect_share locks.folded '\[held by\];postgres_' 60 100
    expect_share locks.folded '\[held by\];pgbench_' 0 1
    has wakers.svg '[woken by]' ProcReleaseLocks
    has disk.svg XLogFlush '[buffered write]'
}
