# shellcheck shell=bash
# shellcheck source=qa/support/ruby.sh
source "$ROOT/qa/support/ruby.sh"

interpreter_figures "Ruby 3.1" /usr/bin/ruby "$SCRIPTS/split.rb"
for version in 2.7 3.2 3.3 3.4 4.0; do
    split_figures "Ruby $version" "$("$ROOT/qa/conda-prefix" "ruby=$version")/bin/ruby" "$SCRIPTS/split.rb"
done
RUBY_YJIT_ENABLE=1 interpreter_figures "Ruby 4.0 with YJIT" \
    "$("$ROOT/qa/conda-prefix" ruby=4.0)/bin/ruby" "$SCRIPTS/split.rb"

# start_puma [RUBY_OPTION...]
start_puma() {
    URL=http://127.0.0.1:$(free_port)
    spawn /usr/bin/ruby "$@" /usr/bin/puma --environment production --threads 4:4 \
        --bind "${URL/http/tcp}" "$SCRIPTS/shop.ru" >workload.log 2>&1
    TARGET=$SPAWNED
    wait_until curl --silent --fail --output answer "$URL/"
}

throughput() {
    wrk -t1 -c4 -d"${1:-1}s" "$URL/" | awk '/^Requests\/sec/ { print $2 }'
}

# Puma's periodic work is to be among the calls that are possible.
CALLS=puma.calls start_puma -r "$SCRIPTS/trace_calls.rb"
throughput 35 >traced.throughput
curl --silent --fail --output answer "$URL/spent"
stop_workload

start_puma
spawn wrk -t1 -c4 -d600s "$URL/" >load.log
load=$SPAWNED
before=$(curl --silent "$URL/spent")
record_target puma.folded 10000
page=$(spent_percent "$before" "$(curl --silent "$URL/spent")")
kill "$load"
# Before 3.4, Ruby's own labels have no class.
sed -E 's/(;|; in |\) in |block in |rescue in |ensure in )[A-Z][A-Za-z0-9_:]*[#.]/\1/g' puma.folded >labels.folded
# The parentheses would be taken for the start of a place.
sed -Ei 's/block \([0-9]+ levels\) in ([A-Z][A-Za-z0-9_:]*[#.])?/block in /g' labels.folded puma.calls
accuracy_figures puma labels.folded 'block in (spawn_thread|run|start!)|<main>' puma.calls \
    ';page \(' "$page" ';report \(' "$(calculate "100 - $page")"
cost_figure puma
stop_workload
