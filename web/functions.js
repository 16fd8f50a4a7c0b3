// The table of the heaviest functions.
import { button, element } from "./dom.js";
import { count, percent } from "./figures.js";
import { shortLabel, splitMark } from "./graph.js";
import { escapeRegExp } from "./search.js";
import { ROOT } from "./tree.js";

const TABLE_ROWS = 100;
const TABLE_LETTERS = 32;

export class FunctionTable {
  /** @type {"self" | "total"} */
  #order = "self";
  #change;
  element = element("aside", { class: "functions", "aria-label": "Heaviest functions" });

  /** @param {(changes: Partial<import("./state.js").State>) => void} change */
  constructor(change) {
    this.#change = change;
  }

  /**
   * Covers the zoomed frame, or the whole profile where frames lead to callers.
   * @param {import("./scene.js").Scene} scene
   * @param {number} zoom
   */
  show(scene, zoom) {
    const { base } = scene;
    const top = scene.tree === base ? zoom : ROOT;
    const weights = base.functions(top);
    const key = weights[this.#order];
    const names = [...key.keys()].filter((name) => key[name] > 0).sort((a, b) => key[b] - key[a]);
    const whole = top === ROOT ? scene.whole : base.totals[top];

    const head = (/** @type {"self" | "total"} */ order) => {
      const sort = button(order, `Sort by ${order}`, () => {
        this.#order = order;
        this.show(scene, zoom);
      });
      return element("th", order === this.#order ? { "aria-sort": "descending" } : {}, sort);
    };
    const share = (/** @type {number} */ weight) => {
      const title = `${count(scene, weight)} ${scene.graph.countName}`;
      const cell = element("td", { class: "share", title }, percent(weight, whole));
      cell.style.backgroundSize = `${(100 * weight) / whole}% 100%`;
      return cell;
    };
    const rows = names.slice(0, TABLE_ROWS).map((name) => {
      const frame = base.frames[name];
      const { label } = splitMark(frame);
      const find = button(shortLabel(label, TABLE_LETTERS), label, () =>
        this.#change({ search: `^${escapeRegExp(label)}$` }),
      );
      const callers = button("callers", `Show the callers of ${label}`, () =>
        this.#change({ callers: frame, zoom: "" }),
      );
      const cells = [element("td", {}, find), element("td", {}, callers)];
      return element("tr", {}, share(weights.self[name]), share(weights.total[name]), ...cells);
    });
    const scope = element("th", {}, `of ${top === ROOT ? "all" : scene.label(top)}`);
    const heads = element("tr", {}, head("self"), head("total"), scope, element("th"));
    this.element.replaceChildren(element("table", {}, heads, ...rows));
  }
}
