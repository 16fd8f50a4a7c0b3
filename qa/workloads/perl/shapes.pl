# Spends its time in stacks of the shapes that ARGV[0] names.
use v5.26;
use experimental "signatures";
use utf8;
no warnings 'recursion';

sub spin {
    my $total = 0;
    $total += $_ & 3 for 1 .. 20000;    # the busy line
    return $total;
}

sub größe { spin() }

sub 計算 {
    my $unused;
    größe();    # the calling line
}

sub compare { spin() }
sub sorting { my @sorted = sort { compare() } 1, 2 }
sub attempt { eval { spin() } }
sub descend ($depth) { $depth ? descend($depth - 1) : spin() }

package Tied {
    sub TIESCALAR { bless [] }
    sub FETCH { main::attempt() }
}

sub assorted {
    tie my $tied, 'Tied';
    my sub lexical { spin() }
    while (1) {
        計算();
        sorting();
        my $fetched = $tied;
        eval 'lexical()';
        descend(300);
    }
}

sub left  { spin() while 1 }
sub right { spin() while 1 }

sub threaded {
    require threads;
    threads->create(\&left);
    right();
}

$| = 1;
say '0 0';
main->can($ARGV[0])->();
