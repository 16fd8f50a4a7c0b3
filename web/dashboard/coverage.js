// Which of an archive's jobs a range of time can be drawn from.
import { counted, jobTitle, moment, quoted } from "./words.js";

/** @typedef {import("./api.js").Job} Job */
/** @typedef {import("./words.js").Range} Range */
/** @typedef {{ label: string, job: string, keys: string, jobs: Job[] }} Pick */

/**
 * @param {Job} job One that has begun.
 * @returns {Range}
 */
export function rangeOf(job) {
  const from = Date.parse(job.start ?? "");
  return { from, to: Math.max(Date.parse(job.last ?? ""), from + 1) };
}

/**
 * The times of which the archive has the job's samples; or all of a job that had none.
 * @param {Job} job
 */
export function piecesOf(job) {
  return job.logged?.length ? job.logged : [rangeOf(job)];
}

/**
 * The least range that holds them all.
 * @param {(Range | undefined)[]} ranges
 * @returns {Range}
 */
export function hull(...ranges) {
  const given = ranges.flatMap((range) => range ?? []);
  return {
    from: given.reduce((least, { from }) => Math.min(least, from), Infinity),
    to: given.reduce((most, { to }) => Math.max(most, to), 0),
  };
}

/**
 * Widened to whole seconds.
 * @param {Range} range
 */
export function wholeSeconds({ from, to }) {
  return { from: Math.floor(from / 1000) * 1000, to: Math.ceil(to / 1000) * 1000 };
}

/**
 * @param {Range} one
 * @param {Range} other
 */
export function overlap(one, other) {
  return Math.max(0, Math.min(one.to, other.to) - Math.max(one.from, other.from));
}

/**
 * For how long of a range the archive has the job: all of its time, less pmlogger's outages.
 * @param {Job} job
 * @param {Range} range
 */
function loggedIn(job, range) {
  const pieces = piecesOf(job);
  const outages = pieces.slice(1).map(({ from }, i) => ({ from: pieces[i].to, to: from }));
  return outages.reduce((left, it) => left - overlap(it, range), overlap(rangeOf(job), range));
}

/**
 * Jobs that ran at the same time, or measured different things, have no sum.
 * @param {Job[]} jobs In order of their starts.
 */
function canAdd(jobs) {
  return jobs.every(
    (job, i) => !i || (job.kind === jobs[0].kind && rangeOf(job).from >= rangeOf(jobs[i - 1]).to),
  );
}

/**
 * All that can be drawn of a range, what covers most of it first: the sum of its jobs, the sum of
 * those of one name, as a restart leaves them, and each job.
 * @param {Job[]} all In order of their starts.
 * @param {Range} range
 * @returns {Pick[]}
 */
export function picksFor(all, range) {
  const jobs = all.filter((job) => loggedIn(job, range) > 0);
  const names = new Set(jobs.map(({ name }) => name).filter(Boolean));
  const sums = [...names].map((name) => {
    const named = jobs.filter((job) => job.name === name);
    const label = `${name} \u00b7 ${counted(named.length, "job")}`;
    return { label, job: "", keys: `name=${quoted(name)}`, jobs: named };
  });
  sums.unshift({ label: `All ${counted(jobs.length, "job")}`, job: "", keys: "", jobs });
  const singles = jobs.map((job) => {
    const label = [jobTitle(job), job.kind, moment(rangeOf(job).from)].join(" \u00b7 ");
    return { label, job: job.id, keys: "", jobs: [job] };
  });
  const covered = (/** @type {Pick} */ pick) =>
    pick.jobs.reduce((sum, job) => sum + loggedIn(job, range), 0);
  const picks = [...sums.filter((sum) => sum.jobs.length > 1 && canAdd(sum.jobs)), ...singles];
  return picks.sort((a, b) => covered(b) - covered(a));
}
