# shellcheck shell=bash
# Grafana's API, with an independent Connect client.
# shellcheck source=qa/support/grafana.sh
source "$ROOT/qa/support/grafana.sh"

test_a_connect_client_reads_it_in_both_encodings() {
    run_grafana_scenarios '^in ' 6
}
