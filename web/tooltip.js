// The box of figures that follows the pointer.
import { element } from "./dom.js";
import { tooltip } from "./figures.js";
import { ROOT } from "./tree.js";

export class Tooltip {
  /** @type {WeakMap<Float64Array, Float64Array>} Each function's total, by a run's weights. */
  #totals = new WeakMap();
  element = element("div", { class: "tooltip", hidden: "" });

  hide() {
    this.element.hidden = true;
  }

  /**
   * Its contents are made anew only after hide().
   * @param {import("./scene.js").Scene} scene
   * @param {number} node
   * @param {number} zoom
   * @param {MouseEvent} pointer
   */
  show(scene, node, zoom, pointer) {
    const tip = this.element;
    if (tip.hidden) {
      const name = scene.base.functionOf[scene.tree.names[node]];
      tip.replaceChildren(...tooltip(scene, node, zoom, (run) => this.#totalsIn(scene, run)[name]));
      tip.hidden = false;
    }
    const box = (tip.parentElement ?? tip).getBoundingClientRect();
    const [x, y] = [pointer.clientX - box.left, pointer.clientY - box.top];
    const left = Math.min(x + 14, box.width - tip.offsetWidth - 8);
    const top = y + 20 + tip.offsetHeight < box.height ? y + 20 : y - tip.offsetHeight - 14;
    tip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
  }

  /**
   * @param {import("./scene.js").Scene} scene
   * @param {import("./scene.js").Run} run
   */
  #totalsIn(scene, run) {
    const weights = scene.inBase(run);
    const totals = this.#totals.get(weights.own) ?? scene.base.functions(ROOT, weights).total;
    this.#totals.set(weights.own, totals);
    return totals;
  }
}
