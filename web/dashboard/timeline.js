// An archive's timeline: the host's CPU use, and below it where there are profiles.
import { element } from "../dom.js";
import { Chart, roundStep, spread } from "./axis.js";
import { brush, clamp } from "./brush.js";
import { piecesOf } from "./coverage.js";
import { control } from "./widgets.js";
import { clock, day, duration, jobTitle, stretch, zone } from "./words.js";

/** @typedef {import("./words.js").Range} Range */
/** @typedef {import("./api.js").Job} Job */

/**
 * @typedef {object} TimelineData
 * @property {string} host
 * @property {Range} archive
 * @property {number} from
 * @property {number} to
 * @property {{ user: (number | null)[], system: (number | null)[] } | null} cpu Percent of the host.
 * @property {string[]} notes
 */

const SVG = "http://www.w3.org/2000/svg";
// One busy CPU is little of a large host.
const SCALES = [5, 10, 25, 50];
const MAX_LANES = 3;
const KEY_STEPS = 100;
const ZOOM_MARGIN = 0.1;
const ZOOM_OUT = 6;
const PAN = 0.9;

/**
 * An outline that falls to the ground where there is no value.
 * @param {string} look
 * @param {(number | null)[]} values
 */
function area(look, values) {
  const steps = values.map((value, i) => `V${100 - (value ?? 0)}H${i + 1}`);
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("class", look);
  path.setAttribute("d", `M0 100${steps.join("")}V100Z`);
  return path;
}

/** @param {string} look */
const key = (look) => element("span", { class: "key" }, element("i", { class: look }), look);

export class Timeline {
  /** @type {TimelineData | undefined} */
  #data;
  /** @type {Range | undefined} */
  #selection;
  /** @type {Job[]} */
  #jobs = [];
  #areas = document.createElementNS(SVG, "svg");
  #lanes = element("div", { class: "lanes" });
  #outline = element("div", { class: "chosen", hidden: "" });
  #zoomIn = control("Zoom in", "Spread the chosen range over the timeline", () => this.#zoom());
  #zoomOut = control("Zoom out", "Show more of the archive", () => this.#move(0, ZOOM_OUT));
  #earlier = control("\u2039", "Earlier", () => this.#move(-PAN, 1));
  #later = control("\u203a", "Later", () => this.#move(PAN, 1));
  #chart;
  /** @type {(range: Range) => void} */
  onZoom = () => {};

  /** @param {(range: Range, isClick: boolean) => void} choose */
  constructor(choose) {
    const moves = [this.#earlier, this.#zoomIn, this.#zoomOut, this.#later];
    const extras = [
      ...["user", "system", "profiled"].map(key),
      element("div", { class: "tabs" }, ...moves),
    ];
    this.#chart = new Chart("Host CPU", "100%", ...extras);
    this.element = this.#chart.element;
    this.element.classList.add("timeline");
    this.#areas.setAttribute("preserveAspectRatio", "none");
    this.#chart.plot.prepend(this.#areas, this.#lanes, this.#outline);
    brush({
      element: this.#chart.plot,
      cellAt: (x) => this.#cellAt(x),
      stepOf: (name) => (({ ArrowLeft: -1, ArrowRight: 1 })[name] ?? 0) * this.#keyStep,
      extent: () => this.#extent,
      selection: () => this.#selection,
      outline: (range) => this.#drawOutline(range),
      point: (cell) => this.#describe(cell),
      choose: (range, isClick) => this.#data && choose(range, isClick),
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
    const { cpu } = data;
    this.#areas.replaceChildren();
    if (cpu) {
      const both = cpu.user.map((user, i) => (user ?? 0) + (cpu.system[i] ?? 0));
      const gaps = cpu.user.map((user) => (user === null ? 100 : 0));
      const top = SCALES.find((percent) => percent >= Math.max(...both)) ?? 100;
      this.#chart.topLabel.textContent = `${top}%`;
      this.#areas.setAttribute("viewBox", `0 ${100 - top} ${both.length} ${top}`);
      this.#areas.append(area("unknown", gaps), area("user", both), area("system", cpu.system));
    }
    this.say(data.notes.join(" "));
    this.#chart.setExtent(data);
    this.showJobs(this.#jobs);
    this.select(this.#selection);
  }

  /** @param {Job[]} jobs */
  showJobs(jobs) {
    this.#jobs = jobs;
    const extent = this.#extent;
    /** @type {number[]} Where each lane is free again. */
    const ends = [];
    const bars = jobs.flatMap((job) => {
      const pieces = piecesOf(job).filter(({ from, to }) => to > extent.from && from < extent.to);
      if (!pieces.length) return [];
      const free = ends.findIndex((end) => end <= pieces[0].from);
      const lane = free >= 0 ? free : Math.min(ends.length, MAX_LANES - 1);
      ends[lane] = Math.max(ends[lane] ?? 0, pieces[pieces.length - 1].to);
      return pieces.map((piece) => {
        const bar = spread(element("i", { class: "profiled" }), piece, extent);
        bar.style.setProperty("--lane", String(lane));
        return bar;
      });
    });
    this.#lanes.style.setProperty("--lanes", String(ends.length));
    this.#lanes.replaceChildren(...bars);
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
    const whole = [data.host, `${stretch(data)} ${zone(data.from)}`];
    this.#chart.readout.textContent = (cell ? this.#facts(data, cell) : whole).join(" \u00b7 ");
  }

  /**
   * @param {TimelineData} data
   * @param {Range} cell
   */
  #facts({ cpu, from, to }, cell) {
    const middle = (cell.from + cell.to) / 2;
    const at = Math.floor(((middle - from) / (to - from)) * (cpu?.user.length ?? 0));
    const [user, system] = [cpu?.user[at] ?? undefined, cpu?.system[at] ?? 0];
    const use =
      user === undefined ? [] : [`${user.toFixed(0)}% user, ${system.toFixed(0)}% system`];
    const jobs = this.#jobs.filter((job) =>
      piecesOf(job).some((piece) => piece.from < cell.to && cell.from < piece.to),
    );
    const names = jobs.length ? jobs.map(jobTitle).join(", ") : "no profile";
    return [`${day(cell.from)} ${clock(cell.from)}`, ...use, names];
  }
}
