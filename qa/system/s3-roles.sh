# shellcheck shell=bash
# The S3 store's roles and proxy, against qa/support/fake-aws.py.
# shellcheck source=qa/support/s3.sh
source "$ROOT/qa/support/s3.sh"

ARN=arn:aws:iam::123456789012:role

wrap_test() { in_offline_s3_sandbox "$@"; }

# save FILE TEXT: for its owner alone, and all at once.
save() { (umask 077 && printf '%s\n' "$2" >"new-$1") && mv "new-$1" "$1"; }

expect_upload_by() {
    local job
    job=$(quick_job)
    await_upload "$job"
    expect_contains "$(grep "^PUT .*$job.json" requests)" "$job.json $1"
}

settings_of_test_a_pods_web_identity_needs_no_setting() {
    export AWS_ROLE_ARN=$ARN/pod AWS_WEB_IDENTITY_TOKEN_FILE=$PWD/projected AWS_ENDPOINT_URL_STS=$S3_URL
    rm credentials
    echo 'presign = 1h'
}
test_a_pods_web_identity_needs_no_setting() {
    save lifetime 3 && save token the.second.identity
    start_fake_aws
    expect_job "$(quick_job)" failed "check the token file: cannot open $PWD/projected"
    save projected the.first.identity
    job=$(quick_job)
    expect_job "$job" failed "InvalidIdentityToken: check that the account trusts"
    expect_no_secret the.first.identity

    save projected the.second.identity
    await_upload "$job"
    expect_contains "$(<requests)" "POST / AssumeRoleWithWebIdentity $ARN/pod pmdaflamegraph-"

    # It is renewed with nothing to upload, and then serves many uploads.
    save lifetime 3600
    wait_until job_is "$job" url '.*X-Amz-Credential=POD3600N.*'
    curl -sS --fail "$(job_value "$job" url)" | cmp - "$FLAMEGRAPH_STORE/$job.svg"
    : >requests
    expect_upload_by POD3600N
    expect_files_lack AssumeRole requests
    expect_no_secret "$SECRET" the.second.identity
}

settings_of_test_a_containers_service_gives_its_role() {
    export AWS_CONTAINER_CREDENTIALS_FULL_URI=$S3_URL/v1/credentials/task-path AWS_CONTAINER_AUTHORIZATION_TOKEN=from-variable
    rm credentials
}
test_a_containers_service_gives_its_role() {
    save lifetime 3600 && save token another
    start_fake_aws
    expect_job "$(quick_job)" failed "the container's service: it answers with status 401"
    save token from-variable
    expect_upload_by TASKKEY
    expect_no_secret from-variable task-path
    expect_files_lack from-variable "/proc/$(agent_pid)/environ"

    # The same from flamegraph.conf, as the way to another role, and with a file that Windows saved.
    printf '%s\n' "container_endpoint = $S3_URL/v1/credentials" "container_token_file = $PWD/projected" \
        "role_arn = $ARN/writer" "external_id = a b&c" "role_session_name = mine" "sts_endpoint = $S3_URL" >>"$FLAMEGRAPH_CONF"
    save token from-file && save projected $'\xef\xbb\xbffrom-file\r\n\r'
    restart_agent TERM
    expect_upload_by WRITER
    expect_contains "$(<requests)" "AssumeRole $ARN/writer mine a b&c"
    expect_contains "$(<requests)" "POST / TASKKEY"
}

settings_of_test_a_profile_assumes_its_roles_in_turn() {
    printf 'profile = graphs\nsts_endpoint = %s\nmetadata_endpoint = %s\n' "$S3_URL" "$S3_URL"
}
test_a_profile_assumes_its_roles_in_turn() {
    use_profile() { save aws-config "$(printf '%s\n' '[profile graphs]' "$@")"; }
    save lifetime 3600 && save token an.identity
    start_fake_aws
    use_profile "role_arn = $ARN/second" 'source_profile = hub' 'duration_seconds = 900' \
        '[profile hub]' "role_arn = $ARN/first" 'source_profile = default' 'external_id = x1' 'role_session_name = hub'
    expect_upload_by SECOND
    expect_equal "$(awk '$1 == "POST" { print $3, ($3 == "AssumeRole" ? $4 " " $6 " " $7 : "asks") }' requests)" \
        "$(printf '%s\n' "AssumeRole $ARN/first x1 None" "$KEY_ID asks" "AssumeRole $ARN/second None 900" "FIRST3600N0 asks")"

    # A change counts at once, although the session still holds.
    use_profile "role_arn = $ARN/third" 'credential_source = Ec2InstanceMetadata'
    expect_upload_by THIRD
    expect_contains "$(<requests)" "POST / ROLEKEY"
    use_profile "role_arn = $ARN/closed" 'source_profile = default'
    expect_job "$(quick_job)" failed "cannot assume $ARN/closed at $S3_URL/: status 403 AccessDenied: check the role's trust policy"

    # Whoever can write a profile cannot have root read a file for it.
    open=$(mktemp /tmp/flamegraph-token.XXXXXX)
    trap 'rm "$open"' EXIT
    echo an.identity >"$open"
    use_profile "role_arn = $ARN/web" "web_identity_token_file = $open"
    ((EUID != 0)) || expect_job "$(quick_job)" failed "is read without privilege"
    chmod 644 "$open"
    expect_upload_by WEB
    expect_no_secret "$SECRET" an.identity
}

# Only the proxy knows these names.
settings_of_test_a_proxy_carries_uploads_and_sts_but_not_the_instances_service() {
    printf '%s\n' 'endpoint = https://s3.invalid' 'sts_endpoint = http://sts.invalid' "ca_file = $PWD/ca.pem" "role_arn = $ARN/far" \
        "proxy = $S3_URL" "proxy_login_file = $PWD/our-login" "metadata_endpoint = $S3_URL"
}
test_a_proxy_carries_uploads_and_sts_but_not_the_instances_service() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=s3.invalid \
        -addext subjectAltName=DNS:s3.invalid -keyout key.pem -out ca.pem 2>openssl.log
    save lifetime 3600 && save login 'me:p%41ss:w@rd' && save our-login me:mistaken
    start_fake_aws
    expect_job "$(quick_job)" failed "the proxy wants a login, or another one"
    cp login our-login
    expect_job "$(quick_job)" failed "the proxy answers with status 403"
    save server.pem "$(cat key.pem ca.pem)"
    expect_upload_by FAR
    expect_equal "$(awk '$NF == "proxy" { print $1, $2 }' requests | sort -u)" $'CONNECT s3.invalid:443\nPOST http://sts.invalid/'
    expect_no_secret 'p%41ss' mistaken

    printf '%s\n' "endpoint = $S3_URL" "sts_endpoint = $S3_URL" 'no_proxy = .example, 127.0.0.1' >>"$FLAMEGRAPH_CONF"
    wait_until eval "((\$(value_of agent.spool_jobs) == 0))"
    restart_agent TERM
    : >requests
    expect_upload_by FAR
    expect_files_lack proxy requests
}
