# shellcheck shell=bash
# For tests and benchmarks of language runtimes.
#
# A workload runs until it is killed. Once it is warm it prints, unbuffered and about every 50 ms,
# a line "OPERATIONS SECONDS": how much it has done so far, and the time on any steady clock.

export WORKLOADS=$ROOT/qa/workloads
CONTAINED_UID=54321

await_warm_workload() {
    wait_until workload_is_warm
}

workload_is_warm() {
    kill -0 "$SPAWNED" 2>/dev/null || fail "the workload ended: $(cat workload.log)"
    grep -q '^[0-9][0-9]* [0-9.]*$' workload.log
}

# start_workload COMMAND...: waits until it is warm, and sets $TARGET to its pid.
start_workload() {
    spawn "$@" >workload.log 2>&1
    await_warm_workload
    TARGET=$SPAWNED
}

# spawn_contained COMMAND...: runs it as pid 1 of new mount and PID namespaces, under another uid,
# and sets $TARGET to its pid outside. It has a /tmp of its own and starts in /tmp/app, which is
# the current directory: copy what it needs to there, as it may not be able to read the project.
spawn_contained() {
    need_root "to make namespaces and change user"
    # shellcheck disable=SC2016 # for the inner shell
    spawn unshare --mount --pid --fork --kill-child --mount-proc sh -ec '
        mount -t tmpfs tmpfs /tmp
        mkdir /tmp/app
        mount --no-canonicalize --bind . /tmp/app
        cd /tmp/app
        exec setpriv --reuid "$0" --regid "$0" --clear-groups env HOME=/tmp "$@"' \
        "$CONTAINED_UID" "$@"
    wait_until pgrep --parent "$SPAWNED" --uid "$CONTAINED_UID" >/dev/null
    TARGET=$(pgrep --parent "$SPAWNED")
}

# start_contained_workload COMMAND...
start_contained_workload() {
    spawn_contained "$@" >workload.log 2>&1
    await_warm_workload
}

stop_workload() {
    kill -KILL "$TARGET"
    wait "$SPAWNED" 2>/dev/null || true
}

# The CPU time of all threads of $TARGET, which may be a list with commas.
target_cpu_ms() {
    local pid
    for pid in ${TARGET//,/ }; do cat "/proc/$pid/stat"; done |
        awk '{ sub(/.*\) /, ""); ms += ($12 + $13) * 10 } END { print ms }'
}

target_has_run_ms() {
    (($(target_cpu_ms) >= $1))
}

# record_target FILE SAMPLES [KEY=VALUE...]: profiles $TARGET at 999 Hz while it uses the CPU time
# for that many samples, and fails if they are not there. What was said is left in record.log.
record_target() {
    local file=$1 ms=$(($2 + 20)) from_ms recording taken
    shift 2
    : >record.log
    pmflamegraph record --local "pid=$TARGET" hz=999 seconds=0 "$@" -o "part.folded" -o part.json \
        </dev/null >record.top 2>>record.log &
    recording=$!
    wait_until test -s record.log
    from_ms=$(target_cpu_ms)
    wait_until target_has_run_ms $((from_ms + ms))
    kill -TERM "$recording"
    wait "$recording" || fail "record failed: $(cat record.log)"
    mv part.folded "$file"
    # A busy virtual machine drops some timer ticks.
    taken=$(jq .quality.samples part.json)
    ((taken * 10 >= ms * 7)) || fail "$taken samples in $ms ms of CPU time: $(cat record.log)"
}

# language_stacks FILE: folded text with only the language's functions, without file, line or mark.
# A stack that is cut short, or whose language frames were missed, starts with [broken].
language_stacks() {
    awk '{
        count = $NF; sub(/ [^ ]*$/, ""); stack = ""
        depth = split($0, frames, ";")
        for (i = 2; i <= depth; i++) {
            name = frames[i]
            if (name ~ /^\[(truncated|late sample|unreadable language frames)\]$/) name = "[broken]"
            else if (name !~ /_\[j\]$| \(.*\)_\[i\]$/) continue
            # With lines=yes, inlined native functions have a place too.
            if (name ~ /\.([chS]|cc|[ch]pp):[0-9]+\)_\[i\]$/) continue
            sub(/( \(.*\))?_\[[ij]\]$/, "", name)
            stack = stack (stack == "" ? "" : ";") name
        }
        print (stack == "" ? "[none]" : stack), count
    }' "$1"
}

# split_error FILE REGEX PERCENT [REGEX PERCENT]...: the largest distance in points between a
# PERCENT and its REGEX's share of the samples that the REGEXes match.
split_error() {
    local file=$1
    shift
    while (($#)); do
        echo "$(folded_count "$file" "$1") $2"
        shift 2
    done | awk '{ count[NR] = $1; wanted[NR] = $2; all += $1 } END {
        for (i = 1; i <= NR; i++) {
            error = (all ? 100 * count[i] / all : 0) - wanted[i]
            if (error * error > worst * worst) worst = error < 0 ? -error : error
        }
        printf "%.2f\n", worst }'
}

# whole_share FILE ROOT_REGEX: the percentage of all samples whose language stack is unbroken, and
# starts with a function that matches.
whole_share() {
    language_stacks "$1" >language.folded
    folded_share language.folded "^($2)(;|\$)"
}

# impossible_pairs FILE POSSIBLE: prints "caller;callee SAMPLES" for each two neighbouring language
# functions that are neighbours on no line of the file POSSIBLE, whose lines are like "main;a;b".
impossible_pairs() {
    language_stacks "$1" | awk '
        NR != FNR { count = $NF; sub(/ [^ ]*$/, "") }
        { depth = split($0, frames, ";")
          for (i = 2; i <= depth; i++) {
              pair = frames[i - 1] ";" frames[i]
              if (NR == FNR) possible[pair]
              else if (!(pair in possible) && frames[i - 1] != "[broken]") seen[pair] += count
          } }
        END { for (pair in seen) print pair, seen[pair] }' "$2" -
}

# expect_possible_pairs FILE POSSIBLE
expect_possible_pairs() {
    expect_no_output impossible_pairs "$1" "$2"
}

# The rest is for benchmarks.

# accuracy_figures LABEL FILE ROOT_REGEX POSSIBLE REGEX PERCENT [REGEX PERCENT]...
accuracy_figures() {
    local label=$1 file=$2 outermost=$3 possible=$4
    shift 4
    figure "$label: largest error of a share" "$(split_error "$file" "$@")" points at-most 3
    figure "$label: whole language stacks" "$(whole_share "$file" "$outermost")" % at-least 98
    impossible_pairs "$file" "$possible" | tee impossible >&2
    figure "$label: impossible caller and callee pairs" "$(wc -l <impossible)" pairs at-most 0
}

# Prints the operations a second over the next second. Redefine it if a client does the counting.
throughput() {
    local seen
    seen=$(wc -l <workload.log)
    sleep 1
    awk -v seen="$seen" 'NR > seen && /^[0-9]+ [0-9.]+$/ {
            if (!lines++) { first = $1; began = $2 }
            last = $1; ended = $2 }
        END { if (lines < 2) exit 1; printf "%.3f\n", (last - first) / (ended - began) }' \
        workload.log || fail "the workload reports no progress"
}

# throughput_loss HZ PROFILER...: the percentage of its throughput that the workload would lose at
# 99 Hz, given a command that samples it at HZ until SIGINT. It is the median of rounds, each of
# which is compared with the unprofiled ones before and after it.
throughput_loss() {
    local hz=$1 losses=() before during after round profiler
    shift
    after=$(throughput)
    for ((round = 0; round < ${QA_ROUNDS:-9}; round++)); do
        before=$after
        env --default-signal=INT "$@" >profiler.log 2>&1 &
        profiler=$!
        sleep 0.5
        during=$(throughput)
        kill -INT "$profiler" || fail "the profiler ended early: $(cat profiler.log)"
        wait "$profiler" || true
        after=$(throughput)
        losses+=("$(calculate "100 * (1 - 2 * $during / ($before + $after)) * 99 / $hz" 3)")
    done
    calculate "$(median "${losses[@]}")"
    spread "${losses[@]}" >losses.spread
}

# cost_figure LABEL [KEY=VALUE...]: of profiling $TARGET. It leaves the figure in $LOSS.
cost_figure() {
    local label=$1 hz=1999
    shift
    LOSS=$(throughput_loss "$hz" pmflamegraph record --local "pid=$TARGET" "hz=$hz" seconds=60 \
        "$@" -o cost.folded)
    figure "$label: throughput lost at 99 Hz ($(<losses.spread))" "$LOSS" % at-most "${MOST_LOSS:-1}"
}
