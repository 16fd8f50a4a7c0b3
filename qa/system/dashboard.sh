# shellcheck shell=bash
# The dashboard's page, in Chromium. The scenarios are in qa/browser/dashboard.
# shellcheck source=qa/support/browser.sh
source "$ROOT/qa/support/browser.sh"
# shellcheck source=qa/support/collector.sh
source "$ROOT/qa/support/collector.sh"
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/serve.sh
source "$ROOT/qa/support/serve.sh"

wrap_test() {
    case ${*: -1} in
    *_real_*)
        need_root "for a PID namespace"
        export SANDBOX_WITH=proc
        ;;
    *_tokens_*)
        printf '[continuous]\nrequest = name=always comm=any\n' >flamegraph.conf
        ;;
    *_archive_*)
        export SANDBOX_WITH=linux
        use_invented_proc
        ;;
    esac
    in_sandbox "$@"
}

test_a_real_process_is_picked_and_watched() {
    own_cgroup
    local container
    container=$CGROUP/libpod-$(printf 'c0ffee%058d' "$RANDOM").scope
    mkdir "$container"
    gcc -O1 -o hostile "$ROOT/qa/workloads/hostile-names.c"
    spawn ./hostile
    echo "$SPAWNED" >"$container/cgroup.procs"
    export TARGET=$SPAWNED
    start_serve
    run_scenarios dashboard/live
    stop_serve
}

test_tokens_failures_comparisons_and_other_sites() {
    spawn_silent_host
    export TARGET=$$
    DOWN_HOST=127.0.0.1:$(free_port)
    export DOWN_HOST
    start_serve -h local: -h "$SILENT_HOST" -h "$DOWN_HOST"
    run_scenarios dashboard/jobs
    stop_serve
}

test_ranges_of_an_archive_are_dragged_out() {
    spawn keep_inventing_cpu_use
    local inventor=$SPAWNED
    log_two_jobs day kernel.all.cpu
    kill "$inventor"
    start_serve -a day
    run_scenarios dashboard/archive
    stop_serve
}
