sub spin { my $total = 0; $total = ($total + $_) % 1021 for 1 .. shift; $total }
sub heavy { spin(30000) }
sub light { spin(10000) }

$| = 1;
print "0 0\n";
while (1) { heavy(); light() }
