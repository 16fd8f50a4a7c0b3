// What both charts of an archive have: a caption, a plot to choose on, and an axis of time.
import { element } from "../dom.js";
import { clock, day } from "./words.js";

/** @typedef {import("./words.js").Range} Range */

const DAY = 86_400_000;
const SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600];
const STEPS = [...SECONDS.map((it) => it * 1000), ...[0.5, 1, 2, 7, 14, 28].map((it) => it * DAY)];
const LABEL_PIXELS = 90;

/**
 * The least round length of time that is at least that long.
 * @param {number} ms
 */
export function roundStep(ms) {
  return STEPS.find((step) => step >= ms) ?? Math.ceil(ms / DAY) * DAY;
}

/**
 * Lays a box over a range of the plot.
 * @param {HTMLElement} box
 * @param {Range} range
 * @param {Range} extent
 */
export function spread(box, range, extent) {
  const percent = (/** @type {number} */ ms) => `${(100 * ms) / (extent.to - extent.from)}%`;
  box.style.left = percent(range.from - extent.from);
  box.style.width = percent(range.to - range.from);
  return box;
}

export class Chart {
  /** @type {Range | undefined} */
  #extent;
  #axis = element("div", { class: "axis", "aria-hidden": "true" });
  #notice = element("p", { class: "overlay", role: "status" });
  /** What the pointer is over. */
  readout = element("span", { class: "remark clipped own" });

  /**
   * @param {string} name
   * @param {string} top Of its scale.
   * @param {HTMLElement[]} extras For the caption.
   */
  constructor(name, top, ...extras) {
    this.title = element("b", {}, name);
    this.topLabel = element("span", {}, top);
    this.bottomLabel = element("span", {}, "0");
    const label = `${name}: arrow keys move the range, and with Shift its end`;
    const traits = { class: "plot", tabindex: "0", role: "application", "aria-label": label };
    this.plot = element("div", traits, this.#notice);
    this.element = element(
      "figure",
      { class: "chart" },
      element("figcaption", { class: "row" }, this.title, this.readout, ...extras),
      element("div", { class: "scale" }, this.topLabel, this.bottomLabel),
      this.plot,
      this.#axis,
    );
    new ResizeObserver(() => this.#drawAxis()).observe(this.plot);
  }

  /** @param {Range | undefined} extent */
  setExtent(extent) {
    this.#extent = extent;
    this.#drawAxis();
  }

  /** @param {string} words Over the plot; "" for none. */
  say(words) {
    this.#notice.textContent = words;
  }

  #drawAxis() {
    this.#axis.replaceChildren();
    const [extent, width] = [this.#extent, this.plot.clientWidth];
    if (!extent || !width) return;
    const step = roundStep(((extent.to - extent.from) * LABEL_PIXELS) / width);
    const margin = ((extent.to - extent.from) * LABEL_PIXELS) / 3 / width;
    const offset = new Date(extent.from).getTimezoneOffset() * 60_000;
    const first = Math.ceil((extent.from + margin - offset) / step) * step + offset;
    for (let time = first; time < extent.to - margin; time += step) {
      const isDate = step >= DAY || (step >= 60_000 && clock(time) === "00:00:00");
      const label = element("span", {}, isDate ? day(time) : clock(time, step));
      this.#axis.append(spread(label, { from: time, to: time }, extent));
    }
  }
}
