// The areas of the timeline: the host's CPU use, or any one metric.
import { brief } from "./words.js";

/** @typedef {(number | null)[]} Values In equal steps, with null where none was logged. */
/** @typedef {{ user: Values, system: Values }} CpuUse Percentages of the host. */
/** @typedef {{ units: string, instances: number, values: Values }} Series */

/**
 * @typedef {object} Areas
 * @property {SVGPathElement[]} paths In a box that is 1 wide for each step, and 100 high.
 * @property {number} steps
 * @property {string} top
 * @property {string} bottom
 * @property {(step: number) => string} describe
 */

// One busy CPU is little of a large host.
const CPU_SCALES = [5, 10, 25, 50];
// A level that varies by less than this share of itself would look flat above 0.
const LEAST_VARIATION = 0.2;

/**
 * An outline that falls to the ground where there is no value.
 * @param {string} look
 * @param {Values} values
 */
function area(look, values, bottom = 0, top = 100) {
  const height = (/** @type {number} */ value) => (100 * (value - bottom)) / (top - bottom);
  const steps = values.map((value, i) => `V${(100 - height(value ?? bottom)).toFixed(1)}H${i + 1}`);
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("class", look);
  path.setAttribute("d", `M0 100${steps.join("")}V100Z`);
  return path;
}

/** @param {Values} values */
const gapsIn = (values) =>
  area(
    "unknown",
    values.map((value) => (value === null ? 100 : 0)),
  );

/**
 * @param {CpuUse} use
 * @returns {Areas}
 */
export function cpuAreas({ user, system }) {
  const both = user.map((part, i) => (part ?? 0) + (system[i] ?? 0));
  const top = CPU_SCALES.find((percent) => percent >= Math.max(...both)) ?? 100;
  return {
    paths: [gapsIn(user), area("user", both, 0, top), area("system", system, 0, top)],
    steps: user.length,
    top: `${top}%`,
    bottom: "0",
    describe: (step) =>
      typeof user[step] === "number"
        ? `${user[step].toFixed(0)}% user, ${(system[step] ?? 0).toFixed(0)}% system`
        : "",
  };
}

/**
 * @param {Series} series
 * @returns {Areas}
 */
export function metricAreas({ values, units }) {
  const known = values.flatMap((value) => value ?? []);
  const [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
  const isFlat = most > least && most - least < LEAST_VARIATION * Math.abs(most);
  const bottom = isFlat || least < 0 ? least - (most - least) / 10 : 0;
  const top = most > bottom ? most : bottom + 1;
  return {
    paths: [gapsIn(values), area("user", values, bottom, top)],
    steps: values.length,
    top: brief(top),
    bottom: brief(bottom),
    describe: (step) =>
      `${values[step]?.toLocaleString("en", { maximumSignificantDigits: 6 }) ?? "no"} ${units || "value"}`,
  };
}
