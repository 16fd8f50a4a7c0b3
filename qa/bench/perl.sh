# shellcheck shell=bash
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

interpreter_figures Perl /usr/bin/perl "$WORKLOADS/perl/split.pl"
