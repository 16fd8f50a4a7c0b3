<?php
function spin($turns)
{
    for ($i = $total = 0; $i < $turns; $i++) $total = ($total + $i) % 1021;
    return $total;
}
function heavy() { return spin(30000); }
function light() { return spin(10000); }

echo "0 0\n";
while (true) {
    heavy();
    light();
}
