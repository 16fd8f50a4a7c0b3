// As blocks.c, in JavaScript. The temporaries are large arrays. `arrays` leaks large arrays too,
// `buffers` blocks of malloc(), and `small` objects that the collector moves.
import { openSync, readSync } from "node:fs";

const LEAK = 256 << 10;
/** @type {unknown[]} */
const kept = [];

function temporary() {
  return new Array((19 * LEAK) / 8 / 4).fill(0.5).length;
}

/** @param {string} shape */
function leak(shape) {
  if (shape === "buffers") kept.push(Buffer.allocUnsafeSlow(LEAK).fill(1));
  if (shape === "arrays") kept.push(new Array(LEAK / 8).fill(1));
  for (let i = 0; shape === "small" && i < 512; i++) kept.push(new Array(60).fill(i));
}

function cpuNs() {
  const usage = process.cpuUsage();
  return (usage.user + usage.system) * 1000;
}

const [shape, milliseconds] = process.argv.slice(2);
for (let i = 0; i < 100; i++) temporary();
if (process.env.GATE) readSync(openSync(process.env.GATE, "r"), Buffer.alloc(1));
const began = cpuNs();
let rounds = 0;
for (; cpuNs() - began < Number(milliseconds) * 1e6; rounds++) {
  for (let i = 0; i < 4; i++) temporary();
  leak(shape);
}
const leaked = shape === "steady" ? 0 : rounds * LEAK;
console.log(`bytes ${rounds * 19 * LEAK + leaked}\nleaked ${leaked}\nrounds ${rounds}`);
console.log(`cpu_ns ${cpuNs() - began}`);
if (process.env.STAY) setInterval(() => kept.length, 1000);
