// Programs of known shape: node shapes.mjs NAME. See qa/support/runtimes.sh for what they print.
import { writeSync } from "node:fs";

let sink = 1;

function mix(value) {
  return (Math.imul(value, 1103515245) + 12345) >> 3;
}

function spin(rounds) {
  let value = sink;
  for (let i = 0; i < rounds; i++) value = mix(value); // the hot line
  sink = value;
}

function parse(unit) {
  spin(5 * unit); // the call in parse
}

function query(unit) {
  spin(3 * unit);
}

function render(unit) {
  spin(2 * unit);
}

function handle(unit) {
  parse(unit);
  query(unit);
  render(unit);
}

// So short that most of the time goes to entering and leaving functions.
function tiny(value) {
  return value + 1;
}

function relay(value) {
  return tiny(value, "more arguments", "than parameters") & 0xffff;
}

function calls() {
  for (let i = 0; i < 5000; i++) sink = relay(sink);
}

function compare(a, b) {
  return a.key - b.key;
}

function revive(key, value) {
  spin(200);
  return value;
}

function Record(key) {
  this.key = mix(key);
}

function sortRecords() {
  const records = [];
  for (let i = 0; i < 300; i++) records.push(new Record(i));
  records.sort(compare);
}

function decode() {
  JSON.parse("[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]", revive);
}

const haystack = "abc ".repeat(2000);
function search() {
  sink += /(a|b)+c\s\d/.test(haystack);
}

function library() {
  sortRecords();
  decode();
  search();
}

// New closures, which the garbage collector moves while they are on the stack.
const kept = [];
function churn() {
  const young = function young() {
    for (let i = 0; i < 5000; i++) kept[i] = { i, text: [i] };
  };
  young();
}

// Scripts that are collected, so that others take their addresses.
let generation = 0;
function reload() {
  const name = ["even", "odd"][generation++ % 2];
  const source = `function ${name}Inner() { spin(20000); }
        (function ${name}Outer() { ${name}Inner(); })(); // ${generation}`;
  new Function("spin", source)(spin);
  if (generation % 200 === 0) globalThis.gc();
}

function descend(depth) {
  if (depth) descend(depth - 1);
  else spin(500000);
}

function größe𝒳() {
  spin(50000);
}

// The function "outer" calls "inner" as often as its argument says, which does next to nothing.
function compileWebAssembly() {
  const sized = (bytes) => [bytes.length, ...bytes];
  const text = (name) => sized(Buffer.from(name));
  const inner = [0, 0x0b];
  // loop; inner(n); n -= 1; again unless n is 0
  const outer = [
    0, 3, 0x40, 0x20, 0, 0x10, 0, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x0b,
  ];
  const sections = [
    [1, [1, 0x60, 1, 0x7f, 0]],
    [3, [2, 0, 0]],
    [7, [1, ...text("outer"), 0, 1]],
    [10, [2, ...sized(inner), ...sized(outer)]],
    [0, [...text("name"), 1, ...sized([2, 0, ...text("inner"), 1, ...text("outer")])]],
  ];
  const bytes = sections.flatMap(([id, body]) => [id, ...sized(body)]);
  const module = new WebAssembly.Module(Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, ...bytes));
  return new WebAssembly.Instance(module).exports.outer;
}

let compiled;
function drive(rounds) {
  compiled ??= compileWebAssembly();
  compiled(rounds);
}

const shapes = {
  wasm: [drive, 100000],
  requests: [handle, 4000],
  calls: [calls],
  library: [library],
  churn: [churn],
  reload: [reload],
  deep: [descend, 1000],
  unicode: [größe𝒳],
};
const [work, argument] = shapes[process.argv[2]];
let operations = 0;

function turn() {
  const began = process.uptime();
  do {
    work(argument);
    operations++;
  } while (process.uptime() < began + 0.05);
  if (began > 0.25) writeSync(1, `${operations} ${process.uptime().toFixed(6)}\n`);
  setImmediate(turn);
}

setImmediate(turn);
