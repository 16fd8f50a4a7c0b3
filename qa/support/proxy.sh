# shellcheck shell=bash
# For tests under a sandbox that has pmproxy.

# web PATH [CURL_OPTION...]
web() { curl -sS --noproxy '*' "$PMPROXY_URL/pmapi/$1" "${@:2}"; }

# For conf_of_TEST: makes ./token, which pcp can read, and grants it.
grant_token() {
    install -m 640 -g pcp <(head -c 24 /dev/urandom | base64) token
    printf '[access]\nprofile = token:%s\n' "$PWD/token"
}

# Over TCP they have no uid, and over pmcd's socket that of pmproxy.
expect_web_callers_are_refused() {
    local host
    for host in localhost local:; do
        expect_contains "$(web "store?hostspec=$host&name=flamegraph.control.start" -d "pid=$$")" "No permission"
        expect_contains "$(web "store?hostspec=$host&name=flamegraph.control.pid&value=$$")" "No permission"
        expect_contains "$(web "store?hostspec=$host&name=flamegraph.control.select" -d job=latest)" "No permission"
        expect_output_lacks '"value":"' web "fetch?hostspec=$host&names=flamegraph.job.state,flamegraph.graph.svg"
    done
}

# Into ./stage.
stage_install() {
    env -u PCP_CONF make -C "$ROOT" --old-file=all BUILD="$BUILT" install DESTDIR="$PWD/stage" >/dev/null
}
