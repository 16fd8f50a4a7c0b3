# As the debugger, it writes each "caller;callee" that Perl itself sees to the file $CALLS.
package DB;

my %seen;
open my $calls, '>', $ENV{CALLS} or die "$ENV{CALLS}: $!";
$^P &= ~0x300;    # the usual names for evals and anonymous subs
$DB::trace = 1;

sub DB {
    my @names;
    for (my $depth = 1; @names < 3; $depth++) {
        my ($name, $text, $required) = (caller $depth)[3, 6, 7];
        $name = $required ? '<require>' : defined $text ? '<eval>' : next if $name eq '(eval)';
        unshift @names, $name // '<main>';
        last unless $name;
    }
    $seen{"@names"} ||= print $calls join(';', @names), "\n";
}

1;
