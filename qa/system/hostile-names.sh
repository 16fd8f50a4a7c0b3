# shellcheck shell=bash
# Names that a target or a caller chooses stay text on the terminal, in JSON and in the log.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"
wrap_test() { REAL_COLLECTOR=yes in_sandbox "$@"; }

# Escape, bell, backspace, CSI as one character and as one byte, and what ends a string in JSON.
EVIL=$'\e[2J\a\b\xc2\x9b\x9b"\\%n'
FORGERY=$'\nFORGED'

# expect_text FILE
expect_text() {
    ! LC_ALL=C grep -anP '[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!$)|\xc2[\x80-\x9f]|^FORGED' "$1" >found ||
        fail "$1 has control characters: $(cat -v found)"
    iconv -f UTF-8 -t UTF-8 "$1" >/dev/null || fail "$1 is not UTF-8"
}

# on_terminal STATUS ARGUMENT...: runs pmflamegraph there. It must show the name, as text.
on_terminal() {
    local status=0 words=("${@:2}")
    echo "--- ${words[*]@Q}"
    TERM=dumb SHELL=/bin/bash script --quiet --return --command "pmflamegraph ${words[*]@Q}" /dev/null >screen || status=$?
    expect_equal $status "$1" "the status, after '$(cat -v screen)',"
    expect_text screen
    grep -qF '[2J' screen || fail "the name is not shown: $(<screen)"
}

# expect_json FILE: a strict reader takes it, and finds the name in it.
expect_json() {
    python3 -c 'import json, sys; assert "[2J" in json.dumps(json.load(open(sys.argv[1], encoding="utf-8")))' "$1"
}

# A busy process whose name, folder and function are all hostile.
spawn_evil() {
    mkdir "$EVIL$FORGERY"
    gcc -O2 "$ROOT/qa/workloads/restless.c" -o plain
    objcopy --redefine-sym "before_exec=$EVIL$FORGERY" plain "$EVIL$FORGERY/$EVIL"
    spawn "./$EVIL$FORGERY/$EVIL"
    wait_until grep -qF '[2J' "/proc/$SPAWNED/comm"
}

quoted() {
    local text=${1//\\/\\\\}
    printf '"%s"' "${text//\"/\\\"}"
}

test_hostile_names_of_a_process_stay_text_in_every_command() {
    spawn_evil
    echo 'log mandatory on 100 msec { flamegraph.event }' >logger.conf
    on_terminal 0 record pid="$SPAWNED" seconds=1 hz=999 threads=yes -o "$EVIL.pb.gz" -o out.json -o out.speedscope.json
    job=$(value_of control.job)
    pmlogger -h local: -c logger.conf -l logger.log -s 3 archive
    on_terminal 0 record --local pid="$SPAWNED" seconds=0.3 hz=999
    on_terminal 0 record --dry-run pid="$SPAWNED"
    on_terminal 0 record --local --dry-run pid="$SPAWNED"
    on_terminal 0 jobs
    on_terminal 0 jobs --json
    on_terminal 0 jobs -a archive
    on_terminal 0 get latest
    on_terminal 0 replay -a archive
    on_terminal 0 fold "$EVIL.pb.gz"
    on_terminal 0 render "$EVIL.pb.gz"
    on_terminal 0 symbolize "$EVIL.pb.gz"
    echo 'other 100' >other.folded
    on_terminal 0 diff other.folded "$EVIL.pb.gz"
    on_terminal 0 diff --top 50 other.folded "$EVIL.pb.gz"
    TERM=dumb script --quiet --command "pmflamegraph doctor -p $SPAWNED" /dev/null >screen
    expect_text screen
    grep -qF '[2J' screen

    pmflamegraph jobs --json >jobs.json
    for file in out.json out.speedscope.json jobs.json "$FLAMEGRAPH_STORE/$job.json"; do expect_json "$file"; done
    pminfo -f flamegraph.job >listing
    expect_text listing
    expect_text "$FLAMEGRAPH_LOG"
    # A file gets the bytes themselves.
    pmflamegraph fold "$EVIL.pb.gz" >out.folded
    grep -aqF $'\e[2J' out.folded
}

test_hostile_arguments_stay_text_in_refusals_and_the_log() {
    local word=$EVIL$FORGERY
    on_terminal 2 "$word"
    for command in $(pmflamegraph --help | awk '/^  [a-z]/ && $1 != "version" { print $1 }'); do
        on_terminal 2 "$command" "--$word"
    done
    for command in fold render symbolize; do on_terminal 2 $command "$word"; done
    on_terminal 2 diff "$word" "$word"
    printf '%s\n' "$word" >garbage
    on_terminal 2 fold garbage
    on_terminal 2 record "$word=1"
    for command in get stop; do on_terminal 1 $command "$word"; done
    on_terminal 2 replay -a "$word"

    for key in name title comm cgroup unit container kind "$EVIL"; do
        pmstore flamegraph.control.start "$key=$(quoted "$word") seconds=0.1" >/dev/null || true
        pminfo -f flamegraph.control.error >>listing
    done
    for metric in stop select kind; do
        pmstore "flamegraph.control.$metric" "$word" >/dev/null || true
        pminfo -f flamegraph.control.error >>listing
    done
    pmstore -h "local:?container=$EVIL" flamegraph.control.pid 1 >/dev/null || true
    wait_until eval "[[ \$(value_of agent.running) == 0 ]]"
    pminfo -f flamegraph.job flamegraph.control >>listing
    for file in listing "$FLAMEGRAPH_LOG"; do
        expect_text "$file"
        grep -qF '[2J' "$file"
    done
}
