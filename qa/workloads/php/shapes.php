<?php
// Spends its time in stacks of the shapes that $argv[1] names.
namespace App;

function spin()
{
    for ($i = $total = 0; $i < 40000; $i++) $total = ($total + $i) % 1021; // the busy line
    return $total;
}

function größe() { return spin(); }

function 計算()
{
    $unused = 1;
    return größe(); // the calling line
}

function descend($depth) { return $depth ? descend($depth - 1) : spin(); }
function compare() { return spin(); }
function sorting() { $list = [1, 2]; usort($list, 'App\compare'); }
function inner() { yield spin(); }
function middle() { yield from inner(); }
function outer() { yield from middle(); }
function matching($text) { return preg_match('/(\w+) (\w+) \d/', $text); }
function switched() { \Fiber::suspend(spin()); }

class Model
{
    public function __get($name) { return spin(); }
    public function __call($name, $arguments) { return spin(); }
    public function __destruct() { spin(); }
}

function assorted()
{
    $text = str_repeat('one two ', 8000) . '.1';
    while (true) {
        計算();
        sorting();
        descend(300);
        foreach (outer() as $unused) continue;
        $model = new Model();
        $unused = $model->price + $model->save();
        $model = null;
        eval('App\spin();');
        matching($text);
        if (PHP_VERSION_ID >= 80100) {
            $fiber = new \Fiber('App\switched');
            $fiber->start();
            $fiber->resume();
        }
    }
}

function waiting() { while (true) usleep(100000); }

echo "0 0\n";
("App\\$argv[1]")();
