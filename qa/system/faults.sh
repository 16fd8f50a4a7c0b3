# shellcheck shell=bash disable=SC2034
# Faults at each point of a job. qa/support/faults.sh explains the tables, and has what is checked.
# shellcheck source=qa/support/faults.sh
source "$ROOT/qa/support/faults.sh"

wrap_test() {
    [[ ${*: -1} != *hung* ]] || PATIENCE=3s
    # The search for leaks needs descriptors itself.
    [[ ${*: -1} != *descriptors* ]] || ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
    in_faulty_sandbox "$@"
}

# signal SIGNAL WHOM
signal() {
    wait_until pid_of "$2" >victim
    kill "-$1" "$(<victim)"
}

kill_the() {
    signal KILL "$1"
    [[ $1 == publisher || $1 == renderer ]] || FATAL=yes
}

test_a_killed_collector() {
    inject_all <<'END'
starting sampling finishing | kill_the sampler      | failed | killed by signal 9
starting sampling finishing | kill_the worker      | failed | worker (died|stopped answering)
sampling                    | signal TERM sampler   | done   | .
starting                    | kill_the monitor      | failed | flamegraph-monitor|perf_event_open
sampling                    | kill_the monitor      | failed | flamegraph-monitor died
END
}

test_a_killed_publisher() {
    inject_all <<'END'
starting sampling drawing storing | kill_the publisher | failed | publisher was killed by signal 9
starting sampling drawing         | kill_the renderer  | failed | renderer was killed by signal 9
END
}

hang_the() {
    signal STOP "$1"
    [[ $1 == publisher || $1 == renderer ]] || FATAL=yes
}

test_a_hung_collector() {
    inject_all <<'END'
starting sampling | hang_the sampler | failed | collector was killed after .* 3 s
finishing         | hang_the worker | failed | collector was killed after .* 3 s
END
}

test_a_hung_publisher() {
    inject_all <<'END'
storing  | hang_the publisher | failed | without progress
sampling | hang_the renderer  | failed | without progress
END
}

# The agent's usual patience outlasts wait_until's, so only the brake can end these.
brake() {
    [[ -z ${1:-} ]] || signal STOP "$1"
    pmstore flamegraph.control.enabled 0 >/dev/null
    FATAL=yes REPAIR='pmstore flamegraph.control.enabled 1 >/dev/null'
}

test_the_brake_ends_any_collector() {
    inject_all <<'END'
queued             | brake        | failed | stopped before sampling
starting finishing | brake sampler | failed | when profiling was switched off
sampling           | brake worker | failed | when profiling was switched off
END
}

has_stored() {
    [[ -e $FLAMEGRAPH_STORE/$JOB.json ]]
}

# The next agent waits only a moment for its predecessor's publishers, and a test may be slower.
outlive_agent() {
    wait_until has_ended "$AGENT"
    steer gate ""
    wait_until has_stored
    [[ -z $BLOCKER ]] || JOB=$BLOCKER wait_until has_stored
    FATAL=yes
}

end_agent() {
    kill "-$1" "$AGENT"
    [[ $1 == KILL ]] || steer gate ""
    outlive_agent
    wait_until agent_is_back
    AGENT=$(agent_pid)
}

test_a_killed_agent() {
    inject_all <<'END'
queued starting sampling finishing | end_agent KILL | failed | the agent stopped
drawing storing                    | end_agent KILL | done   | .
queued sampling                    | end_agent TERM | failed | the agent stopped
END
}

restart_pmcd() {
    local words
    mapfile -d '' words <"/proc/$SANDBOX_PMCD_PID/cmdline"
    kill "-$1" "$SANDBOX_PMCD_PID"
    [[ $1 == KILL ]] || steer gate ""
    outlive_agent
    wait_until has_ended "$SANDBOX_PMCD_PID"
    rm -f "$PMCD_SOCKET"
    LD_PRELOAD=$PWD/faults.so spawn setsid setpriv --pdeathsig KILL "${words[@]}"
    SANDBOX_PMCD_PID=$SPAWNED SESSIONS+=,$SPAWNED
    wait_until test -S "$PMCD_SOCKET"
    wait_until agent_answers
    AGENT=$(agent_pid)
}

test_a_restarted_pmcd() {
    inject_all <<'END'
queued sampling | restart_pmcd TERM | failed | the agent stopped
storing         | restart_pmcd TERM | done   | .
sampling        | restart_pmcd KILL | failed | the agent stopped
END
}

end_target() {
    kill -KILL "$TARGET"
    wait "$TARGET" || true
    TARGET_STATE=gone FATAL=yes
}

stop_target() {
    kill -STOP "$TARGET"
    wait_until is_stopped "$TARGET"
    TARGET_STATE=stopped
}

# exec_target [FUNCTION]: that the profile must have.
exec_target() {
    kill -USR1 "$TARGET"
    wait_until grep -q again "/proc/$TARGET/cmdline"
    let_target_work 20
    ALSO="grep -q '$1' $FLAMEGRAPH_STORE/$JOB.folded"
}

test_a_target_that_exits_execs_or_is_stopped() {
    inject_all <<'END'
queued starting          | end_target              | failed | no such process|has exited|ended
sampling                 | end_target              | done   | The target ended after
finishing                | end_target              | done   | .
queued starting sampling | exec_target after_exec  | done   | .
finishing                | exec_target before_exec | done   | .
queued starting          | stop_target             | done   | idle
sampling finishing       | stop_target             | done   | .
END
}

# fill_store KILOBYTES: leaves so many.
fill_store() {
    fallocate --length $(($(df --output=avail "$FLAMEGRAPH_STORE" | tail -n 1) - $1))K "$FLAMEGRAPH_STORE/filler"
    REPAIR="rm $FLAMEGRAPH_STORE/filler"
}

seal_store() {
    mount -o remount,ro "$FLAMEGRAPH_STORE"
    REPAIR="mount -o remount,rw $FLAMEGRAPH_STORE"
}

test_a_store_that_is_full_or_read_only() {
    inject_all <<'END'
starting storing | fill_store 0  | failed | No space left on device
drawing          | fill_store 16 | failed | No space left on device
starting drawing | seal_store    | failed | Read-only file system
END
}

first_free_descriptor() {
    local fd=0
    while [[ -L /proc/$1/fd/$fd ]]; do fd=$((fd + 1)); done
    echo $fd
}

# limit_descriptors PID LIMIT: as its own user, since root may lack CAP_SYS_RESOURCE.
limit_descriptors() {
    setpriv --reuid "$(ps -o ruid= -p "$1" | xargs)" --regid "$(ps -o rgid= -p "$1" | xargs)" --clear-groups \
        prlimit --pid "$1" --nofile="$2:"
}

# It can open nothing more. The agent gets its limit back, having to outlast this.
take_descriptors() {
    local pid free
    pid=$(wait_until pid_of "$1")
    free=$(first_free_descriptor "$pid")
    [[ $1 != agent ]] || free=$FREE_WHEN_IDLE REPAIR="limit_descriptors $pid $(ulimit -Sn)"
    # poll() refuses more descriptors than the limit.
    limit_descriptors "$pid" $((free < 5 ? 5 : free))
}

take_heap() {
    steer fail "heap $(wait_until pid_of "$1")"
    REPAIR='steer fail ""'
}

take_agents_heap() {
    take_heap agent
    pminfo -f flamegraph.agent.version >/dev/null || true
    outlive_agent
    wait_until agent_is_back
    AGENT=$(agent_pid)
}

take_locked_memory() {
    steer fail "lock 0"
    REPAIR='steer fail ""'
}

test_exhausted_descriptors() {
    FREE_WHEN_IDLE=$(first_free_descriptor "$(agent_pid)")
    inject_all <<'END'
queued             | take_descriptors agent     | failed | Too many open files
sampling           | take_descriptors agent     | done   | .
starting           | take_descriptors sampler    | failed | open files
sampling finishing | take_descriptors sampler    | done   | .
sampling           | take_descriptors publisher | failed | Too many open files
END
}

test_exhausted_memory() {
    inject_all <<'END'
starting sampling finishing | take_heap sampler    | failed | out of memory
starting finishing          | take_heap worker    | failed | out of memory
starting drawing            | take_heap renderer  | failed | out of memory|Cannot allocate memory
storing                     | take_heap publisher | failed | out of memory
sampling                    | take_agents_heap    | failed | the agent stopped
starting                    | take_locked_memory  | failed | RLIMIT_MEMLOCK
END
}

overflow_ring() {
    signal STOP sampler
    let_target_work 250
    signal CONT sampler
    ALSO="job_is $JOB lost '[1-9].*'"
}

test_an_overflowing_ring() {
    HZ=4999 inject_all <<'END'
sampling | overflow_ring | done | lost to full ring buffers
END
}

expect_sane_times() {
    jq -e '.ended_ns >= .started_ns' "$FLAMEGRAPH_STORE/$JOB.json" || fail "it ended before it started"
    pmflamegraph get "$JOB" -o got.json
    jq -e '.end >= .start' got.json || fail "its profile ends before it starts"
}

has_noticed_the_step() {
    [[ $(notes_of_job) == *stepped* ]]
}

# A job that is sampling goes on until the collector has seen the step.
step_clock() {
    steer clock $(($(<clock) + $1))
    ALSO=expect_sane_times
    [[ $(<gate) == sampling* ]] || return 0
    wait_until has_noticed_the_step
}

test_a_stepped_clock() {
    steer clock 0
    inject_all <<'END'
queued finishing | step_clock -86400 | done | .
sampling         | step_clock -86400 | done | stepped by -86400 s
starting storing | step_clock 86400  | done | .
sampling         | step_clock 86400  | done | stepped by .86400 s
END
}

# Enough records, and a graph large enough, for replies that no socket's buffer would hold.
run_large_job() {
    printf '[collector]\nprogram = %s\n' "$BUILT/tools/fake-collector" >>"$FLAMEGRAPH_CONF"
    printf '[access]\nread = everyone\n' >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
    LARGE=$(run_job "pid=$$ title=start,stacks:$1,finish")
}

# Sets $STOPPED to the pid of that process or its child.
is_stopped_or_has_ended() {
    local pid
    for pid in "$1" $(pgrep --parent "$1" || true); do
        ! is_stopped "$pid" || { STOPPED=$pid && return; }
    done
    STOPPED=''
    has_ended "$1"
}

# falter COMMAND...: runs a client that is suspended after each of its requests for values.
falter() {
    local stops=0
    echo "--- $*"
    LD_PRELOAD=$PWD/faults.so FAULTS_STOP_AT_FETCH=yes spawn "$@" >printed
    while wait_until is_stopped_or_has_ended "$SPAWNED" && [[ -n $STOPPED ]]; do
        expect_pmcd_to_answer
        stops=$((stops + 1))
        kill -CONT "$STOPPED"
    done
    wait "$SPAWNED"
    expect_between $stops 1 1000 "the number of stops"
    echo "falter $1" >>"$QA_FAULTS"
}

test_a_reader_that_stops_in_mid_reply_stalls_nobody() {
    run_large_job 30000
    falter pmevent -s 2 -t 0.01 flamegraph.event.samples
    grep -q work_500 printed
    falter talk-to-agent "127.0.0.1:$PMCD_PORT" event.samples
    grep -q work_3000 printed
    falter pmflamegraph get "$LARGE" -o got.folded
    cmp got.folded "$FLAMEGRAPH_STORE/$LARGE.folded"
}

# It is killed after the job, with a reply unread.
hold_reader() {
    spawn env LD_PRELOAD="$PWD/faults.so" FAULTS_STOP_AT_FETCH=yes pmevent flamegraph.event.samples >printed
    wait_until is_stopped "$SPAWNED"
    ALSO="kill -KILL $SPAWNED && expect_pmcd_to_answer"
}

test_a_reader_that_never_fetches_again() {
    inject_all <<'END'
starting sampling | hold_reader | done | .
END
}
