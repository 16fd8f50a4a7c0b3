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
    *_continuous_*)
        # The restarted job's first block must not come while the test runs.
        printf '[access]\nread = everyone\n[events]\nblock_age = 5m\n[continuous]\n' >flamegraph.conf
        echo 'request = name=always comm=any title=start,stacks:400,run,finish' >>flamegraph.conf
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
    gcc -O1 -g -o hostile "$ROOT/qa/workloads/hostile-names.c"
    spawn ./hostile
    echo "$SPAWNED" >"$container/cgroup.procs"
    export TARGET=$SPAWNED
    start_serve --source-dir "$ROOT/qa/workloads"
    run_scenarios dashboard/live
    stop_serve

    # The profile names the source by its whole path, which is below neither of these.
    mkdir elsewhere
    ln -s "$ROOT/qa/workloads" "$ROOT/qa/workloads/hostile-names.c" elsewhere
    for option in "" --source-dir=elsewhere; do
        start_serve $option
        api "lines?job=$(pmflamegraph jobs --json | jq -r '.[0].id')&function=main" >lines
        expect_equal "$(jq -c '.files[0] | [any(.lines[]; .total > 0), any(.lines[]; has("text"))]' lines)" \
            "[true,false]" "weights, and no source"
        expect_contains "$(jq -r '.files[0].note' lines)" --source-dir
        stop_serve
    done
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

test_a_continuous_job_is_compared_kept_restarted_and_logged() {
    export TARGET=$$ READER=127.0.0.1:$PMCD_PORT
    mkdir log
    echo "log mandatory on 200 msec { flamegraph.event }" >logger.conf
    spawn pmlogger -h local: -c logger.conf -l logger.log log/today
    wait_until eval 'pmflamegraph jobs -a log 2>/dev/null | grep always >/dev/null'
    start_serve -h local: -h "$READER" -a log
    run_scenarios dashboard/continuous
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
