// The page of an archive: a timeline, a heat map, and the graph of the range chosen on either.
//
// In the URL, from and to are the graph's range; heat is the wider one that the heat map shows, if
// a part was chosen there; and span is what the timeline shows, if not the whole archive.
// metric is what it draws, and why asks for that to be explained in place of a range's graph.
import { element } from "../dom.js";
import { failureOf, get } from "./api.js";
import { hull, overlap, picksFor, piecesOf, rangeOf, wholeSeconds } from "./coverage.js";
import { HEAT_MAX_MS, HeatMap } from "./heat.js";
import { JobList } from "./joblist.js";
import { place } from "./place.js";
import { Stage } from "./stage.js";
import { Latest } from "./tasks.js";
import { Timeline } from "./timeline.js";
import { HOST_CPU, MetricChooser, WhyPanel } from "./why.js";
import { control, failureNotice, field, notice, option } from "./widgets.js";
import { clock, duration, isKept, jobTitle, sentence, stretch } from "./words.js";

/** @typedef {import("./api.js").Job} Job */
/** @typedef {import("./api.js").Query} Query */
/** @typedef {import("./words.js").Range} Range */

// Of a long job, a click shows this much.
const GLANCE_MS = 300_000;
// A job whose last record is no older than this, at the archive's end, is taken to be running.
const LOGGING_DELAY_MS = 600_000;

/**
 * @param {string[]} words
 * @returns {Range | undefined}
 */
function parseRange(...words) {
  const [from, to] = words.flatMap((word) => word.split("-")).map(Number);
  return from > 0 && to > from && to < 1e13 ? { from, to } : undefined;
}

/** @param {Range | undefined} range */
const asWord = (range) => (range ? `${range.from}-${range.to}` : "");

/** @param {Range} range */
const asQuery = ({ from, to }) => ({ from: String(from), to: String(to) });

/**
 * A short job whole; of a long one, what is around a time, or its end.
 * @param {Job} job
 */
function glanceAt(job, time = Infinity) {
  const logged = hull(...piecesOf(job));
  const whole = rangeOf(job);
  const { from, to } = whole.to - whole.from > GLANCE_MS ? logged : whole;
  const start = Math.max(from, Math.min(time - GLANCE_MS / 2, to - GLANCE_MS));
  return wholeSeconds({
    from: start,
    to: Math.min(to, Math.floor(start / 1000) * 1000 + GLANCE_MS),
  });
}

export class ArchivePage {
  /** @type {Job[] | undefined} Those that began and sampled for themselves, in that order. */
  #jobs;
  /** @type {import("./coverage.js").Pick[]} */
  #picks = [];
  /** @type {Range | undefined} The time that they are known for. */
  #listed;
  /** @type {Range | undefined} What the timeline shows. */
  #shown;
  #archiveEnd = 0;
  // Whether the timeline is to reach the archive's end when it is next read.
  #extends = false;
  #life = new AbortController();
  #timelineTask = new Latest();
  #jobsTask = new Latest();
  #heatTask = new Latest();
  #metric = new MetricChooser();
  #timeline = new Timeline(this.#metric.element, (range, isClick, job) =>
    this.#chooseOnTimeline(range, isClick, job),
  );
  #heat = new HeatMap((range) => this.#chooseOnHeatMap(range));
  #title = element("b", { class: "clipped" });
  #pick = element("select", { class: "control", "aria-label": "Jobs to draw" });
  #only = field("Only these processes", "comm=, pid= or cgroup=");
  #stage;
  #why;
  #list;

  /**
   * @param {string} source
   * @param {import("./api.js").About} about
   */
  constructor(source, about) {
    this.source = source;
    const again = control("Read again", "For an archive that is still being written", () => {
      const { from, to } = this.#shown ?? { from: 0, to: 0 };
      this.#extends = this.#archiveEnd - to <= Math.max(to - from, GLANCE_MS);
      this.#endTasks();
      this.#listed = this.#shown = undefined;
      this.show();
    });
    // A kept job's samples are in the archive as those of the job that it was taken from.
    const linkTo = (/** @type {Job} */ job) =>
      place.link({
        source,
        job: isKept(job) ? "" : job.id,
        ...asQuery(isKept(job) ? wholeSeconds(rangeOf(job)) : glanceAt(job)),
        span: this.#spanFor(job),
        metric: place.get("metric"),
      });
    this.#list = new JobList(linkTo, again);
    this.#stage = new Stage(about.formats, this.#life.signal);
    this.#why = new WhyPanel(this.#stage, this.#timeline);
    this.#stage.own.append(this.#title, this.#pick, this.#only);
    this.#timeline.onZoom = (range) => place.go({ span: asWord(range) });
    this.#pick.addEventListener("change", () => {
      const { job, keys } = this.#picks[this.#pick.selectedIndex];
      place.go({ job, keys });
    });
    this.#only.addEventListener("change", () => place.go({ only: this.#only.value.trim() }));
    const parts = [
      this.#timeline.element,
      this.#heat.element,
      this.#why.element,
      this.#stage.element,
    ];
    this.elements = [this.#list.element, element("main", { class: "main" }, ...parts)];
    this.#stage.pane.showNotice(notice("loading", "Reading the archive"));
  }

  show() {
    const range = parseRange(place.get("from"), place.get("to"));
    const wider = parseRange(place.get("heat"));
    this.#loadTimeline();
    if (this.#shown) this.#loadJobs(hull(this.#shown, wider, range));
    this.#metric.show(this.#shown && { source: this.source, ...asQuery(this.#shown) });
    this.#heat.element.hidden = place.get("why") !== "";
    if (place.get("why")) return this.#explain();
    this.#why.end();
    this.#pick.hidden = false;
    this.#timeline.select(wider ?? range);
    this.#heat.select(wider && range);
    this.#picks = range && this.#jobs ? picksFor(this.#jobs, wider ?? range) : [];
    this.#stage.own.hidden = !this.#picks.length;
    if (!range || !this.#picks.length) return this.#showNothing(range);

    const choice = this.#settleChoice();
    this.#title.textContent = `${stretch(range)} (${duration(range.to - range.from)})`;
    this.#stage.choose({ ...choice, ...asQuery(range) });
    this.#stage.load();
    this.#loadHeat(choice, wholeSeconds(wider ?? range));
  }

  close() {
    this.#life.abort();
    this.#endTasks();
  }

  #endTasks() {
    this.#timelineTask.end();
    this.#jobsTask.end();
    this.#heatTask.end();
    this.#why.end();
    this.#stage.cancel();
  }

  #explain() {
    this.#timeline.select(undefined);
    this.#stage.cancel();
    if (!this.#shown || !this.#jobs) return;
    const [metric, only] = [place.get("metric") || HOST_CPU, place.get("only")];
    const query = { source: this.source, ...asQuery(this.#shown), keys: only };
    const [{ job = "", keys = "" } = {}] = picksFor(this.#jobs, this.#shown);
    const choice = { ...query, job, keys: `${keys} ${only}`.trim() };
    this.#stage.choose(choice, { route: "why", query: { ...query, metric } });
    this.#stage.own.hidden = false;
    this.#pick.hidden = true;
    this.#only.value = only;
    this.#title.textContent = "High periods against low ones";
    this.#list.mark("");
    this.#why.ask({ ...query, metric });
  }

  /**
   * The timeline stays as it is, if the job is on it.
   * @param {Job} job
   */
  #spanFor(job) {
    const [span, glance] = [parseRange(place.get("span")), glanceAt(job)];
    return asWord(span && hull(span, glance));
  }

  /** The URL's choice of jobs if the range has it, else the best one. */
  #settleChoice() {
    const [job, keys, only] = ["job", "keys", "only"].map((key) => place.get(key));
    const wanted = this.#picks.findIndex((pick) => pick.job === job && pick.keys === keys);
    const pick = this.#picks[Math.max(0, wanted)];
    this.#pick.replaceChildren(...this.#picks.map(({ label }, i) => option(String(i), label)));
    this.#pick.selectedIndex = Math.max(0, wanted);
    this.#only.value = only;
    this.#list.mark(pick.job);
    return { source: this.source, job: pick.job, keys: `${pick.keys} ${only}`.trim() };
  }

  /** @param {Range | undefined} range */
  #showNothing(range) {
    this.#heatTask.end();
    this.#heat.clear("");
    this.#stage.cancel();
    this.#stage.choose({});
    this.#list.mark("");
    if (!this.#jobs) return;
    const pending = range && this.#jobs.find((job) => this.#isYetToLog(job, range));
    if (pending) {
      const words = `${jobTitle(pending)} is logged up to ${clock(rangeOf(pending).to)}. A long job's samples reach the archive about once a minute: press \u201cRead again\u201d then.`;
      return this.#stage.pane.showNotice(notice("", "Not in the archive yet", words));
    }
    const unlogged = range && this.#jobs.find((job) => overlap(rangeOf(job), range) > 0);
    if (unlogged) {
      const words = `${jobTitle(unlogged)} ran then, but pmlogger recorded none of its samples.`;
      return this.#stage.pane.showNotice(notice("", "Not in the archive", words));
    }
    const [heading, remedy] = !this.#jobs.length
      ? ["No job ran in this time", "Zoom out, or start one while pmlogger runs."]
      : [
          range ? "Nothing was profiled then" : "Choose a range",
          "Drag over the timeline where it has a bar, or pick a job from the list.",
        ];
    this.#stage.pane.showNotice(notice("", heading, remedy));
  }

  /**
   * @param {Job} job
   * @param {Range} range
   */
  #isYetToLog(job, range) {
    const { to } = rangeOf(job);
    return (
      job.state === "unfinished" && to <= range.from && this.#archiveEnd - to < LOGGING_DELAY_MS
    );
  }

  /** @param {Range} range */
  async #loadJobs(range) {
    if (this.#listed && this.#listed.from <= range.from && range.to <= this.#listed.to) return;
    const signal = this.#jobsTask.begin(range);
    if (!signal) return;
    // Without a span, all is shown; and records can be older than the archive that holds them.
    const query = { source: this.source, ...(place.get("span") ? asQuery(range) : {}) };
    /** @type {{ jobs: Job[], logged: Record<string, Range[]> }} */
    let listing;
    try {
      listing = await get("jobs", query, signal);
    } catch (thrown) {
      return signal.aborted || this.#showUnreadable(thrown);
    }
    this.#listed = range;
    const begun = listing.jobs
      .filter(({ start }) => start)
      .map((job) => ({ ...job, logged: listing.logged[job.id] }))
      .sort((a, b) => rangeOf(a).from - rangeOf(b).from);
    this.#jobs = begun.filter((job) => !isKept(job));
    this.#list.fill(begun, "No jobs in this time.");
    this.#timeline.showJobs(this.#jobs);
    const newest = [...this.#jobs].sort((a, b) => rangeOf(b).to - rangeOf(a).to);
    const last = newest.find(({ logged }) => logged?.length) ?? newest[0];
    const first = this.#jobs.find(({ id }) => id === place.get("job")) ?? last;
    if (first && !place.get("from")) place.note({ job: first.id, ...asQuery(glanceAt(first)) });
    const all = wholeSeconds(hull(range, ...this.#jobs.flatMap(piecesOf)));
    if (!place.get("span") && all.from < range.from) place.note({ span: asWord(all) });
    this.show();
  }

  async #loadTimeline() {
    const span = parseRange(place.get("span"));
    const metric = place.get("metric");
    const signal = this.#timelineTask.begin([asWord(span), metric]);
    if (!signal) return;
    this.#timeline.say("Reading\u2026");
    /** @type {import("./timeline.js").TimelineData} */
    let data;
    try {
      const times = span && { ...asQuery(span), ...(this.#extends && { to: "" }) };
      data = await get("timeline", { source: this.source, metric, ...times }, signal);
    } catch (thrown) {
      return signal.aborted || this.#showUnreadable(thrown);
    }
    this.#shown = { from: data.from, to: data.to };
    this.#archiveEnd = data.archive.to;
    if (span ? this.#extends : data.from > data.archive.from) {
      place.note({ span: asWord(data) });
      this.#timelineTask.begin([asWord(data), metric]);
    }
    this.#extends = false;
    this.#timeline.show(data);
    this.show();
  }

  /** @param {unknown} thrown */
  #showUnreadable(thrown) {
    this.#list.say("");
    this.#timeline.say("");
    const remedy = "Then press \u201cRead again\u201d.";
    this.#stage.pane.showNotice(failureNotice("Cannot read the archive", thrown, remedy));
  }

  /**
   * @param {Query} choice
   * @param {Range} range
   */
  async #loadHeat(choice, range) {
    const query = { ...choice, ...asQuery(range) };
    const signal = this.#heatTask.begin(query);
    if (!signal) return;
    if (range.to - range.from > HEAT_MAX_MS) {
      return this.#heat.clear(`Choose up to ${duration(HEAT_MAX_MS)} to see its heat map.`);
    }
    this.#heat.clear("Reading\u2026");
    try {
      this.#heat.show(await get("heat", query, signal));
    } catch (thrown) {
      if (!signal.aborted) this.#heat.clear(sentence(failureOf(thrown).message));
    }
  }

  /**
   * A drag draws what covers most of its range, unless that leaves out the jobs drawn so far.
   * @param {Range} range
   * @param {boolean} isClick
   * @param {Job} [clicked]
   */
  #chooseOnTimeline(range, isClick, clicked) {
    const [best] = picksFor(this.#jobs ?? [], range);
    const job = clicked ?? best?.jobs[0];
    if (isClick && job) {
      const times = asQuery(glanceAt(job, range.from));
      return place.go({ job: job.id, keys: "", heat: "", why: "", ...times });
    }
    const drawn = this.#picks[this.#pick.selectedIndex];
    /** @type {Query} */
    const kept = drawn?.jobs.some((it) => best?.jobs.includes(it)) ? { job: "", keys: "" } : {};
    place.go({ ...kept, heat: "", why: "", ...asQuery(range) });
  }

  /** @param {Range | undefined} range */
  #chooseOnHeatMap(range) {
    const whole = parseRange(place.get("heat")) ?? parseRange(place.get("from"), place.get("to"));
    if (whole) place.go({ heat: range ? asWord(whole) : "", ...asQuery(range ?? whole) });
  }
}
