// An archive's timeline: the host's CPU use or another metric, and below it where there are profiles.
import { element } from "../dom.js";
import { Chart, roundStep, spread } from "./axis.js";
import { brush, clamp } from "./brush.js";
import { piecesOf, rangeOf } from "./coverage.js";
import { cpuAreas, metricAreas } from "./series.js";
import { control } from "./widgets.js";
import { clock, day, duration, jobTitle, sentence, stretch, zone } from "./words.js";

/** @typedef {import("./words.js").Range} Range */
/** @typedef {import("./api.js").Job} Job */

/**
 * @typedef {object} TimelineData
 * @property {string} host
 * @property {Range} archive
 * @property {number} from
 * @property {number} to
 * @property {import("./series.js").CpuUse | null} cpu
 * @property {import("./series.js").Series} [series] In its place, if a metric was asked for.
 * @property {string[]} notes
 */

const MAX_LANES = 3;
// How far from a job's bar a click still means it.
const BAR_REACH_PIXELS = 3;
const KEY_STEPS = 100;
const ZOOM_MARGIN = 0.1;
const ZOOM_OUT = 6;
const PAN = 0.9;

/** @param {string} look */
const key = (look) => element("span", { class: "key" }, element("i", { class: look }), look);

export class Timeline {
  /** @type {TimelineData | undefined} */
  #data;
  /** @type {Range | undefined} */
  #selection;
  /** @type {Job[]} */
  #jobs = [];
  /** @type {Map<HTMLElement, Job>} */
  #bars = new Map();
  /** @type {import("./series.js").Areas | undefined} */
  #drawn;
  /** @type {Range[]} */
  #periods = [];
  #areas = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  #highs = element("div", { class: "highs" });
  #cpuKeys = ["user", "system"].map(key);
  #highKey = key("high");
  #lanes = element("div", { class: "lanes" });
  #outline = element("div", { class: "chosen", hidden: "" });
  #zoomIn = control("Zoom in", "Spread the chosen range over the timeline", () => this.#zoom());
  #zoomOut = control("Zoom out", "Show more of the archive", () => this.#move(0, ZOOM_OUT));
  #earlier = control("\u2039", "Earlier", () => this.#move(-PAN, 1));
  #later = control("\u203a", "Later", () => this.#move(PAN, 1));
  #chart;
  /** @type {(range: Range) => void} */
  onZoom = () => {};

  /**
   * @param {HTMLElement} title What chooses the metric.
   * @param {(range: Range, isClick: boolean, job?: Job) => void} choose A job if its bar was hit.
   */
  constructor(title, choose) {
    const moves = [this.#earlier, this.#zoomIn, this.#zoomOut, this.#later];
    const extras = [
      ...this.#cpuKeys,
      this.#highKey,
      key("profiled"),
      element("div", { class: "tabs" }, ...moves),
    ];
    this.#chart = new Chart("Timeline", "100%", ...extras);
    this.#chart.title.replaceWith(title);
    this.#highKey.hidden = true;
    this.element = this.#chart.element;
    this.element.classList.add("timeline");
    this.#areas.setAttribute("preserveAspectRatio", "none");
    this.#chart.plot.prepend(this.#areas, this.#highs, this.#lanes, this.#outline);
    brush({
      element: this.#chart.plot,
      cellAt: (x) => this.#cellAt(x),
      stepOf: (name) => (({ ArrowLeft: -1, ArrowRight: 1 })[name] ?? 0) * this.#keyStep,
      extent: () => this.#extent,
      selection: () => this.#selection,
      outline: (range) => this.#drawOutline(range),
      point: (cell) => this.#describe(cell),
      choose: (range, click) =>
        this.#data && choose(range, Boolean(click), click && this.#jobAt(click)),
    });
    this.#drawOutline(undefined);
  }

  /** @param {string} words */
  say(words) {
    this.#chart.say(words);
  }

  /** @param {TimelineData} data */
  show(data) {
    this.#data = data;
    const { cpu, series } = data;
    const drawn = (this.#drawn = series ? metricAreas(series) : cpu ? cpuAreas(cpu) : undefined);
    this.#areas.replaceChildren(...(drawn?.paths ?? []));
    this.#areas.setAttribute("viewBox", `0 0 ${drawn?.steps ?? 1} 100`);
    this.#chart.topLabel.textContent = drawn?.top ?? "";
    this.#chart.bottomLabel.textContent = drawn?.bottom ?? "";
    for (const it of this.#cpuKeys) it.hidden = !cpu;
    this.markHighs(this.#periods);
    this.say(data.notes.map(sentence).join(" "));
    this.#chart.setExtent(data);
    this.showJobs(this.#jobs);
    this.select(this.#selection);
  }

  /** @param {Range[]} periods Those in which the metric counted as high. */
  markHighs(periods) {
    this.#periods = periods;
    this.#highKey.hidden = !periods.length;
    const mark = (/** @type {Range} */ it) =>
      spread(element("i", { class: "high" }), it, this.#extent);
    this.#highs.replaceChildren(...periods.map(mark));
  }

  /** @param {Job[]} jobs */
  showJobs(jobs) {
    this.#jobs = jobs;
    const extent = this.#extent;
    /** @type {number[]} Where each lane is free again. */
    const ends = [];
    this.#bars.clear();
    const bars = jobs.flatMap((job) => {
      const pieces = piecesOf(job).filter(({ from, to }) => to > extent.from && from < extent.to);
      if (!pieces.length) return [];
      const free = ends.findIndex((end) => end <= pieces[0].from);
      const lane = free >= 0 ? free : Math.min(ends.length, MAX_LANES - 1);
      ends[lane] = Math.max(ends[lane] ?? 0, pieces[pieces.length - 1].to);
      return pieces.map((piece) => {
        const bar = spread(element("i", { class: "profiled" }), piece, extent);
        bar.style.setProperty("--lane", String(lane));
        this.#bars.set(bar, job);
        return bar;
      });
    });
    this.#lanes.style.setProperty("--lanes", String(ends.length));
    this.#lanes.replaceChildren(...bars);
  }

  /**
   * The job whose bar is nearest; of those that lie on top of each other, the shortest.
   * @param {MouseEvent} click
   */
  #jobAt({ clientX: x, clientY: y }) {
    const near = [...this.#bars].flatMap(([bar, job]) => {
      const { left, right, top, bottom } = bar.getBoundingClientRect();
      const distance = Math.max(0, left - x, x - right, top - y, y - bottom);
      const { from, to } = rangeOf(job);
      return distance <= BAR_REACH_PIXELS ? [{ job, distance, length: to - from }] : [];
    });
    return near.sort((a, b) => a.distance - b.distance || a.length - b.length)[0]?.job;
  }

  /** @param {Range | undefined} range */
  select(range) {
    this.#selection = range;
    this.#drawOutline(undefined);
  }

  /** @returns {Range} */
  get #extent() {
    return this.#data ?? { from: 0, to: 1 };
  }

  get #keyStep() {
    return roundStep((this.#extent.to - this.#extent.from) / KEY_STEPS);
  }

  /**
   * As long as a pixel or two, in round figures.
   * @param {number} x
   */
  #cellAt(x) {
    const { from, to } = this.#extent;
    const step = roundStep((to - from) / this.#chart.plot.clientWidth / 2);
    const start = Math.floor((from + x * (to - from)) / step) * step;
    return { from: start, to: start + step };
  }

  #zoom() {
    if (!this.#selection) return;
    const { from, to } = this.#selection;
    const more = Math.ceil(((to - from) * ZOOM_MARGIN) / 1000) * 1000;
    this.onZoom({ from: from - more, to: to + more });
  }

  /**
   * Stays within the archive.
   * @param {number} shift As a share of what is shown.
   * @param {number} growth
   */
  #move(shift, growth) {
    if (!this.#data) return;
    const { from, to, archive } = this.#data;
    const length = Math.min((to - from) * growth, archive.to - archive.from);
    const middle = (from + to) / 2 + shift * (to - from);
    const start = Math.round(clamp(middle - length / 2, archive.from, archive.to - length));
    this.onZoom({ from: start, to: start + length });
  }

  /** @param {Range | undefined} dragged */
  #drawOutline(dragged) {
    const range = dragged ?? this.#selection;
    const data = this.#data;
    this.#outline.hidden = !range || !data;
    if (range) spread(this.#outline, range, this.#extent);
    this.#zoomIn.disabled = !this.#selection || !data;
    this.#earlier.disabled = !data || data.from <= data.archive.from;
    this.#later.disabled = !data || data.to >= data.archive.to;
    this.#zoomOut.disabled = this.#earlier.disabled && this.#later.disabled;
    this.#describe(undefined);
    if (dragged) {
      const length = duration(dragged.to - dragged.from);
      this.#chart.readout.textContent = `${stretch(dragged)} (${length})`;
    }
  }

  /** @param {Range | undefined} cell */
  #describe(cell) {
    const data = this.#data;
    if (!data) return;
    const { units = "", instances = 0 } = data.series ?? {};
    const sum = instances > 1 ? `sum of ${instances} instances` : "";
    const whole = [units, sum, data.host, `${stretch(data)} ${zone(data.from)}`].filter(Boolean);
    this.#chart.readout.textContent = (cell ? this.#facts(data, cell) : whole).join(" \u00b7 ");
  }

  /**
   * @param {TimelineData} data
   * @param {Range} cell
   */
  #facts({ from, to }, cell) {
    const middle = (cell.from + cell.to) / 2;
    const step = Math.floor(((middle - from) / (to - from)) * (this.#drawn?.steps ?? 0));
    const use = this.#drawn?.describe(step) || [];
    const jobs = this.#jobs.filter((job) =>
      piecesOf(job).some((piece) => piece.from < cell.to && cell.from < piece.to),
    );
    const names = jobs.length ? jobs.map(jobTitle).join(", ") : "no profile";
    return [`${day(cell.from)} ${clock(cell.from)}`, use, names].flat();
  }
}
