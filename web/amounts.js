// Weights and shares in words.

/** @typedef {import("./graph.js").Graph} Graph */

/** @type {[RegExp, number][]} Names of counts that are times, and their nanoseconds. */
const TIMES = [
  [/^(ns|nsecs?|nanoseconds)$/, 1],
  [/^([u\u00b5]s|usecs?|microseconds)$/, 1e3],
  [/^(ms|msecs?|milliseconds)$/, 1e6],
];
const LEAST_ROUNDED_BYTES = 10_000;

/**
 * As the picture spells it. Intl.NumberFormat would add its start-up to the time to open.
 * @param {number} number
 */
function withCommas(number) {
  const digits = number < 1 ? number.toPrecision(3) : number.toFixed(number < 1000 ? 2 : 0);
  const [whole, fraction] = String(Number(digits)).split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

/**
 * Three digits, in the largest unit that fits.
 * @param {number} number
 * @param {number} step From one unit to the next.
 * @param {string[]} units
 */
function inUnits(number, step, units) {
  let unit = 0;
  for (; number >= 999.5 && unit + 1 < units.length; unit++) number /= step;
  const isWhole = !unit || number >= 99.95;
  const digits = isWhole ? withCommas(Math.round(number)) : number.toFixed(number >= 9.995 ? 1 : 2);
  return `${digits} ${units[unit]}`;
}

/**
 * A time or a size with its unit; any other count alone.
 * @param {Graph} graph
 * @param {number} weight
 */
export function count({ countName, countPerWeight }, weight) {
  const number = weight * countPerWeight;
  const nanoseconds = TIMES.find(([names]) => names.test(countName))?.[1];
  if (nanoseconds && number)
    return inUnits(number * nanoseconds, 1000, ["ns", "\u00b5s", "ms", "s"]);
  if (countName === "bytes" && number >= LEAST_ROUNDED_BYTES) {
    return inUnits(number, 1024, ["bytes", "KiB", "MiB", "GiB", "TiB"]);
  }
  return withCommas(number);
}

/**
 * What a column of count()s holds.
 * @param {Graph} graph
 */
export function measure({ countName }) {
  return TIMES.some(([names]) => names.test(countName)) ? "time" : countName;
}

/**
 * "71.9 s" or "1,234 samples".
 * @param {Graph} graph
 * @param {number} weight
 */
export function amount(graph, weight) {
  const text = count(graph, weight);
  if (text.includes(" ")) return text;
  if (text === "1" && graph.countName === "samples") return "1 sample";
  return `${text} ${measure(graph) === "time" ? "s" : graph.countName}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return share && Math.abs(share) < 0.005 ? "<0.01%" : `${share.toFixed(2)}%`;
}

/**
 * How many samples the weight rests on, if they are fewer than `least`; else 0.
 * @param {Graph} graph
 * @param {number} weight
 * @param {number} least
 */
export function fewSamples({ sampleWeight }, weight, least) {
  const samples = sampleWeight && weight ? Math.max(1, Math.round(weight / sampleWeight)) : 0;
  return samples < least ? samples : 0;
}
