# Serves requests of about ARGV[0] microseconds, whose time splits 40:30:20:10 between four paths.
# They all end in the same sub, so only the whole stack tells them apart.
use v5.26;
use experimental "signatures";
use List::Util qw(first shuffle);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC CLOCK_PROCESS_CPUTIME_ID);

my $STEADY = CLOCK_MONOTONIC;

sub spin ($turns) {
    my $total = 0;
    $total += $_ & 3 for 1 .. $turns;
    return $total;
}

sub query  ($turns) { return spin($turns) }
sub browse ($turns) { return query($turns) }
sub search ($turns) { return first { spin($_) } $turns }
sub rows   ($turns) { return spin($turns) }
sub export ($turns) { return eval { rows($turns) } }

package Cart {
    sub pay ($class, $turns) { return main::spin($turns) }
}
sub checkout ($turns) { return Cart->pay($turns) }

sub serve ($turns) {
    my @handlers = shuffle((\&browse) x 40, (\&search) x 30, (\&export) x 20, (\&checkout) x 10);
    my ($served, $reported) = (0, clock_gettime($STEADY));
    while (1) {
        $_->($turns) for @handlers;
        $served += @handlers;
        my $now = clock_gettime($STEADY);
        next if $now - $reported < 0.05;
        say "$served $now";
        $reported = $now;
    }
}

$| = 1;
my $began = clock_gettime(CLOCK_PROCESS_CPUTIME_ID);
spin(300_000);
serve(int($ARGV[0] * 0.3 / (clock_gettime(CLOCK_PROCESS_CPUTIME_ID) - $began)));
