// The table of the heaviest functions.
import { amount, fewSamples, percent } from "./amounts.js";
import { button, element, refill } from "./dom.js";
import { runName, zoomName } from "./figures.js";
import { shortLabel, splitMark } from "./graph.js";
import { escapeRegExp } from "./search.js";
import { ROOT } from "./tree.js";

const TABLE_ROWS = 100;
const TABLE_LETTERS = 32;
// As for a whole profile, in lib/analysis/describe.c.
const LEAST_SAMPLES = 100;

/**
 * A share, with a bar behind it.
 * @param {number} weight
 * @param {number} whole
 * @param {string} title
 */
export function shareCell(weight, whole, title) {
  const cell = element("td", { class: "share", title }, percent(weight, whole));
  cell.style.backgroundSize = `${(100 * weight) / whole}% 100%`;
  return cell;
}

export class FunctionTable {
  /** @type {"self" | "total"} */
  #order = "self";
  #viewer;
  element = element("aside", {
    class: "functions",
    tabindex: "-1",
    "aria-label": "Heaviest functions",
  });

  /** @param {import("./viewer.js").Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
  }

  // Covers the zoomed frame, or the whole profile where frames lead to callers.
  show() {
    const { scene, zoom } = this.#viewer;
    const { base, graph } = scene;
    const run = scene.inBase(scene.run);
    const top = scene.tree === base ? zoom : ROOT;
    const weights = base.functions(top, run);
    const key = weights[this.#order];
    const names = [...key.keys()].filter((name) => key[name] > 0).sort((a, b) => key[b] - key[a]);
    const whole = top === ROOT ? run.whole : run.totals[top];
    const share = (/** @type {number} */ weight) =>
      shareCell(weight, whole, amount(graph, weight / run.scale));
    const rows = names.slice(0, TABLE_ROWS).map((name) => {
      const shares = [share(weights.self[name]), share(weights.total[name])];
      return element("tr", {}, ...shares, ...this.#cellsOf(base.frames[name]));
    });

    const which = scene.before ? `, ${runName(scene, scene.run)}` : "";
    const scope = element("th", {}, `of ${top === ROOT ? "all" : zoomName(scene, top)}${which}`);
    const heads = element("tr", {}, this.#head("self"), this.#head("total"), scope, element("th"));
    const few = fewSamples(graph, run.totals[top] / run.scale, LEAST_SAMPLES);
    const remarks = [
      few && element("p", { class: "doubt" }, `Too few samples (${few}) to rank functions.`),
      base.toOwner &&
        element("p", {}, "Self includes the waits, I/O and native code that a function calls."),
    ].flatMap((remark) => remark || []);
    refill(this.element, ...remarks, element("table", {}, heads, ...rows));
  }

  /** @param {"self" | "total"} order */
  #head(order) {
    const sort = button(order, `Sort by ${order}`, () => {
      this.#order = order;
      this.show();
    });
    return element("th", order === this.#order ? { "aria-sort": "descending" } : {}, sort);
  }

  /** @param {string} frame */
  #cellsOf(frame) {
    const viewer = this.#viewer;
    const { label } = splitMark(frame);
    const find = button(shortLabel(label, TABLE_LETTERS), label, () =>
      viewer.change({ search: `^${escapeRegExp(label)}$` }),
    );
    const lines = button("lines", `Show the lines of ${label}`, () =>
      viewer.change({ lines: frame }),
    );
    const callers = button("callers", `Show the callers of ${label}`, () =>
      viewer.change({ callers: frame, zoom: "" }),
    );
    const actions = viewer.hasLines(frame) ? [lines, " ", callers] : [callers];
    return [element("td", {}, find), element("td", {}, ...actions)];
  }
}
