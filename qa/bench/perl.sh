# shellcheck shell=bash
# shellcheck source=qa/support/perl.sh
source "$ROOT/qa/support/perl.sh"

interpreter_figures "Perl 5.36" "$PERL" "$SCRIPTS/split.pl"
for version in 5.26 5.32 5.44; do
    split_figures "Perl $version" "$("$ROOT/qa/conda-prefix" "perl=$version")/bin/perl" "$SCRIPTS/split.pl"
done

spent() {
    awk '/^spent / { latest = $2 " " $3 } END { print latest }' workload.log
}

CALLS=manuals.calls PERL5DB="BEGIN { require '$SCRIPTS/trace_calls.pl' }" \
    "$PERL" -d "$SCRIPTS/manuals.pl" 3 >traced.log
start_workload "$PERL" "$SCRIPTS/manuals.pl"
before=$(spent)
record_target manuals.folded 10000
man=$(spent_percent "$before" "$(spent)")
accuracy_figures "pod2man and pod2text" manuals.folded '<main>' manuals.calls \
    ';main::as_man ' "$man" ';main::as_text ' "$(calculate "100 - $man")"
cost_figure "pod2man and pod2text"
stop_workload
