# shellcheck shell=bash
# The S3 store against SeaweedFS, with authentication on.
# shellcheck source=qa/support/s3.sh
source "$ROOT/qa/support/s3.sh"

wrap_test() {
    if [[ ${*: -1} == *web_tool* ]]; then
        export SANDBOX_WITH=pmproxy REAL_COLLECTOR=1
    fi
    in_offline_s3_sandbox "$@"
}

# expect_objects JOB: the bucket has the job's four files, each with its type.
expect_objects() {
    local url suffix
    url=$(job_value "$1" url)
    local -A types=([svg]=image/svg+xml [folded]='text/plain; charset=utf-8' [pb.gz]=application/gzip
        [json]=application/json)
    for suffix in "${!types[@]}"; do
        expect_equal "$(s3_curl "${@:2}" -o object -w '%{content_type}' "${url%.svg*}.$suffix")" "${types[$suffix]}"
        cmp object "$FLAMEGRAPH_STORE/$1.$suffix"
    done
}

web() { curl -sS -G "$PMPROXY_URL/pmapi/$1" "${@:2}"; }
store() { web store -d "context=$context" -d "name=flamegraph.control.$1" --data-urlencode "value=$2" | jq -e .success; }
fetch() { web fetch -d "context=$context" -d "names=flamegraph.$1" | jq -j '.values[0].instances[-1].value // ""'; }
web_state_is() { [[ $(fetch job.state) =~ ^($1)$ ]]; }
status_of() { curl -s -o /dev/null -w '%{http_code}' "$@"; }

settings_of_test_a_web_tool_starts_a_job_and_shows_the_graph_from_the_bucket() {
    (umask 077 && head -c 24 /dev/urandom | base64 >web.token)
    printf 'presign = 1h\nkey = fleet/{host}/{date}/{name}/{job}.svg\n[access]\nprofile = token:%s\n' "$PWD/web.token"
}
test_a_web_tool_starts_a_job_and_shows_the_graph_from_the_bucket() {
    start_seaweed
    context=$(web context -d hostspec=local: -d polltimeout=120 | jq .context)
    expect_no_output fetch agent.bucket
    expect_no_output fetch agent.upload_error
    store token "$(<web.token)"

    spawn bash -c 'while :; do :; done'
    store start "pid=$SPAWNED seconds=0 hz=999 name='../é +?#%&<b>/x'"
    job=$(fetch control.job)
    wait_until job_is "$job" samples '[1-9].*'
    store stop "$job"
    wait_until web_state_is 'done|failed'
    kill "$SPAWNED"
    expect_equal "$(fetch job.state)/$(fetch job.url)" failed/
    expect_contains "$(fetch job.error)" "check that the bucket exists"

    make_bucket
    wait_until web_state_is "done"
    url=$(fetch job.url)
    plain=$S3_URL/graphs/fleet/$(hostname)/${job:0:4}-${job:4:2}-${job:6:2}/.._%C3%A9%20%2B%3F%23%25%26%3Cb%3E_x/$job.svg
    expect_equal "${url%%\?*}" "$plain"
    curl -sS --fail "$url" >graph.svg
    cmp graph.svg "$FLAMEGRAPH_STORE/$job.svg"
    xmllint --noout graph.svg
    expect_objects "$job"
    expect_equal "$(status_of "$plain") $(status_of "${url/Expires=3600/Expires=3601}")" "403 403"

    # An archive gets the place, and not the right to fetch from it.
    echo 'log mandatory on once { flamegraph.job.url flamegraph.event }' >logger.conf
    pmlogger -h local: -c logger.conf -l logger.log -s 1 -T 0.1sec archive
    pmdumplog -a archive >archived
    expect_contains "$(<archived)" "\"$job\"] value \"$plain\""
    expect_equal "$(pmflamegraph jobs -a archive --json | jq -r '.. | .url? // empty')" "$plain"
    expect_files_lack X-Amz archived "$FLAMEGRAPH_LOG" "$FLAMEGRAPH_STORE"
    expect_no_secret "$SECRET" "$(<web.token)"
}

settings_of_test_an_outage_a_restart_and_a_wrong_key_lose_no_profile() {
    printf 'wait = 1d\n[store]\nmax_jobs = 2\n'
}
test_an_outage_a_restart_and_a_wrong_key_lose_no_profile() {
    jobs=()
    for _ in 1 2 3; do jobs+=("$(quick_job)"); done
    for job in "${jobs[@]}"; do
        wait_until job_is "$job" upload '.*the last failure: .*connect.*'
        expect_equal "$(job_value "$job" state)/$(job_value "$job" url)" uploading/
    done
    cp -r "$FLAMEGRAPH_STORE" spooled
    restart_agent KILL
    expect_equal "$(value_of agent.spool_jobs) $(value_of agent.spool_bytes)" "3 $(cat spooled/* | wc -c)"
    pmflamegraph get "${jobs[0]}" -o kept.folded
    cmp kept.folded "spooled/${jobs[0]}.folded"

    save_credentials "wrong$SECRET"
    start_seaweed
    make_bucket
    wait_until job_is "${jobs[0]}" error '.*SignatureDoesNotMatch.*'
    expect_equal "$(job_value "${jobs[0]}" state)" failed
    expect_contains "$(job_value "${jobs[0]}" error)" "the secret access key is wrong: correct [default] in $PWD/credentials"
    expect_no_secret "$SECRET"

    save_credentials "$SECRET"
    wait_until eval "((\$(value_of agent.spool_jobs) == 0))"
    expect_equal "$(value_of agent.uploaded) $(value_of agent.upload_error)" "3 "
    for url in $(event_values jobs url); do
        s3_curl "$url" | cmp - "spooled/${url##*/}"
        echo "$url" >>checked
    done
    expect_equal "$(sort -u checked | wc -l)" 3
    expect_equal "$(job_ids | wc -l)" 2

    # A server that hangs in the middle of its work, and then an agent that remembers.
    kill -STOP "$SEAWEED"
    job=$(quick_job)
    wait_until job_is "$job" upload 'attempt 1 is under way'
    restart_agent TERM
    kill -CONT "$SEAWEED"
    await_upload "$job"
    expect_objects "$job"
    url=$(job_value "$job" url)
    stop_seaweed
    restart_agent TERM
    expect_equal "$(job_value "$job" state) $(job_value "$job" url) $(value_of agent.spool_jobs)" "done $url 0"
}

# Prints SeaweedFS's configuration of a role.
role_with_the_policy_of_the_manual() {
    sed -n '/^...json$/,/^}/ { /json$/d; s/acme-profiles/graphs/; p }' "$ROOT/docs/s3.md" |
        jq --arg key "$(head -c 32 /dev/urandom | base64)" '{
            sts: { tokenDuration: "1h", maxSessionLength: "1h", issuer: "qa", signingKey: $key },
            policy: { defaultEffect: "Deny" },
            policies: [{ name: "least", document: . }],
            roles: [{ roleName: "agent", roleArn: "arn:aws:iam::role/agent", attachedPolicies: ["least"],
                trustPolicy: { Version: "2012-10-17",
                    Statement: [{ Effect: "Allow", Principal: "*", Action: ["sts:AssumeRole"] }] } }] }'
}

# Prints a credentials file.
assume_role() {
    curl -sS --fail --aws-sigv4 aws:amz:us-east-1:sts --user admin:admin-secret "$S3_URL/" >session.xml \
        -d 'Action=AssumeRole&Version=2011-06-15&RoleArn=arn:aws:iam::role/agent&RoleSessionName=qa'
    echo '[default]'
    local part
    for part in aws_access_key_id=AccessKeyId aws_secret_access_key=SecretAccessKey aws_session_token=SessionToken; do
        echo "${part%=*} = $(xmllint --xpath "string(//*[local-name()='${part#*=}'])" session.xml)"
    done
}

settings_of_test_https_to_a_virtual_host_with_a_session_that_has_the_policy_of_the_manual() {
    local name
    for name in server other; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$name" -days 2 \
            -addext subjectAltName=DNS:graphs.s3.localhost -keyout $name.key -out $name.pem 2>/dev/null
    done
    install -m 600 other.pem authority.pem
    new_port >https-port
    printf 'endpoint = https://S3.localhost:%s/\naddressing = virtual\nca_file = %s\npresign = 1m\n' \
        "$(<https-port)" "$PWD/authority.pem"
}
test_https_to_a_virtual_host_with_a_session_that_has_the_policy_of_the_manual() {
    role_with_the_policy_of_the_manual >iam.json
    start_seaweed -s3.port.https="$(<https-port)" -s3.cert.file=server.pem -s3.key.file=server.key \
        -s3.domainName=s3.localhost -s3.iam.config=iam.json
    make_bucket
    assume_role >credentials
    job=$(quick_job)
    expect_job "$job" failed "the server's certificate is not trusted"
    cat server.pem >authority.pem
    await_upload "$job"
    expect_contains "$(job_value "$job" url)" "https://graphs.s3.localhost:$(<https-port)/$(hostname)/"
    expect_contains "$(job_value "$job" url)" "&X-Amz-Security-Token="
    curl -sS --fail --cacert server.pem "$(job_value "$job" url)" | cmp - "$FLAMEGRAPH_STORE/$job.svg"
    expect_objects "$job" --cacert server.pem
}
