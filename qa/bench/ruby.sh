# shellcheck shell=bash
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

interpreter_figures Ruby /usr/bin/ruby "$WORKLOADS/ruby/split.rb"
