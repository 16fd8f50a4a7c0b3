// Draws the frames that are in view: those that can hold a label as elements, the rest as pixels.
import { cssColor } from "./colors.js";
import { element } from "./dom.js";
import { shortLabel } from "./graph.js";
import { layOut } from "./layout.js";
import { Strips } from "./strips.js";
import { ROOT } from "./tree.js";

const LABELLED_WIDTH = 28;
const ROOMY_ROW_HEIGHT = 26;
const LETTER_WIDTH = 0.55; // of the font size, on average
const SPARE_ROWS = 4;
const TRUNK_SHARE = 0.9;

/**
 * @typedef {object} Sight What to draw.
 * @property {import("./scene.js").Scene} scene
 * @property {number} zoom
 * @property {boolean} icicle
 * @property {(node: number, isAboveZoom: boolean) => "plain" | "faint" | "match"} look
 * @property {(node: number, look: "plain" | "faint" | "match") => number} color
 */

export class Flame {
  // Whether to scroll past a long trunk, which in a low box would be all that is seen.
  passesTrunk = false;
  /** @type {Sight | undefined} */
  #sight;
  /** @type {import("./layout.js").Row[]} In device pixels. */
  #rows = [];
  /** @type {{ scene: Sight["scene"], width: number, rows: import("./layout.js").Row[] } | undefined} */
  #unzoomed;
  #zoomDepth = 0;
  #leastRowHeight;
  #rowHeight;
  #height = 0;
  // How far the view is scrolled away from the root.
  #offset = 0;
  #paintedAt = 0;
  #cursor = -1;
  #strips = new Strips();
  #frames = element("div");
  #outline = element("div", { class: "cursor", hidden: "" });
  #sheet = element("div", { class: "sheet" }, this.#strips.element, this.#frames, this.#outline);
  element = element("div", { class: "flame", tabindex: "0", role: "application" }, this.#sheet);

  /** @param {number} rowHeight */
  constructor(rowHeight) {
    this.#leastRowHeight = this.#rowHeight = rowHeight;
    this.element.setAttribute("aria-label", "Flame graph: arrow keys move, Enter zooms");
    this.element.addEventListener("scroll", () => {
      if (this.element.scrollTop !== this.#paintedAt) this.#paint();
    });
  }

  // In CSS pixels.
  get width() {
    return this.#sheet.clientWidth;
  }

  /**
   * Keeps the root where it is on the screen, unless that would hide the zoomed frame.
   * @param {Sight} sight
   */
  show(sight) {
    const view = this.element;
    const old = this.#sight;
    const keepsPlace = old?.icicle === sight.icicle && old.scene.treeKey === sight.scene.treeKey;
    const offset = keepsPlace ? this.#offset : 0;
    this.#sight = sight;
    this.#rows = this.#layOut(sight);
    this.#zoomDepth = sight.scene.tree.path(sight.zoom).length - 1;
    // A shallow graph gets taller rows. A zoom leaves them as they are.
    if (this.#zoomDepth === 0) {
      const fitting = Math.min(Math.floor(view.clientHeight / this.#rows.length), ROOMY_ROW_HEIGHT);
      this.#rowHeight = Math.max(this.#leastRowHeight, fitting);
    }
    this.#height = Math.max(this.#rows.length * this.#rowHeight, view.clientHeight);
    this.#sheet.style.height = `${this.#height}px`;
    this.#sheet.style.setProperty("--row", `${this.#frameHeight}px`);

    const depth = this.passesTrunk ? this.#trunkDepth() : this.#zoomDepth;
    const ahead = depth * this.#rowHeight - offset;
    const moved = !keepsPlace || old.scene.address(old.zoom) !== sight.scene.address(sight.zoom);
    const cramped = moved && (ahead < 0 || ahead > view.clientHeight / 2);
    this.#scrollTo(cramped ? (depth - SPARE_ROWS) * this.#rowHeight : offset);
    this.#paint();
  }

  /**
   * The whole graph has the most frames, and is returned to most often, so its rows are kept.
   * @param {Sight} sight
   */
  #layOut({ scene, zoom }) {
    const width = Math.round(this.width * devicePixelRatio);
    if (zoom !== ROOT) return layOut(scene, zoom, width);
    if (this.#unzoomed?.scene !== scene || this.#unzoomed.width !== width) {
      this.#unzoomed = { scene, width, rows: layOut(scene, zoom, width) };
    }
    return this.#unzoomed.rows;
  }

  // The last row, from the zoomed frame on, that one frame nearly fills.
  #trunkDepth() {
    const least = TRUNK_SHARE * this.width * devicePixelRatio;
    const forks = this.#rows.findIndex(
      ({ lefts, rights }, depth) =>
        depth > this.#zoomDepth && !rights.some((right, i) => right - lefts[i] >= least),
    );
    return (forks < 0 ? this.#rows.length : forks) - 1;
  }

  /**
   * Scrolls to the widest frame of some sort, unless it is in view.
   * @param {(node: number) => boolean} isWanted
   */
  revealWidest(isWanted) {
    let [widest, distance] = [0, -1];
    this.#rows.forEach(({ nodes, lefts, rights }, depth) => {
      for (let i = 0; depth >= this.#zoomDepth && i < nodes.length; i++) {
        if (rights[i] - lefts[i] <= widest || !isWanted(nodes[i])) continue;
        [widest, distance] = [rights[i] - lefts[i], depth * this.#rowHeight];
      }
    });
    const room = this.element.clientHeight - this.#rowHeight;
    if (distance < 0 || (distance >= this.#offset && distance <= this.#offset + room)) return;
    this.#scrollTo(distance - room / 2);
    this.#paint();
  }

  /** @param {number} offset */
  #scrollTo(offset) {
    const room = this.#height - this.element.clientHeight;
    this.element.scrollTop = this.#sight?.icicle ? offset : room - offset;
  }

  /** @param {number} depth */
  #top(depth) {
    const distance = depth * this.#rowHeight;
    return this.#sight?.icicle ? distance : this.#height - distance - this.#rowHeight;
  }

  #paint() {
    const sight = this.#sight;
    if (!sight) return;
    const { scrollTop, clientHeight } = this.element;
    this.#paintedAt = scrollTop;
    this.#offset = sight.icicle ? scrollTop : this.#height - clientHeight - scrollTop;
    const first = Math.max(0, Math.floor(this.#offset / this.#rowHeight) - SPARE_ROWS);
    const end = Math.ceil((this.#offset + clientHeight) / this.#rowHeight) + SPARE_ROWS;
    const rows = this.#rows.slice(first, end);
    if (!rows.length) return;

    const width = Math.max(1, this.#rows[0].rights[0]);
    this.#strips.begin(width);
    const boxes = rows.flatMap((row, i) => this.#paintRow(sight, row, first + i, width));
    this.#strips.end();
    this.#frames.replaceChildren(...boxes);
    this.#drawCursor();
  }

  get #frameHeight() {
    return this.#rowHeight > 2 ? this.#rowHeight - 1 : this.#rowHeight;
  }

  /**
   * Returns the elements of the wide frames.
   * @param {Sight} sight
   * @param {import("./layout.js").Row} row
   * @param {number} depth
   * @param {number} fullWidth
   */
  #paintRow(sight, { nodes, lefts, rights }, depth, fullWidth) {
    const { scene } = sight;
    const ratio = devicePixelRatio;
    const boxes = [];
    for (let i = 0; i < nodes.length; i++) {
      const node = nodes[i];
      const look = sight.look(node, depth < this.#zoomDepth);
      const color = sight.color(node, look);
      const left = Math.round(lefts[i]);
      const room = Math.min(Math.round(rights[i]), fullWidth) - left;
      const width = room > 3 * ratio ? room - 1 : room;
      const vanished = scene.tree.totals[node] === 0 ? " vanished" : "";
      if (width < LABELLED_WIDTH * ratio) {
        this.#strips.fill(left, left + width, color, vanished !== "");
        continue;
      }
      const letters = width / ratio / (scene.graph.fontSize * LETTER_WIDTH);
      const label = shortLabel(scene.label(node), letters);
      const box = element("div", { class: `frame ${look}${vanished}` }, label);
      box.style.cssText =
        `left:${left / ratio}px;top:${this.#top(depth)}px;width:${width / ratio}px;` +
        `background-color:${cssColor(color)}`;
      boxes.push(box);
    }
    this.#strips.put(this.#top(depth));
    return boxes;
  }

  /**
   * The node under the pointer, or -1.
   * @param {MouseEvent} event
   */
  nodeAt({ clientX, clientY }) {
    const sheet = this.#sheet.getBoundingClientRect();
    const distance = this.#sight?.icicle ? clientY - sheet.top : sheet.bottom - clientY - 0.01;
    const row = this.#rows[Math.floor(distance / this.#rowHeight)];
    const x = Math.floor((clientX - sheet.left) * devicePixelRatio);
    const i = row?.rights.findIndex((right) => Math.round(right) > x) ?? -1;
    return i >= 0 && Math.round(row.lefts[i]) <= x ? row.nodes[i] : -1;
  }

  /**
   * Outlines a node, or none for -1.
   * @param {number} node
   * @param {boolean} reveal Whether to scroll to it.
   */
  point(node, reveal) {
    this.#cursor = node;
    this.#drawCursor();
    if (reveal) this.#outline.scrollIntoView({ block: "nearest" });
  }

  #drawCursor() {
    const node = this.#cursor;
    const depth = node < 0 ? -1 : (this.#sight?.scene.tree.path(node).length ?? 0) - 1;
    const row = this.#rows[depth];
    const i = row?.nodes.indexOf(node) ?? -1;
    this.#outline.hidden = i < 0;
    if (i < 0) return;
    const [left, right] = [row.lefts[i], row.rights[i]].map(
      (x) => Math.round(x) / devicePixelRatio,
    );
    this.#outline.style.cssText = `left:${left}px;top:${this.#top(depth)}px;width:${Math.max(1, right - left - 1)}px`;
  }
}
