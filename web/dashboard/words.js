// Times, sizes and jobs in words. Times are in the browser's zone.

/** @typedef {import("./api.js").Job} Job */
/** @typedef {{ from: number, to: number }} Range Milliseconds since 1970; `to` is outside. */

/** @param {number} number */
const pad = (number, digits = 2) => String(number).padStart(digits, "0");

/**
 * @param {number} ms
 * @param {number} step The finest difference that matters.
 */
export function clock(ms, step = 1000) {
  const time = new Date(ms);
  const seconds = step < 60_000 ? `:${pad(time.getSeconds())}` : "";
  const fraction = step < 1000 ? `.${pad(Math.floor(time.getMilliseconds() / 10))}` : "";
  return `${pad(time.getHours())}:${pad(time.getMinutes())}${seconds}${fraction}`;
}

/** @param {number} ms */
export function day(ms) {
  const time = new Date(ms);
  return `${time.getFullYear()}-${pad(time.getMonth() + 1)}-${pad(time.getDate())}`;
}

/** @param {number} ms */
export function zone(ms) {
  const parts = new Intl.DateTimeFormat("en", { timeZoneName: "short" }).formatToParts(ms);
  return parts.find(({ type }) => type === "timeZoneName")?.value ?? "";
}

/** @param {number} ms */
export function moment(ms) {
  return day(ms) === day(Date.now()) ? clock(ms) : `${day(ms)} ${clock(ms, 60_000)}`;
}

/** @param {number} ms */
export function duration(ms) {
  /** @type {[number, string][]} */
  const units = [
    [86_400_000, "d"],
    [3_600_000, "h"],
    [60_000, "min"],
  ];
  const [unitMs, unit] = units.find(([length]) => ms >= 2 * length || ms === length) ?? [1000, "s"];
  return ms < 1000 ? `${Math.round(ms)} ms` : `${Number((ms / unitMs).toFixed(1))} ${unit}`;
}

/** @param {Range} range */
export function stretch({ from, to }) {
  const step = from % 1000 || to % 1000 ? 1 : 1000;
  const end = day(from) === day(to) ? clock(to, step) : `${day(to)} ${clock(to, step)}`;
  return `${day(from)} ${clock(from, step)} to ${end}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const mebibytes = bytes / 2 ** 20;
  return mebibytes < 1000 ? `${mebibytes.toFixed(0)} MB` : `${(mebibytes / 1024).toFixed(1)} GB`;
}

/**
 * @param {number} number
 * @param {string} one
 */
export function counted(number, one, many = `${one}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

/**
 * A message of the server's as a sentence.
 * @param {string} text
 */
export function sentence(text) {
  const capital = text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
  return /[.?!]$/.test(text) ? capital : `${capital}.`;
}

/**
 * A value as a request spells it.
 * @param {string} text
 */
export function quoted(text) {
  return /[\s'"]/.test(text) ? `"${text.replace(/["\\]/g, "\\$&")}"` : text;
}

/** @param {Job} job */
export function jobTitle(job) {
  return job.name || job.target || job.request || job.id;
}

/** @param {Job} job */
export function isActive(job) {
  return job.state === "running" || job.state === "queued";
}

/**
 * Whether it runs until it is stopped.
 * @param {Job} job
 */
export function isEndless(job) {
  return /(^| )seconds=0( |$)/.test(job.request.replace(/"(\\.|[^"])*"/g, ""));
}
