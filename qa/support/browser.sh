# shellcheck shell=bash
# For tests in Chromium. The scenarios are in qa/browser.

# Only failures are shown, and a file that ran no scenario is one.
run_scenarios() {
    if ! node --test-reporter=tap "$ROOT/qa/browser/$1.js" >report 2>&1 || ! grep -q '^# pass [1-9]' report; then
        grep -A 14 '^not ok' report >&2 || cat report >&2
        exit 1
    fi
}
