# shellcheck shell=bash
# A reply, drawn by Grafana's own panel in Chromium. `make check-grafana-panel` runs it.
# shellcheck source=qa/support/grafana.sh
source "$ROOT/qa/support/grafana.sh"

test_grafanas_panel_draws_a_reply() {
    # Grafana's packages bring copies of React, which works only as one.
    esbuild --bundle "--alias:react=$ROOT/qa/grafana/node_modules/react" --log-level=error --define:process.env.NODE_ENV='"production"' --define:global=window \
        --loader:.{css,svg,png}=empty "$ROOT/qa/grafana/panel.js" >panel.js
    echo '<!doctype html><meta charset="utf-8">' >panel.html
    run_grafana_scenarios panel 1
}
