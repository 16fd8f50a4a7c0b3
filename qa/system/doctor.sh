# shellcheck shell=bash
# shellcheck source=qa/support/names.sh
source "$ROOT/qa/support/names.sh"

wrap_test() {
    printf '[access]\npmlogger = yes\n' >shared.conf
    offer </dev/null
    export APT_CONFIG=$PWD/apt/conf
    [[ ${*: -1} != *are_logged ]] || export FLAMEGRAPH_CONF=$PWD/shared.conf
    "$ROOT/qa/sandbox" "$@"
}

# offer: makes apt's only sources of the lines "ORIGIN SUITE PACKAGE VERSION" on standard input.
offer() {
    local origin suite package version list architecture
    architecture=$(dpkg --print-architecture)
    rm -rf apt && mkdir -p apt/lists && : >apt/sources
    printf 'Dir::%s "%s";\n' Etc::sourcelist "$PWD/apt/sources" Etc::sourceparts - State::lists "$PWD/apt/lists" \
        Cache::pkgcache '' Cache::srcpkgcache '' >apt/conf
    while read -r origin suite package version; do
        list=apt/lists/mirror.invalid_dists_$suite
        [[ -e ${list}_Release ]] || echo "deb [trusted=yes] http://mirror.invalid $suite main" >>apt/sources
        printf 'Origin: %s\nCodename: %s\n' "$origin" "$suite" >"${list}_Release"
        printf 'Package: %s\nVersion: %s\nArchitecture: %s\nFilename: a.deb\n\n' "$package" "$version" "$architecture" \
            >>"${list}_main_binary-${architecture}_Packages"
    done
}

# expect_check VERDICT TOPIC WORDS: in the file `report`.
expect_check() {
    expect_contains "$(grep -E "^$1 +$2 " report || cat report >&2)" "$3"
}

# examine COMMAND...: runs it, and leaves the doctor's report on it.
examine() {
    spawn "$@"
    wait_until is_running_app
    pmflamegraph doctor -p "$SPAWNED" >report
    kill "$SPAWNED"
}

is_running_app() {
    [[ $(cat "/proc/$SPAWNED/comm") == app && $(awk '{ print $14 }' "/proc/$SPAWNED/stat") -gt 1 ]]
}

# module PATH_REGEX: its part of the report, on one line.
module() {
    PATTERN=$1 awk '/^  [^ ]/ { shown = $0 ~ ENVIRON["PATTERN"] } shown' report | tr -s ' \n' ' '
}

test_a_working_host_passes() {
    pmflamegraph doctor >report
    expect_check '(ok|warn)' pmcd 'answers'
    expect_check ok store "$FLAMEGRAPH_STORE"
    expect_check '(ok|warn)' 'perf events' perf_event_paranoid
    expect_check ok logging "the agent's pmlogger archives stacks"
}

doctor_says() {
    pmflamegraph doctor >report
    grep -q "$1" report
}

test_it_tells_whether_stacks_are_logged() {
    local access='[access] allow unix:* : enquire; allow localhost : enquire;'
    doctor_says 'no pmlogger is running'
    echo "log mandatory on 1 sec { pmcd.numagents } $access" >other.conf
    spawn pmlogger -c other.conf -l other.log other
    wait_until doctor_says 'no pmlogger logs flamegraph.event'
    echo "log mandatory on 1 sec { flamegraph.event } $access" >stacks.conf
    spawn pmlogger -c stacks.conf -l stacks.log stacks
    wait_until doctor_says "^ok .*pmlogger $SPAWNED archives stacks"
    kill -STOP "$SPAWNED"
    pmflamegraph doctor >report
    kill -CONT "$SPAWNED"
    expect_check warn logging "pmlogger $SPAWNED does not answer pmlc"
}

# with_tracefs OPTIONS COMMAND...: the report, where tracefs is mounted so for that command alone.
with_tracefs() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount sh -ec 'mount -t tracefs tracefs /sys/kernel/tracing
        mount -o "remount,bind,$0" /sys/kernel/tracing
        "$@"' "$@" >report
}

test_it_tells_whether_tracepoints_and_probes_can_be_used() {
    need_root
    with_tracefs rw pmflamegraph doctor
    expect_check ok tracefs 'can be used'
    with_tracefs ro pmflamegraph doctor
    expect_check warn tracefs 'kind=latency is refused'
    unshare --mount sh -ec 'mount -t tmpfs none /sys/kernel/tracing
        setpriv --bounding-set -sys_admin pmflamegraph doctor' >report
    expect_check warn tracefs 'tracepoints are refused'
}

# with_files PATH=TEXT... -- COMMAND...: the report, where those files say so for that command alone.
with_files() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount bash -ec 'mount -t tmpfs none /sys/fs; mount -t tmpfs none /sys/kernel/security
        for (( ; $# > 2; )); do
            [[ $1 == /proc/* ]] || { mkdir -p "$(dirname "${1%%=*}")" && touch "${1%%=*}"; }
            echo "${1#*=}" >"file$#" && mount --bind "file$#" "${1%%=*}" && shift
        done; "$@"' - "$@" pmflamegraph doctor >report
}

test_selinux_and_lockdown_are_named() {
    need_root
    local agent enforcing=/sys/fs/selinux/enforce=1
    agent=$(pminfo -f flamegraph.agent.pid | awk '/value/ { print $NF }')
    with_files $enforcing '/sys/kernel/security/lockdown=none [integrity] confidentiality'
    expect_check ok SELinux enforcing
    expect_files_lack 'locked down' report
    with_files $enforcing '/sys/fs/selinux/booleans/deny_ptrace=1 1' \
        '/sys/kernel/security/lockdown=none integrity [confidentiality]'
    expect_check warn SELinux deny_ptrace
    expect_check warn tracefs 'locked down'
    with_files $enforcing "/proc/$agent/attr/current=system_u:system_r:pcp_pmcd_t:s0" && fail "it passed"
    expect_check FAIL SELinux 'install pmdaflamegraph-selinux'
}

test_a_refused_real_time_priority_is_blamed_on_its_cause() {
    need_root
    pmflamegraph doctor >report
    expect_check ok 'real time' 'can be held'
    setpriv --bounding-set -sys_nice pmflamegraph doctor >report
    expect_check warn 'real time' CAP_SYS_NICE
}

test_what_would_fail_every_job_fails_the_command() {
    rm -r "$FLAMEGRAPH_STORE"
    expect_failure 1 "FAIL  store          $FLAMEGRAPH_STORE: No such file" pmflamegraph doctor
    mkdir "$FLAMEGRAPH_STORE"
    pmstore flamegraph.control.enabled 0
    expect_failure 1 'pmstore flamegraph.control.enabled 1' pmflamegraph doctor
    echo nonsense >"$FLAMEGRAPH_CONF"
    expect_failure 1 'FAIL  configuration' pmflamegraph doctor
}

test_a_seccomp_filter_and_low_limits_are_pointed_out() {
    gcc "$WORKLOADS/without-perf.c" -lseccomp -o without-perf
    (ulimit -n 1024 && ./without-perf pmflamegraph doctor >report)
    expect_check warn seccomp 'forbid perf_event_open'
    expect_check warn 'open files' 'up to 1024'
    expect_failure 1 'FAIL  seccomp' env PMCD_SOCKET=none PMCD_PORT="$(free_port)" \
        ./without-perf pmflamegraph doctor
}

test_each_module_is_described_with_what_to_do_for_it() {
    export FLAMEGRAPH_DEBUG_DIRS=$PWD/debug
    build_app
    examine ./app 60000
    expect_contains "$(module '/app$')" 'unwind data .eh_frame symbols all debug info DWARF '
    expect_output_lacks remedy module '/app$'
    expect_contains "$(module libc.so)" 'symbols exported ones only debug info none'
    expect_contains "$(module libc.so)" 'remedy apt knows no source of libc6: run apt-get update'

    rm app
    build_app
    split_app
    examine ./app 60000
    local wanted
    wanted=$(module '/app$' | sed -n 's/.*put its debug file on this host at \([^ ]*\).*/\1/p')
    install -D app.debug "$wanted"
    examine ./app 60000
    expect_contains "$(module '/app$')" 'all, from a debug file debug info DWARF, from a debug file'
}

test_it_says_which_runtime_it_found_and_what_will_be_shown() {
    spawn /usr/bin/python3 -c 'import time; print("ready", flush=True); time.sleep(600)' >ready
    wait_until test -s ready
    pmflamegraph doctor -p "$SPAWNED" >report
    expect_contains "$(grep ' runtime Python 3\.' report)" "shows its functions with file and line"

    gcc -rdynamic -x c - -o app <<<'long PyEval_EvalFrameEx; const long Py_Version = 0x036300f0;
        int main(void) { for (;;); }'
    examine ./app
    expect_contains "$(grep ' runtime Python 3\.99' report)" "native frames only"

    build_app
    examine ./app 60000
    expect_contains "$(<report)" "no language runtime"
}

test_missing_unwind_data_is_noticed() {
    build_app -g0 -fno-asynchronous-unwind-tables -falign-functions=512
    examine ./app 60000
    expect_contains "$(module '/app$')" 'unwind data none'
    expect_contains "$(module '/app$')" 'remedy build it with -fasynchronous-unwind-tables'
}

test_a_containers_file_is_not_taken_for_the_hosts() {
    need_root "it mounts"
    build_app
    cp "$(gcc -print-file-name=libc.so.6)" libc.copy
    # shellcheck disable=SC2016
    FLAMEGRAPH_DEBUG_DIRS=/none examine unshare --mount sh -c \
        'mount --bind libc.copy "$(gcc -print-file-name=libc.so.6)" && exec ./app 60000'
    expect_contains "$(module libc.so)" 'remedy put its debug file on this host at /none/.build-id/'
}

# remedy_of FILE
remedy_of() {
    FLAMEGRAPH_DEBUG_DIRS=/none pmflamegraph doctor "$1" | sed -n '/ remedy /,$ s/^.\{16\}//p'
}

test_only_a_debug_package_of_the_installed_version_is_advised() {
    libc=$(gcc -print-file-name=libc.so.6) version=$(dpkg-query -W -f '${Version}\n' libc6 | sed -n 1p)
    offer <<<"Debian old libc6 $version"$'\n'"Debian old libc6-dbg $version"
    expect_equal "$(remedy_of "$libc")" "apt-get install libc6-dbg"
    offer <<<"Debian old libc6-dbg $version"$'\n'"Debian old-security libc6-dbg 9:9"
    expect_equal "$(remedy_of "$libc")" "apt-get install libc6-dbg/old"
    offer <<<$'Debian old libc6 9:9\nDebian old libc6-dbg 9:9'
    expect_equal "$(remedy_of "$libc" | sed -n 1p)" "export DEBUGINFOD_URLS=https://debuginfod.debian.net"

    version=$(dpkg-query -W -f '${Version}' coreutils)
    offer <<<"Debian old-security coreutils $version"
    expect_equal "$(remedy_of /bin/sleep)" \
        "echo 'deb http://deb.debian.org/debian-security-debug old-security-debug main' >/etc/apt/sources.list.d/debug-old-security-main.list
apt-get update && apt-get install coreutils-dbgsym=$version"
    offer <<<"Ubuntu old-security coreutils $version"
    expect_contains "$(remedy_of /bin/sleep)" "deb http://ddebs.ubuntu.com old-updates main"
    offer <<<"Vendor old coreutils $version"
    expect_contains "$(remedy_of /bin/sleep)" "put its debug file on this host at /none/.build-id/"
}

test_a_target_of_several_processes_has_each_program_and_library_once() {
    build_app
    cp /bin/sleep idle
    spawn bash -c './idle 600 & ./idle 600 & exec ./app 60000'
    wait_until is_running_app
    pmflamegraph doctor "pid=$SPAWNED" >report
    expect_equal "$(grep -o '^[a-z]* (pid' report | xargs)" "app (pid idle (pid"
    expect_equal "$(grep -c '^  /.*/libc.so' report)" 1
    expect_contains "$(module '/idle$')" 'remedy put its debug file'
}

test_a_wrong_process_is_refused() {
    expect_failure 2 "-p takes a process id, not 'redis'" pmflamegraph doctor -p redis
    expect_failure 2 'give a file, or a target' pmflamegraph doctor redis
    expect_failure 1 4194304 pmflamegraph doctor -p 4194304
    expect_failure 1 'no such unit' pmflamegraph doctor unit=no-unit-has-this-name
}
