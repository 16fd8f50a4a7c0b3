# shellcheck shell=bash
# The S3 store's credentials, refusals and uploader, against qa/support/fake-aws.py.
# shellcheck source=qa/support/s3.sh
source "$ROOT/qa/support/s3.sh"

wrap_test() { in_offline_s3_sandbox "$@"; }

uploader_pid() { pgrep --parent "$(agent_pid)" --full flamegraph-uploader; }

settings_of_test_each_refusal_names_its_remedy_and_quotes_no_secret() {
    export AWS_ACCESS_KEY_ID=VARIABLEKEYID AWS_SECRET_ACCESS_KEY=$SECRET AWS_SESSION_TOKEN=a/session+token==
    export AWS_DEFAULT_REGION=eu-west-3
    echo 'max_backoff = 1d'
}
test_each_refusal_names_its_remedy_and_quotes_no_secret() {
    start_fake_aws
    local answer remedy
    while IFS='|' read -r answer remedy; do
        answer_with "$answer"
        expect_job "$(quick_job)" failed "$remedy"
    done <<END
403 InvalidAccessKeyId|does not know the access key id: correct the AWS_* variables of pmcd
403 AccessDenied|allow s3:PutObject
404 NoSuchBucket|there is no such bucket: create it
400 ExpiredToken|the session has expired
403 RequestTimeTooSkewed|clock is wrong
301 PermanentRedirect ap-south-1|not in eu-west-3: set region = ap-south-1 under [s3]
400 Novel|status 400 Novel: check the settings
web|it is not from S3
END
    expect_no_secret "$SECRET" "$AWS_SESSION_TOKEN" "$AWS_ACCESS_KEY_ID"
    expect_files_lack "$SECRET" "/proc/$(agent_pid)/environ"

    # One success ends the pause, and one job that is always refused holds up no other.
    answer_with "403 AccessDenied only $(job_ids | head -n 1)"
    job=$(quick_job)
    await_upload "$job"
    wait_until eval "((\$(value_of agent.spool_jobs) == 1))"
    expect_contains "$(<requests)" "$job.svg VARIABLEKEYID eu-west-3 $AWS_SESSION_TOKEN"
}

settings_of_test_a_hung_server_stalls_nothing_and_the_uploader_is_confined() { printf 'timeout = 1h\nwait = 1d\n'; }
test_a_hung_server_stalls_nothing_and_the_uploader_is_confined() {
    start_fake_aws hang
    first=$(quick_job)
    wait_until grep -q hang requests
    second=$(quick_job)
    wait_until job_is "$second" upload 'waiting for its turn'
    pmflamegraph get "$second" -o second.svg

    uploader=$(uploader_pid)
    status=$(tr -s '\t' ' ' <"/proc/$uploader/status")
    for line in 'CapPrm: 0000000000000000' 'NoNewPrivs: 1' 'Seccomp: 2'; do expect_contains "$status" "$line"; done
    expect_lacks "$status" "Uid: 0 "
    expect_files_lack libcurl "/proc/$(agent_pid)/maps"
    expect_no_secret "$SECRET"

    # Ctrl-C gives the profile without the upload.
    spawn env --default-signal=INT pmflamegraph record "pid=$$" title=start,stacks:3,finish name=third -o third.svg
    wait_until eval "((\$(value_of agent.spool_jobs) == 3))"
    wait_until eval "kill -INT $SPAWNED && sleep 0.1 && test -s third.svg || test -s third.svg"
    wait "$SPAWNED"

    answer_with ""
    kill -KILL "$uploader"
    await_upload "$first"
    await_upload "$second"
    expect_contains "$(<"$FLAMEGRAPH_LOG")" "the uploader was killed by signal 9"
    wait_until agent_has_no_children
}

settings_of_test_record_and_doctor_tell_of_an_outage() { printf 'timeout = 1s\nwait = 1s\nmax_spool = 1K\n'; }
test_record_and_doctor_tell_of_an_outage() {
    bucket_check() { { pmflamegraph doctor || true; } | grep -w bucket | tr -s ' '; }
    expect_contains "$(bucket_check)" "warn bucket $S3_URL/graphs/ has had no upload"
    mv credentials saved
    expect_contains "$(bucket_check)" "FAIL bucket $S3_URL/graphs/: no credentials: cannot open $PWD/credentials"
    mv saved credentials

    start_fake_aws hang
    expect_failure 1 "no answer within 1 s: check the server; the profile is kept" \
        pmflamegraph record "pid=$$" title=start,stacks:3,finish -o kept.svg
    job=$(job_ids)
    xmllint --noout kept.svg
    expect_refusal control.pid $$ "Try again" "the spool is full"
    answer_with "503 SlowDown"
    wait_until job_is "$job" error '.*503 SlowDown.*'
    expect_contains "$(bucket_check)" "FAIL bucket $S3_URL/graphs/: "
    expect_between "$(value_of agent.spool_age)" 1 300

    answer_with ""
    await_upload "$job"
    expect_contains "$(bucket_check)" "ok bucket"
    expect_contains "$(pmflamegraph jobs --json)" "$(job_value "$job" url)"
}

settings_of_test_a_role_is_renewed_before_it_expires() { printf 'metadata_endpoint = %s\npresign = 1h\n' "$S3_URL"; }
test_a_role_is_renewed_before_it_expires() {
    start_fake_aws
    job=$(quick_job)
    expect_job "$job" failed "the instance has no role: attach an instance profile"
    echo 3 >new-lifetime && mv new-lifetime lifetime
    await_upload "$job"
    expect_contains "$(grep "^PUT .*$job.json" requests)" "$job.json ROLEKEY"

    # With nothing to upload.
    echo 3600 >new-lifetime && mv new-lifetime lifetime
    wait_until job_is "$job" url '.*X-Amz-Credential=ROLEKEY3600N.*'
    curl -sS --fail "$(job_value "$job" url)" | cmp - "$FLAMEGRAPH_STORE/$job.svg"

    # Credentials that still hold outlast a service that no longer gives any.
    rm lifetime
    await_upload "$(quick_job)"
    expect_no_secret "$SECRET" metadata-session
    expect_failure 1 "" grep -rl 'role.*session' "$FLAMEGRAPH_LOG" "$FLAMEGRAPH_STORE"
}

settings_of_test_only_what_was_stored_for_the_bucket_goes_there() { printf '[store]\ntype = directory\n'; }
test_only_what_was_stored_for_the_bucket_goes_there() {
    earlier=$(run_job "pid=$$ title=start,finish")
    printf '[store]\ntype = s3\nurl = https://cdn.example/g\n[s3]\nkey = {job}\nwait = 1d\n' >>"$FLAMEGRAPH_CONF"
    restart_agent TERM
    lost=$(quick_job)
    crashed=$(start_job "pid=$$ title=start,stacks:3,crash")
    orphan=$(start_job "pid=$$ title=start,stacks:3,run")
    wait_until eval "((\$(value_of agent.spool_jobs) == 2))"
    wait_until job_is "$orphan" samples '[1-9].*'
    kill -KILL "$(agent_pid)"
    wait_until test -e "$FLAMEGRAPH_STORE/$orphan.json"
    rm "$FLAMEGRAPH_STORE/$lost.folded"
    echo '{"vers' >"$FLAMEGRAPH_STORE/$crashed.upload"
    wait_until agent_is_back

    start_fake_aws
    wait_until eval "((\$(value_of agent.spool_jobs) == 0))"
    expect_job "$lost" failed "$lost.folded: No such file"
    expect_job "$crashed" failed "the collector was killed"
    expect_job "$orphan" failed "the agent stopped"
    expect_equal "$(job_value "$crashed" url) $(job_value "$orphan" url) $(job_value "$lost" url)" \
        "https://cdn.example/g/$crashed.svg https://cdn.example/g/$orphan.svg "
    expect_equal "$(job_value "$earlier" url)" "file://$FLAMEGRAPH_STORE/$earlier.svg"
    expect_files_lack "$earlier" requests
}

settings_of_test_no_user_fills_the_spool_for_others() { printf 'max_spool = 1M\n[jobs]\nowner_share = 1%%\n'; }
test_no_user_fills_the_spool_for_others() {
    need_root "acts as other users"
    local uid
    for uid in 60001 60002; do
        spawn setpriv --reuid $uid --regid $uid --clear-groups sleep 600
        wait_until grep -qx sleep "/proc/$SPAWNED/comm"
        job=$(as_user $uid start_job "pid=$SPAWNED title=start,stacks:3,finish")
        wait_until job_is "$job" state uploading
        as_user $uid expect_refusal control.pid "$SPAWNED" "Try again" "the spool is full"
    done
    job=$(quick_job)
    wait_until job_is "$job" state uploading
}
