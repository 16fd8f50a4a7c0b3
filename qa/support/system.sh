# shellcheck shell=bash
# What every system test and benchmark can use. qa/run sources this and the test's file, then calls
# one test_* function under `set -euo pipefail`, in an empty directory that all users can enter.
#
#   $ROOT    the project        $BUILT   the build directory
#   $PATH    starts with the freshly built programs and qa/tools

SKIPPED_STATUS=77

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# A skip is printed with its reason and counted. It fails under CI, which must run everything.
skip() {
    echo "$*" >&2
    exit "$SKIPPED_STATUS"
}

need_root() {
    ((EUID == 0)) || skip "needs root: $*"
}

# expect_equal ACTUAL EXPECTED [WHAT]. A command that fails prints nothing, so two empty texts prove
# nothing: see expect_no_output.
expect_equal() {
    [[ -n $1$2 ]] || fail "${3:-value} and what it is compared with are both empty"
    [[ $1 == "$2" ]] || fail "${3:-value} is '$1', not '$2'"
}

# expect_contains TEXT PART
expect_contains() {
    [[ $1 == *"$2"* ]] || fail "no '$2' in: $1"
}

# expect_lacks TEXT PART: for a variable. The shell ignores the status of a $(command) in an
# argument, so the next three checks run the command themselves.
expect_lacks() {
    [[ $1 != *"$2"* ]] || fail "'$2' should not be in: $1"
}

# expect_output_lacks PART COMMAND...: it succeeds, and does not print PART.
expect_output_lacks() {
    local printed
    printed=$("${@:2}") || fail "'${*:2}' exited with $?"
    expect_lacks "$printed" "$1"
}

# expect_no_output COMMAND...: it succeeds, and prints nothing.
expect_no_output() {
    local printed
    printed=$("$@") || fail "'$*' exited with $?"
    [[ -z $printed ]] || fail "'$*' printed: $printed"
}

# expect_files_lack PART PATH...: all of these files and directories can be read, and none holds PART.
expect_files_lack() {
    local found status=0
    found=$(grep -raHF -m 3 -- "$@") || status=$?
    ((status != 0)) || fail "'$1' should not be in: $found"
    ((status == 1)) || fail "cannot search ${*:2}"
}

# expect_between NUMBER LOW HIGH [WHAT]
expect_between() {
    [[ -z ${QA_MARGINS:-} ]] || printf '%s\t%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "${FUNCNAME[*]}" "${4:-}" 2>/dev/null >>"$QA_MARGINS" || true
    awk -v n="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(n != "" && n >= low && n <= high) }' ||
        fail "${4:-value} is '$1', not between $2 and $3"
}

# expect_failure STATUS WORDS COMMAND...: it exits with STATUS and prints WORDS.
expect_failure() {
    local wanted=$1 words=$2 status=0 output
    shift 2
    output=$("$@" 2>&1) || status=$?
    ((status == wanted)) || fail "'$*' exited with $status, not $wanted: $output"
    expect_contains "$output" "$words"
}

# wait_until COMMAND...: polls until it succeeds. The limit only ends a test that has failed.
wait_until() {
    local deadline=$((SECONDS + ${QA_PATIENCE:-60})) polls=0 asked_us rest_ms
    until asked_us=${EPOCHREALTIME/[.,]/} && "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        # Asking costs CPU time that the other tests need, so a slow question is asked less often.
        rest_ms=$((polls++ < 3 ? 20 : 80 + 2 * (${EPOCHREALTIME/[.,]/} - asked_us) / 1000))
        printf -v rest_ms %03d $((rest_ms < 20 || rest_ms > 400 ? 400 : rest_ms))
        sleep "0.$rest_ms"
    done
}

# spawn COMMAND...: runs it in the background until the test ends, and sets $SPAWNED to its pid.
spawn() {
    "$@" </dev/null &
    export SPAWNED=$!
}

# newest_child PID NAME: of those that have not ended. pgrep would read every process there is.
newest_child() {
    local children=() child name state newest=''
    read -ra children 2>/dev/null <"/proc/$1/task/$1/children" || true
    for child in "${children[@]}"; do
        read -r _ name state _ 2>/dev/null <"/proc/$child/stat" || continue
        [[ $state == Z || $name != "($2)" ]] || newest=$child
    done
    [[ -n $newest ]] && echo "$newest"
}

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

is_stopped() {
    grep -qs '^State:.T' "/proc/$1/status"
}

# compile OUTPUT COMPILER ARGUMENT...: of sources in the project. The tests of a run share the
# result, each in a file of its own, as they probe and damage it.
compile() {
    local kept draft=.$SRANDOM
    kept=${QA_COMPILED:-}/$(cksum <<<"${*@Q}" | tr ' ' -)
    if [[ -e $kept ]]; then
        cp --remove-destination "$kept" "$1"
    else
        "${@:2}" -o "$1" || return
        [[ ! -w ${QA_COMPILED:-} ]] || { cp "$1" "$kept$draft" && mv "$kept$draft" "$kept"; }
    fi
}

# build_go OUTPUT WORKLOAD [FLAG...]
build_go() {
    GOCACHE=$BUILT/go-cache GOPATH=$PWD/go go build -o "$1" "${@:3}" "$ROOT/qa/workloads/$2"
}

free_port() {
    local port
    while :; do
        # Below the range that the kernel hands out to clients.
        port=$((10000 + SRANDOM % 20000))
        # One that was handed out may not be bound yet, so each is given only once in a run.
        [[ ! -w ${QA_COMPILED:-} ]] || mkdir "$QA_COMPILED/port-$port" 2>/dev/null || continue
        grep -qsi ":$(printf %04x "$port") " /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$port"
}

# folded_count FILE [REGEX [REGEX]]: the sum of the counts of the stacks that match both.
folded_count() {
    PATTERN=${2:-.} OTHER=${3:-.} awk '{ n = $NF; sub(/ [^ ]*$/, "") }
        $0 ~ ENVIRON["PATTERN"] && $0 ~ ENVIRON["OTHER"] { sum += n }
        END { printf "%.0f\n", sum }' "$1"
}

# folded_share FILE REGEX [OF_REGEX]: those stacks as a percentage of all, or of OF_REGEX's.
folded_share() {
    awk -v part="$(folded_count "$1" "$2" "${3:-.}")" -v all="$(folded_count "$1" "${3:-.}")" \
        'BEGIN { if (all) printf "%.2f\n", 100 * part / all }'
}

# expect_share FILE REGEX LOW HIGH [OF_REGEX]
expect_share() {
    # A sanitized collector is several times slower, and misses more. So there a share must only be
    # above 0 if it should be, unless an exact one is expected.
    [[ ${QA_BUILD_KIND:-} != sanitized || $3 == "$4" ]] || set -- "$1" "$2" "$([[ $3 == 0 ]] && echo 0 || echo 0.01)" 100 "${5:-.}"
    (expect_between "$(folded_share "$1" "$2" "${5:-.}")" "$3" "$4" "the share of /$2/") || {
        awk '{ print $NF, substr($0, 1, 600) }' "$1" | sort -rn | sed -n 1,15p >&2
        exit 1
    }
}
