<?php
// Serves shop.php's requests, of about $argv[1] microseconds each.
require __DIR__ . '/shop.php';

function cpu_seconds()
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'] +
        ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

$began = cpu_seconds();
spin(2000000);
$turns = (int) ($argv[1] * 2 / (cpu_seconds() - $began));
for ($served = 100, $reported = 0; ; $served += 100) {
    serve($turns);
    $now = hrtime(true) / 1e9;
    if ($now - $reported >= 0.05) {
        printf("%d %.6f\n", $served, $reported = $now);
    }
}
