# shellcheck shell=bash
# Runs tables of faults against the real collector, and checks the same promises after each.
# A row is "POINTS | FAULT | STATE | REASON". FAULT is a command, run once for each of the POINTS:
#   queued      another job has the only slot
#   starting    the worker is started, and no event is open
#   sampling    the agent has had samples
#   finishing   the job is stopped, and the rings are not yet drained
#   drawing     the renderer has all samples
#   storing     some files are in the store, and the graph is on its way
# STATE and REASON are regular expressions; the reason is sought in the job's error and notes.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

# in_faulty_sandbox COMMAND...: for wrap_test. The store is a small file system of its own.
in_faulty_sandbox() {
    need_root "to mount a store, and to signal the collector's worker"
    compile faults.so gcc -O2 -D_GNU_SOURCE -shared -fPIC "$ROOT/qa/workloads/faults.c"
    compile restless gcc -O2 "$ROOT/qa/workloads/restless.c"
    export FAULTS=$PWD
    for name in gate clock fail; do steer $name "" && chmod 666 $name; done
    mkdir store
    printf '[store]\ndirectory = %s\n[jobs]\nrunning = 1\ntimeout = %s\n' "$PWD/store" "${PATIENCE:-60s}" >sandbox.conf
    FLAMEGRAPH_CONF=$PWD/sandbox.conf BUILD=$BUILT ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
        unshare --mount bash -ec 'mount -t tmpfs -o size=32m,mode=711 none store; exec "$@"' - \
        env LD_PRELOAD="$PWD/faults.so" "$ROOT/qa/sandbox" env -u LD_PRELOAD "$@"
}

# steer FILE TEXT: see qa/workloads/faults.c.
steer() {
    printf '%-24s' "$2" 1<>"$FAULTS/$1"
}

# pid_of agent|sampler|worker|publisher|renderer|target
pid_of() {
    case $1 in
    agent) agent_pid ;;
    target) echo "$TARGET" ;;
    sampler) pgrep --newest --parent "$(agent_pid)" --full 'flamegraph-helper collect' ;;
    publisher) pgrep --newest --parent "$(agent_pid)" --full 'flamegraph-publisher publish' ;;
    worker) pgrep --newest --parent "$(pid_of sampler)" --full 'flamegraph-helper unwind' ;;
    monitor) pgrep --newest --parent "$(pid_of sampler)" --full flamegraph-monitor ;;
    renderer) pgrep --newest --parent "$(pid_of publisher)" ;;
    esac
}

# Its CPU time, in milliseconds.
work_of() {
    awk '{ printf "%d\n", $1 / 1e6 }' "/proc/$1/schedstat"
}

has_worked() {
    (($(work_of "$TARGET") >= $1))
}

# let_target_work MILLISECONDS
let_target_work() {
    wait_until has_worked $(($(work_of "$TARGET") + $1))
}

scheduling_of() {
    ps -o cls=,ni=,rtprio= -p "$1"
    grep -E '^(TracerPid|Cpus_allowed|SigPnd|ShdPnd):' "/proc/$1/status"
    cat "/proc/$1"/{cgroup,oom_score_adj}
}

await_gate() {
    wait_until grep -q '^[A-Z]' "$FAULTS/gate"
}

# reach POINT: starts $JOB, and returns with it there.
reach() {
    local request="pid=$TARGET seconds=0 hz=${HZ:-999}"
    [[ $1 != queued ]] || BLOCKER=$(start_job "pid=$$ seconds=0")
    steer gate "$1"
    JOB=$(start_job "$request")
    case $1 in
    queued) expect_equal "$(job_value "$JOB" state)" queued ;;
    starting) await_gate ;;
    sampling) wait_until job_is "$JOB" samples '[1-9].*' ;;
    *)
        wait_until job_is "$JOB" target '.+'
        let_target_work 10
        pmstore flamegraph.control.stop "$JOB" >/dev/null
        await_gate
        ;;
    esac
}

has_begun_or_ended() {
    job_is "$JOB" target '.+' || job_is "$JOB" state 'done|failed'
}

# Lets the job go on from its point, to its end. A fault sets $FATAL if that needs no help.
carry_on() {
    steer gate ""
    [[ -z $BLOCKER ]] || { pmstore flamegraph.control.stop "$BLOCKER" >/dev/null && await_job "$BLOCKER"; }
    if [[ -z $FATAL ]]; then
        wait_until has_begun_or_ended
        [[ $TARGET_STATE != running ]] || let_target_work 10
        pmstore flamegraph.control.stop "$JOB" >/dev/null
    fi
    await_job "$JOB"
}

expect_pmcd_to_answer() {
    timeout 20 pminfo -f pmcd.numagents flamegraph.agent.version >answer || fail "pmcd does not answer"
    expect_equal "$(grep -c '^ *value' answer)" 2 "the number of values in '$(<answer)'"
}

expect_target_unharmed() {
    [[ $TARGET_STATE != gone ]] || return 0
    if [[ $TARGET_STATE == stopped ]]; then
        is_stopped "$TARGET" || fail "the stopped target was woken"
        kill -CONT "$TARGET"
    fi
    let_target_work 2
    expect_equal "$(scheduling_of "$TARGET")" "$SCHEDULING" "the target's scheduling"
    # That spares the CPU. Ending it would also end a collector that is left over.
    kill -STOP "$TARGET"
}

# It is the latest, and they may take several lines.
notes_of_job() {
    pminfo -f flamegraph.job.notes | sed -n "/\"$JOB\"\]/,\$p"
}

# expect_true_state STATE REASON
expect_true_state() {
    local state error
    state=$(job_value "$JOB" state) error=$(job_value "$JOB" error)
    notes_of_job >notes
    [[ $state =~ ^($1)$ && "$error $(<notes)" =~ $2 ]] || fail "the job is $state: $error $(<notes)"
    expect_equal "$state" "$([[ -n $error ]] && echo failed || echo "done")" "the state, given '$error',"
    [[ $state == failed ]] || job_is "$JOB" url 'file:.+' || fail "the job is done, but has no graph"
}

# expect_samples_kept LEAST: in the store or, where that has failed, in the event log.
expect_samples_kept() {
    local samples kept=$FLAMEGRAPH_STORE/$JOB.folded
    samples=$(job_value "$JOB" samples)
    expect_between "$samples" "$1" 1e9 "the number of samples"
    ((samples)) || return 0
    if [[ -z $(job_value "$JOB" url) ]]; then
        [[ $(job_value "$JOB" error) =~ store|publisher|renderer ]] || fail "the job has no graph"
        kept=got.folded
        pmflamegraph get "$JOB" -o $kept 2>get.log || fail "its samples are lost: $(<get.log)"
    fi
    expect_equal "$(folded_count "$kept")" "$samples" "the sum of the stacks"
}

# The agent's own monitor, and its fork. A job's monitor is in the job's process group.
monitor_pids() {
    pgrep --pgroup "$(pgrep --oldest --parent "$(agent_pid)" --full flamegraph-monitor)"
}

# But for its monitor and its pmlogger.
is_alone() {
    [[ $(pgrep --session "$SESSIONS" --runstates D,R,S,T,t --list-full | grep -v 'pmlogger \|flamegraph-logger' |
        cut -d ' ' -f 1 | sort | xargs) == \
        "$(printf '%s\n' "$SANDBOX_PMCD_PID" "$(agent_pid)" "$(monitor_pids)" | sort | xargs)" ]] && agent_has_no_children
}

descriptors_of_agent() {
    find "/proc/$(agent_pid)/fd" -mindepth 1 ! -lname /dev/null | wc -l # which pmcd may pass on
}

# It has one more for a moment when a caller connects, as its own pmlogger does.
has_its_descriptors() {
    (($(descriptors_of_agent) == DESCRIPTORS))
}

expect_nothing_left() {
    wait_until is_alone
    wait_until has_its_descriptors
    expect_no_output find "$FLAMEGRAPH_STORE" -mindepth 1 -name '.*'
    local stem=$FLAMEGRAPH_STORE/$JOB
    if [[ -z $(job_value "$JOB" url) ]]; then
        expect_no_output find "$FLAMEGRAPH_STORE" -name "$JOB.*" ! -name '*.json'
    else
        xmllint --noout "$stem.svg"
        gzip --test "$stem.pb.gz"
        test -e "$stem.json"
    fi
    [[ ! -e $stem.json ]] || expect_equal "$(jq -r .state "$stem.json")" "$(job_value "$JOB" state)" "the stored state"
}

# expect_all_promises STATE REASON LEAST_SAMPLES
expect_all_promises() {
    expect_pmcd_to_answer
    expect_equal "$(agent_pid)" "$AGENT" "the agent's pid"
    expect_target_unharmed
    expect_true_state "$1" "$2"
    expect_samples_kept "$3"
    expect_nothing_left
}

# inject POINT FAULT STATE REASON. The fault may set $TARGET_STATE, $AGENT if it replaces that, and
# commands to run once the job has ended: $REPAIR before the usual checks and $ALSO after them.
inject() {
    echo "--- $2, when $1"
    spawn ./restless
    TARGET=$SPAWNED TARGET_STATE=running AGENT=$(agent_pid) BLOCKER='' FATAL='' REPAIR='' ALSO=''
    SCHEDULING=$(scheduling_of "$TARGET")
    reach "$1"
    local least
    least=$(job_value "$JOB" samples)
    eval "$2"
    expect_pmcd_to_answer
    carry_on
    eval "$REPAIR"
    expect_all_promises "$3" "$4" "$least"
    eval "$ALSO"
    [[ $TARGET_STATE == gone ]] || { disown "$TARGET" && kill -KILL "$TARGET"; }
    echo "$2" >>"$QA_FAULTS"
}

# Runs the table on standard input.
inject_all() {
    local rows row points fault state reason point
    wait_until private_logger_has_fetched
    SESSIONS=$SANDBOX_PMCD_PID DESCRIPTORS=$(descriptors_of_agent)
    mapfile -t rows < <(sed 's/  *| */\t/g')
    for row in "${rows[@]}"; do
        IFS=$'\t' read -r points fault state reason <<<"$row"
        for point in $points; do inject "$point" "$fault" "$state" "$reason"; done
    done
}
