// Choosing the timeline's metric, and asking which functions ran when it was high.
import { element, refill } from "../dom.js";
import { escapeRegExp } from "../search.js";
import { shortLabel, splitMark } from "../graph.js";
import { get } from "./api.js";
import { place } from "./place.js";
import { Latest } from "./tasks.js";
import { control, failureNotice, field, notice } from "./widgets.js";
import { brief, inOwnZone, sentence } from "./words.js";

/** @typedef {import("./api.js").Query} Query */

/**
 * @typedef {object} Cause
 * @property {string} function
 * @property {string | null} file
 * @property {string} process
 * @property {string[]} path
 * @property {number} correlation
 * @property {number} high
 * @property {number} low
 */

/**
 * As pmflamegraph-why(1) describes it.
 * @typedef {object} Why
 * @property {string} verdict
 * @property {string} caveat
 * @property {string} unit
 * @property {Cause[]} causes
 * @property {{ start: string, end: string }[]} high_periods
 */

const CALLER_LETTERS = 32;

// What the timeline shows unless a metric is chosen.
export const HOST_CPU = "kernel.all.cpu.user + kernel.all.cpu.sys";

/**
 * Its path goes on into its callees.
 * @param {Cause} cause
 */
function placeInPath({ function: name, path }) {
  const labels = path.map((frame) => splitMark(frame).label);
  const at = labels.findIndex((label) => label === name || label.startsWith(`${name} (`));
  return {
    frame: path[at] ?? name,
    label: labels[at] ?? name,
    callers: labels.slice(0, Math.max(0, at)),
  };
}

export class MetricChooser {
  #names = element("datalist", { id: "metrics" });
  #field = field("Metric on the timeline", "Host CPU; or type any metric", "search");
  #why = control("Why?", "Find the functions that ran when this was high, in the time shown", () =>
    place.go({ why: place.get("why") ? "" : "1" }),
  );
  #listing = new Latest();
  /** @type {Query | undefined} */
  #scope;
  element = element("span", { class: "row metric" }, this.#field, this.#names, this.#why);

  constructor() {
    this.#field.setAttribute("list", this.#names.id);
    this.#field.addEventListener("focus", () => this.#list());
    const choose = () => place.go({ metric: this.#field.value.trim() });
    this.#field.addEventListener("change", choose);
    this.#field.addEventListener("input", () => this.#field.value || choose());
  }

  /** @param {Query | undefined} scope The source and the time that is shown, once that is known. */
  show(scope) {
    this.#scope = scope;
    if (document.activeElement !== this.#field) this.#field.value = place.get("metric");
    this.#why.ariaPressed = String(place.get("why") !== "");
    this.#why.disabled = !scope;
  }

  // Without the list, a name can still be typed.
  async #list() {
    const signal = this.#scope && this.#listing.begin(this.#scope);
    if (!this.#scope || !signal) return;
    /** @type {{ metrics: string[] }} */
    const { metrics } = await get("metrics", this.#scope, signal).catch(() => ({ metrics: [] }));
    if (!signal.aborted)
      this.#names.replaceChildren(...metrics.map((value) => element("option", { value })));
  }
}

export class WhyPanel {
  #task = new Latest();
  #stage;
  #timeline;
  element = element("section", { class: "why", tabindex: "-1", hidden: "" });

  /**
   * @param {import("./stage.js").Stage} stage
   * @param {import("./timeline.js").Timeline} timeline
   */
  constructor(stage, timeline) {
    this.#stage = stage;
    this.#timeline = timeline;
  }

  /** @param {Query} query */
  async ask(query) {
    const signal = this.#task.begin(query);
    if (!signal) return;
    const { pane } = this.#stage;
    this.#clear();
    pane.showNotice(notice("loading", "Looking for functions that move with the metric"));
    /** @type {{ why: Why, graph: import("../graph.js").Graph | null, noGraph: string }} */
    let answer;
    try {
      answer = await get("why", { ...query, format: "viewer" }, signal);
    } catch (thrown) {
      return signal.aborted || pane.showNotice(failureNotice("No answer", thrown));
    }
    const { why, graph, noGraph } = answer;
    this.#draw(why);
    this.#timeline.markHighs(
      why.high_periods.map(({ start, end }) => ({ from: Date.parse(start), to: Date.parse(end) })),
    );
    if (graph) pane.showGraph(graph);
    else pane.showNotice(notice("", "No graph", sentence(noGraph)));
    if (why.causes.length) pane.reveal(placeInPath(why.causes[0]).label);
  }

  end() {
    this.#task.end();
    this.#clear();
  }

  #clear() {
    this.element.hidden = true;
    this.#timeline.markHighs([]);
  }

  /** @param {Why} why */
  #draw({ verdict, caveat, unit, causes }) {
    const heads = [
      "Function",
      "Process",
      `${unit} when high`,
      "when low",
      "Correlation",
      "Called from",
    ];
    const table = element(
      "table",
      {},
      element("tr", {}, ...heads.map((head) => element("th", {}, head))),
      ...causes.map((cause) => this.#row(cause)),
    );
    const words = element("p", {}, element("b", {}, inOwnZone(verdict)), " ");
    if (causes.length) words.append(element("span", { class: "remark" }, caveat));
    refill(this.element, words, ...(causes.length ? [table] : []));
    this.element.hidden = false;
  }

  /** @param {Cause} cause */
  #row(cause) {
    const { function: name, file, process, high, low, correlation } = cause;
    const { frame, label, callers } = placeInPath(cause);
    const show = () => {
      const search = `^${escapeRegExp(label)}$`;
      this.#stage.pane.change({ search, zoom: "", lines: file ? frame : "" });
    };
    const find = control(name, `Find ${name} in the graph, and show its lines`, show, "quiet");
    const calledFrom = callers
      .reverse()
      .map((it) => shortLabel(it, CALLER_LETTERS))
      .join(" \u2190 ");
    const cells = [process, brief(high), brief(low), correlation.toFixed(2), calledFrom];
    return element(
      "tr",
      {},
      element("td", {}, find),
      ...cells.map((it) => element("td", { title: it }, it)),
    );
  }
}
