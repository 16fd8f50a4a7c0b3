# shellcheck shell=bash
# For tests of the S3 store: a real SeaweedFS that asks for credentials, and qa/support/fake-aws.py.
# shellcheck source=qa/support/agent.sh
source "$ROOT/qa/support/agent.sh"

KEY_ID=QAKEYID0123456789
SECRET='qa/Secret+0123456789abcdefghijklmnopqrst'

# For wrap_test: in_s3_sandbox, and under root with no address but loopback within reach.
in_offline_s3_sandbox() {
    if ((EUID == 0)) && [[ -z ${OWN_NETWORK:-} ]]; then
        "$ROOT/qa/conda-prefix" seaweedfs >/dev/null # while it can still be downloaded
        OWN_NETWORK=1 exec unshare --net "$1" --wrapped "${@:3}"
    fi
    [[ -z ${OWN_NETWORK:-} ]] || ip link set lo up
    in_s3_sandbox "$@"
}

# in_s3_sandbox COMMAND... TEST: chooses $S3_PORT, and sets the agent up for the bucket "graphs"
# there; settings_of_TEST prints more lines for [s3]. The machine's own AWS settings are out of sight.
in_s3_sandbox() {
    unset "${!AWS_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY no_proxy NO_PROXY
    S3_PORT=$(new_port)
    export S3_PORT S3_URL=http://127.0.0.1:$S3_PORT AWS_SHARED_CREDENTIALS_FILE=$PWD/credentials
    export SANDBOX_AWS=1 AWS_CONFIG_FILE=$PWD/aws-config
    save_credentials "$SECRET"
    local test=${*: -1}
    {
        printf '[store]\ntype = s3\n[s3]\nbucket = graphs\nendpoint = %s\nmax_backoff = 1s\n' "$S3_URL"
        ! declare -F "settings_of_$test" >/dev/null || "settings_of_$test"
    } >s3.conf
    eval "conf_of_$test() { cat s3.conf; }"
    in_sandbox "$@"
}

# A free port that this test has not chosen before, and perhaps not opened yet.
new_port() {
    local port
    while port=$(free_port) && grep -qsx "$port" chosen-ports; do :; done
    echo "$port" | tee -a chosen-ports
}

# save_credentials SECRET
save_credentials() {
    (umask 077 && printf '[default]\naws_access_key_id = %s\naws_secret_access_key = %s\n' "$KEY_ID" "$1" >new-credentials)
    mv new-credentials credentials
}

# s3_curl ARGUMENT...: signed by curl, which owes nothing to the agent's code.
s3_curl() {
    curl -sS --fail --aws-sigv4 aws:amz:us-east-1:s3 --user admin:admin-secret \
        -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"
}

# start_seaweed [OPTION...]: sets $SEAWEED to its pid.
start_seaweed() {
    local prefix name options=()
    prefix=$("$ROOT/qa/conda-prefix" seaweedfs)
    mkdir -p seaweed
    jq -n --arg id "$KEY_ID" --arg secret "$SECRET" '{ identities: [
        { name: "admin", actions: ["Admin"], credentials: [{ accessKey: "admin", secretKey: "admin-secret" }] },
        { name: "agent", actions: ["Read:graphs", "Write:graphs"],
          credentials: [{ accessKey: $id, secretKey: $secret }] }] }' >seaweed/identities.json
    for name in {master,volume,filer}.port{,.grpc} s3.port.grpc; do
        echo "-$name=$(new_port)"
    done >seaweed/ports
    mapfile -t options <seaweed/ports
    spawn "$prefix/bin/weed" -logtostderr server -dir=seaweed -ip=127.0.0.1 -ip.bind=127.0.0.1 \
        -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=16 -volume.max=32 \
        -volume.minFreeSpace=0 -s3 -s3.config=seaweed/identities.json -s3.port="$S3_PORT" \
        -s3.port.iceberg=0 -s3.localSocket=seaweed/s3.socket -filer.localSocket=seaweed/filer.socket \
        "${options[@]}" "$@" >>seaweed.log 2>&1
    SEAWEED=$SPAWNED
    trap stop_seaweed EXIT
    wait_until s3_curl -o /dev/null "$S3_URL/" 2>/dev/null
}

stop_seaweed() {
    kill -KILL "$SEAWEED"
    wait "$SEAWEED" 2>/dev/null || true
    trap - EXIT
    # It has no option to put these elsewhere.
    sed -n 's|^-\(.*\)\.port\.grpc=\(.*\)|/tmp/seaweedfs-\1-grpc-\2.sock|p' seaweed/ports | xargs rm -f
}

make_bucket() {
    s3_curl -X PUT "$S3_URL/graphs"
}

# start_fake_aws [ANSWER]: see fake-aws.py.
start_fake_aws() {
    answer_with "${1:-}"
    touch requests
    spawn python3 "$ROOT/qa/support/fake-aws.py" "$S3_PORT" "$SECRET"
    wait_until test -e listening
}

answer_with() {
    printf %s "$1" >new-answer
    mv new-answer answer
}

quick_job() {
    start_job "pid=$$ title=start,stacks:3,finish $*"
}

# await_upload JOB: also of one that had failed for the time being.
await_upload() {
    wait_until job_is "$1" url 'http.*'
    expect_equal "$(job_value "$1" state)/$(job_value "$1" error)/$(job_value "$1" upload)" done//
}

# expect_no_secret TEXT...: not in metrics, events, the log, the store, or our processes' arguments.
expect_no_secret() {
    local secret
    { pminfo -f -x flamegraph && ps -ww -o args --sid "$SANDBOX_PMCD_PID"; } >everything
    for secret; do
        expect_files_lack "$secret" everything "$FLAMEGRAPH_LOG" "$FLAMEGRAPH_STORE"
    done
}
