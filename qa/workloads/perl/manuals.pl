# Runs Debian's pod2man and pod2text in turn, on a manual page. Each line of progress is followed by
# one with the CPU time that each has taken.
use v5.26;
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC CLOCK_PROCESS_CPUTIME_ID);

BEGIN { *CORE::GLOBAL::exit = sub { die "exit\n" } }

sub run_tool {
    my $began = clock_gettime(CLOCK_PROCESS_CPUTIME_ID);
    local @ARGV = ($INC{'Time/HiRes.pm'}, 'manual.out');
    do "/usr/bin/$_[0]";
    die $@ if $@ ne "exit\n";
    return clock_gettime(CLOCK_PROCESS_CPUTIME_ID) - $began;
}

sub as_man  { return run_tool('pod2man') }
sub as_text { return run_tool('pod2text') }

$| = 1;
my ($man, $text) = (0, 0);
for (my $rounds = 1; $rounds != ($ARGV[0] // 0); $rounds++) {
    $man += as_man();
    $text += as_text();
    say "$rounds ", clock_gettime(CLOCK_MONOTONIC), "\nspent $man $text";
}
