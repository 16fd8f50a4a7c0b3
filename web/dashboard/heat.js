// The heat map: a column for each second, and upwards in it a cell for each 20 ms. Work that comes
// in bursts, or once a second, shows as a pattern that no average keeps.
import { element } from "../dom.js";
import { Chart, spread } from "./axis.js";
import { brush } from "./brush.js";
import { control } from "./widgets.js";
import { clock, duration, stretch } from "./words.js";

/** @typedef {import("./words.js").Range} Range */
/** @typedef {{ from: number, to: number, tick: number, countName: string, counts: number[] }} HeatData */

export const HEAT_MAX_MS = 900_000;

const HINT = "drag from one cell to another for the graph between them";
// From the least to the most, as red, green, blue and opacity: the page shows through the faint end.
const RAMP = [
  [250, 190, 80, 70],
  [245, 135, 50, 215],
  [205, 40, 30, 255],
];

/** @param {number} share From 0 to 1. */
function shade(share) {
  const at = Math.min(share, 0.9999) * (RAMP.length - 1);
  const [low, high] = RAMP.slice(Math.floor(at));
  return low.map((part, i) => part + (high[i] - part) * (at % 1));
}

export class HeatMap {
  /** @type {HeatData | undefined} */
  #data;
  /** @type {Range | undefined} */
  #selection;
  #canvas = element("canvas");
  #veils = element("div");
  #most = element("span");
  #legend = element("span", { class: "key" }, "0", element("i", { class: "ramp" }), this.#most);
  #fold = control("Hide", "Give the graph this room, or take it back", () => {
    this.#fold.textContent = this.element.classList.toggle("folded") ? "Show" : "Hide";
  });
  #chart = new Chart("Within each second", "1 s", this.#legend, this.#fold);

  /** @param {(range: Range | undefined) => void} choose None for all of the map. */
  constructor(choose) {
    this.element = this.#chart.element;
    this.element.classList.add("heat");
    this.#chart.plot.prepend(this.#canvas, this.#veils);
    brush({
      element: this.#chart.plot,
      cellAt: (x, y) => this.#cellAt(x, y),
      stepOf: (key) => {
        const tick = this.#data?.tick ?? 0;
        return { ArrowLeft: -1000, ArrowRight: 1000, ArrowDown: -tick, ArrowUp: tick }[key] ?? 0;
      },
      extent: () => this.#extent,
      selection: () => this.#selection,
      outline: (range) => this.#drawOutline(range),
      point: (cell) => this.#describe(cell),
      choose: (range, click) => this.#data && choose(click ? undefined : range),
    });
  }

  /** @param {string} words In place of the map. */
  clear(words) {
    this.#data = undefined;
    this.#canvas.hidden = this.#legend.hidden = true;
    this.#chart.setExtent(undefined);
    this.#chart.say(words);
    this.#drawOutline(undefined);
  }

  /** @param {HeatData} data */
  show(data) {
    this.#data = data;
    const rows = 1000 / data.tick;
    const image = new ImageData(data.counts.length / rows, rows);
    // A few outliers must not make all the rest pale, nor single samples everything red.
    const sorted = Float64Array.from(data.counts.filter(Boolean)).sort();
    const most = Math.max(sorted[Math.floor(sorted.length * 0.995)], 3 * sorted[0]);
    data.counts.forEach((count, i) => {
      const [x, y] = [Math.floor(i / rows), rows - 1 - (i % rows)];
      if (count) image.data.set(shade(count / most), 4 * (y * image.width + x));
    });
    Object.assign(this.#canvas, { width: image.width, height: rows, hidden: false });
    this.#canvas.getContext("2d")?.putImageData(image, 0, 0);
    this.#legend.hidden = !most;
    this.#most.textContent = `${Number(most.toPrecision(2))} ${data.countName}`;
    this.#chart.setExtent(data);
    this.#chart.say(most ? "" : "No samples fell in this range.");
    this.#drawOutline(undefined);
  }

  /** @param {Range | undefined} range */
  select(range) {
    this.#selection = range;
    this.#drawOutline(undefined);
  }

  /** @returns {Range} */
  get #extent() {
    return this.#data ?? { from: 0, to: 1000 };
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #cellAt(x, y) {
    const { from, to } = this.#extent;
    const tick = this.#data?.tick ?? 1000;
    const second = from + Math.floor((x * (to - from)) / 1000) * 1000;
    const start = second + 1000 - (Math.floor((y * 1000) / tick) + 1) * tick;
    return { from: start, to: start + tick };
  }

  /**
   * Veils what is outside: whole seconds before and after, and parts of the first and the last.
   * @param {Range | undefined} dragged
   */
  #drawOutline(dragged) {
    const range = dragged ?? this.#selection;
    const extent = this.#extent;
    this.#describe(dragged);
    this.#veils.replaceChildren();
    if (!range || !this.#data) return;
    const [first, last] = [Math.floor(range.from / 1000), Math.ceil(range.to / 1000)];
    const veils = [
      [extent.from, first * 1000, 0, 0],
      [first * 1000, (first + 1) * 1000, 1000 - (range.from - first * 1000), 0],
      [(last - 1) * 1000, last * 1000, 0, 1000 - (last * 1000 - range.to)],
      [last * 1000, extent.to, 0, 0],
    ];
    for (const [from, to, top, bottom] of veils) {
      const veil = spread(element("div", { class: "veil" }), { from, to }, extent);
      Object.assign(veil.style, { top: `${top / 10}%`, bottom: `${bottom / 10}%` });
      this.#veils.append(veil);
    }
  }

  /** @param {Range | undefined} range */
  #describe(range) {
    const data = this.#data;
    const { readout } = this.#chart;
    readout.textContent = !data ? "" : this.#selection ? "click for all of the map again" : HINT;
    if (!data || !range) return;
    const [first, end] = [range.from, range.to].map((time) => (time - data.from) / data.tick);
    const count = data.counts.slice(first, end).reduce((sum, one) => sum + one, 0);
    const length = duration(range.to - range.from);
    const when = end - first > 1 ? `${stretch(range)} (${length})` : clock(range.from, 1);
    readout.textContent = `${when} \u00b7 ${Number(count.toFixed(1))} ${data.countName}`;
  }
}
