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

/**
 * The server's words, with the times in them moved to the browser's zone.
 * @param {string} text
 */
export function inOwnZone(text) {
  const times = /\b(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) (?:UTC|([-+]\d\d)(\d\d))\b/g;
  return text.replace(times, (all, date, time, hours = "+00", minutes = "00") => {
    const ms = Date.parse(`${date}T${time}${hours}:${minutes}`);
    return Number.isNaN(ms) ? all : `${day(ms)} ${clock(ms)} ${zone(ms)}`;
  });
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
 * Three digits at most, as in 1.23K.
 * @param {number} number
 */
export function brief(number) {
  return number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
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
  const capital = inOwnZone(text).replace(
    /^[a-z]+(?= )/,
    (word) => word[0].toUpperCase() + word.slice(1),
  );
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
 * The value of a key in the job's request, or "".
 * @param {Job} job
 * @param {string} key
 */
function requested(job, key) {
  const words = job.request.match(/(?:"(?:\\.|[^"\\])*"|\S)+/g) ?? [];
  return words.find((word) => word.startsWith(`${key}=`))?.slice(key.length + 1) ?? "";
}

/**
 * Whether it is a copy of another job's last minutes, and so sampled nothing itself.
 * @param {Job} job
 */
export function isKept(job) {
  return requested(job, "from") !== "";
}

/**
 * Whether it runs until it is stopped.
 * @param {Job} job
 */
export function isEndless(job) {
  return requested(job, "seconds") === "0" && !isKept(job);
}

/**
 * Whether the one carries on what the other did, as the jobs of a continuous request do.
 * @param {Job} later
 * @param {Job} earlier
 */
export function isRestart(later, earlier) {
  const isAlike = later.request === earlier.request && later.owner === earlier.owner;
  return isAlike && later.name !== "" && earlier.end !== null && (later.start ?? "") >= earlier.end;
}
