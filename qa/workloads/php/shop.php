<?php
// Requests whose time splits 40:30:20:10 between four paths. They all end in the same function, so
// only the whole stack tells them apart.

function spin($turns)
{
    $total = 0;
    for ($i = 0; $i < $turns; $i++) {
        $total = ($total + $i) % 1021;
    }
    return $total;
}

function query($turns) { return spin($turns); }
function browse($turns) { return query($turns); }
function search($turns) { return array_map(function ($each) { return spin($each); }, [$turns]); }
function rows($turns) { yield spin($turns); }
function export($turns) { foreach (rows($turns) as $row) { return $row; } }

class Cart
{
    public function pay($turns) { return spin($turns); }
}
function checkout($turns) { return (new Cart())->pay($turns); }

// Serves 100 requests.
function serve($turns)
{
    $handlers = [];
    foreach (['browse' => 40, 'search' => 30, 'export' => 20, 'checkout' => 10] as $name => $count) {
        $handlers = array_pad($handlers, count($handlers) + $count, $name);
    }
    shuffle($handlers);
    foreach ($handlers as $handler) {
        $handler($turns);
    }
}
