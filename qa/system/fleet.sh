# shellcheck shell=bash
# Many hosts at once: each is a real pmcd with the agent.
# shellcheck source=qa/support/commands.sh
source "$ROOT/qa/support/commands.sh"
# shellcheck source=qa/support/fleet.sh
source "$ROOT/qa/support/fleet.sh"

wrap_test() { in_private_network "$@"; }

# So that no healthy host is given up on a loaded machine.
FLEET=(--host-file hosts --token-file token --patience 200)
# Likewise; and a test that waited for these limits would run out of time.
export PMCD_CONNECT_TIMEOUT=1000 PMCD_REQUEST_TIMEOUT=1000

# exit_status COMMAND...: its output goes to ./out and ./log.
exit_status() {
    "$@" >out 2>log && echo 0 || echo $?
}

# count_jobs JQ_CONDITION
count_jobs() {
    pmflamegraph jobs "${FLEET[@]}" --json 2>/dev/null | jq "map(select($1)) | length"
}

# have_samples COUNT: that many jobs are running, and have some.
have_samples() {
    [[ $(count_jobs '.state == "running" and .samples > 0') == "$1" ]]
}

is_logged() {
    [[ $(pmflamegraph jobs --json -a "archives/$1" 2>/dev/null | jq -r '.[-1].state') == "done" ]] &&
        pmflamegraph replay -a "archives/$1" 2>"$1/replay.log" >/dev/null && ! grep -q 'a gap' "$1/replay.log"
}

test_twenty_hosts_are_profiled_at_the_same_time_and_their_archives_give_the_same_sum() {
    start_hosts web{01..20}
    for host in web{01..20}; do start_logger_of "$host"; done
    spawn pmflamegraph record "${FLEET[@]}" "pid=$$" seconds=0 title=start,oddities,run,finish \
        --by-host -o live.folded -o live.json -o live.svg >out 2>log
    wait_until have_samples 20
    kill -INT "$SPAWNED"
    wait "$SPAWNED"

    for host in web{01..20}; do
        sed "s/^/[host $host];/" "$(setting_of "$host" FLAMEGRAPH_STORE)"/*.folded
    done | cmp - live.folded
    expect_equal "$(jq -c .quality live.json)" \
        "{\"samples\":$(folded_count live.folded),\"lost\":140,\"truncated\":40,\"unnamed\":60,\"late\":20}"
    expect_contains "$(<log)" "20 hosts · fake target"
    expect_equal "$(grep -c 'and 17 more: A note with' log)" 1
    xmllint --noout live.svg

    pmflamegraph get "${FLEET[@]}" latest >sum.folded
    sed 's/^[^;]*;//' live.folded | pmflamegraph fold | cmp - sum.folded
    for host in web{01..20}; do wait_until is_logged "$host"; done
    pmflamegraph replay -a archives --by-host -o replayed.folded -o replayed.json
    cmp live.folded replayed.folded
    expect_equal "$(jq -c .quality replayed.json)" "$(jq -c .quality live.json)"
    pmflamegraph replay -a archives/* | cmp - sum.folded
    expect_equal "$(pmflamegraph jobs -a archives | cut -d' ' -f1 | sort | xargs)" "HOST $(echo web{01..20})"
}

test_real_collectors_sample_on_each_host() {
    REAL_COLLECTOR=1 start_hosts one two
    spawn_busy
    expect_contains "$(pmflamegraph record "${FLEET[@]}" --dry-run "pid=$SPAWNED")" \
        "$(address_of two): process: $SPAWNED bash"
    spawn pmflamegraph record "${FLEET[@]}" "pid=$SPAWNED" seconds=0 --by-host >out
    wait_until have_samples 2
    kill "$SPAWNED"
    wait "$SPAWNED"
    expect_contains "$(<out)" "Written to flamegraph-"
    grep -qF '[host one]' flamegraph-*.svg
    grep -qF '[host two]' flamegraph-*.svg
}

test_weights_are_right_across_rates_live_and_replayed() {
    mkdir slow fast
    printf '[defaults]\nhz = 20\n' >slow/conf
    printf '[defaults]\nhz = 100\n' >fast/conf
    start_hosts slow fast
    start_logger_of slow
    start_logger_of fast
    pmflamegraph record "${FLEET[@]}" "pid=$$" title=start,stacks:10,finish --by-host -o live.folded 2>log
    expect_equal "$(folded_count live.folded 'host slow') $(folded_count live.folded 'host fast')" "50 10"
    expect_contains "$(<log)" "20 samples"
    expect_contains "$(<log)" "counts are scaled to 100 Hz"
    wait_until is_logged slow
    wait_until is_logged fast
    pmflamegraph replay -a archives/slow -a archives/fast --by-host | cmp - live.folded
}

test_hosts_that_are_down_hung_refusing_or_dying_are_named_and_cost_the_others_nothing() {
    start_hosts good dying freezing crashing
    NO_GRANT=1 start_host refusing
    wait_until test -e refusing/environment
    spawn silent-server >port
    wait_until test -s port
    down=127.0.0.1:$(free_port) hung=127.0.0.1:$(<port)
    spawn pmflamegraph record --host-file hosts --token-file token -h "$down?pass=hunter2" -h "$hung" \
        -h "$(address_of refusing)" "pid=$$" seconds=0 --by-host -o sum.folded -o sum.svg >out 2>log
    wait_until have_samples 4
    kill -KILL "$(setting_of dying SANDBOX_PMCD_PID)"
    kill -STOP "$(setting_of freezing SANDBOX_PMCD_PID)"
    pkill -KILL --session "$(setting_of crashing SANDBOX_PMCD_PID)" --exact fake-collector
    kill -INT "$SPAWNED"
    wait "$SPAWNED" && status=0 || status=$?
    expect_equal "$status" 4 "the exit status ($(<log))"

    expect_equal "$(cut -d';' -f1 sum.folded | xargs)" "[host crashing] [host good]"
    for file in log sum.svg; do
        for words in "2 of 7 hosts" "Left out $down: cannot reach pmcd" "Left out $hung: " \
            "Left out $(address_of dying): " "Left out $(address_of refusing): no permission" \
            "Left out $(address_of freezing): no answer for 3 s" "Only a part came from $(address_of crashing): "; do
            expect_contains "$(<"$file")" "$words"
        done
        expect_files_lack hunter2 "$file"
    done
}

test_a_job_that_stays_queued_is_taken_back() {
    mkdir full
    printf '[jobs]\nrunning = 1\n' >full/conf
    start_hosts free full
    on_host full start_job "pid=$$"
    expect_equal "$(exit_status pmflamegraph record --host-file hosts --token-file token "pid=$$" \
        title=start,stacks:3,finish -o sum.folded)" 4
    expect_contains "$(<log)" "Left out $(address_of full): its job was still queued"
    expect_equal "$(folded_count sum.folded)" 3
    expect_equal "$(count_jobs '.state == "queued"')" 0
}

test_detached_jobs_are_listed_stopped_and_fetched_by_name() {
    start_hosts one two
    down=127.0.0.1:$(free_port)
    printf '\xef\xbb\xbf# the web tier\r\n\r\n  %s # again\r\n%s\t%s' "$(address_of one)" \
        "$(address_of one)" "$(address_of two)" >hosts
    expect_equal "$(exit_status pmflamegraph record --host-file - --token-file <(cat token) --patience 200 \
        -h "$down" --detach "pid=$$" seconds=0 name=both <hosts)" 4
    expect_contains "$(<log)" "Left out $down: "
    expect_equal "$(<out)" "$(for host in one two; do
        echo "$(address_of $host): $(on_host $host pmflamegraph jobs --json | jq -r '.[].id')"
    done)"
    wait_until have_samples 2
    expect_equal "$(pmflamegraph jobs "${FLEET[@]}" | awk '{ print $1, $3, $4 }' | xargs)" \
        "HOST NAME STATE one both running two both running"
    expect_contains "$(pmflamegraph stop "${FLEET[@]}" both)" "$(address_of two): file:"
    expect_equal "$(count_jobs '.state == "done"')" 2
    expect_equal "$(pmflamegraph get "${FLEET[@]}" --by-host both | cut -d';' -f1 | xargs)" "[host one] [host two]"

    expect_failure 1 "nothing came from any of the 2 hosts" pmflamegraph record "${FLEET[@]}" pid=4194304
    expect_no_output find . -name 'flamegraph-*.svg'
    expect_failure 2 "lists no host" pmflamegraph jobs --host-file /dev/null
    expect_failure 2 "save it as UTF-8" pmflamegraph jobs --host-file <(iconv -t UTF-16 hosts)
    expect_failure 2 "past the limit of 4096" pmflamegraph jobs --host-file <(seq -f 127.0.0.1:%g 4097)
    expect_failure 2 "--patience takes seconds" pmflamegraph jobs --patience soon
}

has_recorder() { RECORDER=$(pgrep --oldest --parent "$1"); }

test_ctrl_c_at_a_terminal_finishes_all_and_a_second_one_stops_waiting() {
    start_hosts quick stuck
    mkfifo keys
    exec 3<>keys
    env --default-signal=INT TERM=xterm SHELL=/bin/sh script -qefc \
        "exec pmflamegraph record ${FLEET[*]} pid=$$ seconds=0 --by-host -o sum.folded" /dev/null <&3 >screen &
    terminal=$!
    wait_until grep -q ' samples, 2 of 2 hosts' screen
    wait_until have_samples 2
    kill -STOP "$(setting_of stuck SANDBOX_PMCD_PID)"
    printf '\003' >&3
    has_recorder "$terminal"
    wait_until eval "[[ \$(pgrep --count --parent $RECORDER) == 1 ]]"
    printf '\003' >&3
    wait "$terminal" && status=0 || status=$?
    expect_equal "$status" 4
    expect_contains "$(<screen)" "Left out $(address_of stuck): the wait for it was interrupted"
    expect_equal "$(cut -d';' -f1 sum.folded)" "[host quick]"
}

test_hundreds_of_hosts_need_no_higher_limit_on_descriptors() {
    PMCD_MAXPENDING=512 start_hosts one
    pmflamegraph record "${FLEET[@]}" "pid=$$" title=start,stacks:7,finish -o one.folded
    # Each address leads to the one pmcd.
    for i in {1..300}; do echo "$(<hosts)?name=$i"; done >many
    ulimit -Sn 64
    pmflamegraph get --host-file many --token-file token --patience 200 latest >sum.folded 2>log ||
        fail "$(<log)"
    expect_equal "$(folded_count sum.folded)" 2100
    expect_contains "$(<log)" "300 hosts call themselves one"
}

test_replay_names_the_hosts_that_have_nothing_or_cannot_be_read() {
    start_hosts one two idle
    for host in one two idle; do start_logger_of $host; done
    pmflamegraph record -h "$(address_of one)" -h "$(address_of two)" --token-file token --patience 200 \
        "pid=$$" title=start,stacks:5,finish -o live.folded
    wait_until is_logged one
    wait_until is_logged two
    expect_equal "$(exit_status pmflamegraph replay -a archives)" 0
    cmp out live.folded
    expect_contains "$(<log)" "Left out idle: no job ran"
    mkdir archives/{empty,damaged}
    echo rubbish | tee archives/damaged/today.{meta,index} >archives/damaged/today.0
    expect_equal "$(exit_status pmflamegraph replay -a archives -o sum.folded -o sum.json)" 4
    cmp sum.folded live.folded
    expect_contains "$(<sum.json)" "Left out archives/empty: there are no archives"
    expect_contains "$(<sum.json)" "Left out archives/damaged: cannot open the archive"
    expect_failure 1 "nothing came from any of the 2 hosts" pmflamegraph replay -a archives/{one,two} comm=absent
    expect_equal "$(pmflamegraph replay -a archives/one --by-host | cut -d';' -f1 | uniq)" "[host one]"
}

# Starts the host "far", which is as PCP's packages leave it, at the other end of a wire. Sets $FAR.
start_far_host() {
    spawn unshare --net sleep 3600
    local net=/proc/$SPAWNED/ns/net
    wait_until grep -qx sleep "/proc/$SPAWNED/comm"
    ip link add near type veth peer name far netns "$SPAWNED"
    ip address add 192.0.2.1/24 dev near
    ip link set near up
    nsenter --net="$net" sh -c 'ip link set lo up && ip address add 192.0.2.2/24 dev far && ip link set far up'
    NO_GRANT=1 start_host far SANDBOX_ADDRESS=192.0.2.2 nsenter --net="$net"
    wait_until test -e far/environment
    FAR=192.0.2.2:$(setting_of far PMCD_PORT)
    wait_until pminfo -h "$FAR" flamegraph.agent.version
    # The advice takes its paths from here.
    PCP_CONF=$(setting_of far PCP_CONF)
    export PCP_CONF
}

# Adds each indented line of ./log to the file named before it, and restarts the agent as ./Install does.
follow_advice() {
    awk '/^Add th/ { file = $(NF - 1) } /^    / { sub(/^ */, ""); print >>file }' log
    token_path=$(sed -n 's/.* with mode 600 to \(.*\) there\.$/\1/p' log)
    [[ -z $token_path ]] || install -m 600 token "$token_path"
    # shellcheck source=qa/support/agent.sh
    (source "$ROOT/qa/support/agent.sh" && on_host far restart_agent TERM)
}

test_the_lines_that_a_refusal_prints_let_a_remote_caller_in() {
    start_far_host
    expect_equal "$(exit_status pmflamegraph record -h "$FAR" "pid=$$")" 1
    expect_contains "$(<log)" "pmcd on $FAR takes no stores from here"
    expect_contains "$(<log)" '    allow "192.0.2.1" : fetch, store;'
    mv log alone.log
    expect_equal "$(exit_status pmflamegraph record -h "$FAR" --by-host "pid=$$")" 1
    expect_equal "$(grep '^    ' log)" "$(grep '^    ' alone.log)"
    follow_advice
    pmflamegraph record -h "$FAR" --token-file token "pid=$$" title=start,stacks:4,finish -o far.folded
    expect_equal "$(folded_count far.folded)" 4
    expect_failure 1 "    profile = token:" pmflamegraph record -h "$FAR" "pid=$$"
}

replays_samples() {
    pmflamegraph replay -a archives 2>/dev/null >all.folded && (($(folded_count all.folded) == $1))
}

test_the_lines_that_a_refusal_prints_let_a_central_pmlogger_in() {
    start_far_host
    start_logger_of far "$FAR"
    on_host far pmflamegraph record "pid=$$" title=start,stacks:4,finish
    wait_until eval 'pmflamegraph jobs -a archives 2>&1 | grep -q "read = everyone" || ((PIPESTATUS[1] == 0))'
    expect_equal "$(exit_status pmflamegraph replay -a archives)" 1
    expect_contains "$(<log)" "did not let pmlogger read"
    follow_advice
    on_host far pmflamegraph record "pid=$$" title=start,stacks:9,finish -o live.folded
    # The first job too, which the agent has kept over its restart.
    wait_until replays_samples 13
    pmflamegraph replay -a archives --job latest | cmp - live.folded
}
