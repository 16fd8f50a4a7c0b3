// A tree as the user has asked to see it: its widths, the order of its frames, and their words.
import { callersOf, reversed } from "./callers.js";
import { splitMark } from "./graph.js";
import { ROOT } from "./tree.js";

/** @typedef {import("./tree.js").Tree} Tree */
/** @typedef {import("./state.js").State} State */

/**
 * The weights of a profile, or of one of the two that are compared.
 * @typedef {object} Run
 * @property {Float64Array} own
 * @property {Float64Array} totals
 * @property {number} whole
 * @property {number} scale What its true weights were multiplied by.
 */

/**
 * @param {Tree} tree
 * @param {Tree} base
 * @param {import("./graph.js").Graph} graph
 * @returns {{ after: Run, before: Run | undefined }}
 */
function runsOf({ own, totals, before, beforeTotals }, base, graph) {
  const earlier = base.beforeTotals?.[ROOT] ?? 0;
  const whole = Math.max(base.totals[ROOT], graph.leastWhole) || earlier;
  const scale = graph.difference?.scale ?? 1;
  return {
    after: { own, totals, whole, scale: 1 },
    before:
      before && beforeTotals
        ? { own: before, totals: beforeTotals, whole: Math.max(earlier, graph.leastWhole), scale }
        : undefined,
  };
}

export class Scene {
  /**
   * @param {import("./graph.js").Graph} graph
   * @param {Tree} base The graph's own tree.
   * @param {State} state
   * @param {Scene} [previous] Spares work that is still good.
   */
  constructor(graph, base, state, previous) {
    this.graph = graph;
    this.base = base;
    const callee = state.callers ? base.frames.indexOf(state.callers) : -1;
    this.showsCallers = callee >= 0 && base.names.includes(callee);
    this.skipsFrames = state.frames !== "";
    this.treeKey = this.showsCallers ? `of ${state.callers}` : state.reverse ? "reverse" : "";
    /** @type {Tree} */
    this.tree = base;
    if (previous?.treeKey === this.treeKey) this.tree = previous.tree;
    else if (this.treeKey) this.tree = this.showsCallers ? callersOf(base, callee) : reversed(base);

    // Where children are callers, no stack ends in a frame's own part.
    this.hasSelf = !this.treeKey && !(graph.chart && graph.reverse);
    this.bySelf = state.change === "self" && this.hasSelf;
    this.heavy = state.heavy && !graph.chart;
    const { after, before } = runsOf(this.tree, base, graph);
    this.after = after;
    this.before = before;
    // The run that figures are of.
    this.run = state.widths === "before" && before ? before : after;
    const [own, widths] = this.#widthsFrom(state.widths);
    this.own = own;
    this.widths = widths;
    /** @type {Map<number, number[]>} */
    this.sorted = new Map();
  }

  /**
   * The counterpart of one of the runs in the graph's own tree.
   * @param {Run} run
   */
  inBase(run) {
    const { after, before } = runsOf(this.base, this.base, this.graph);
    return run === this.before && before ? before : after;
  }

  /**
   * A frame that vanished keeps its earlier width when both runs are shown.
   * @param {string} run
   */
  #widthsFrom(run) {
    const { own, totals, before, beforeTotals } = this.tree;
    if (!before || !beforeTotals || run === "after") return [own, totals];
    if (run === "before") return [before, beforeTotals];
    const both = own.map((weight, node) => (totals[node] ? weight : before[node]));
    return [both, this.tree.sum(both)];
  }

  /**
   * The weight that fills the window when the node is zoomed into.
   * @param {number} node
   */
  span(node) {
    const least = node === ROOT && !this.showsCallers ? this.graph.leastWhole : 0;
    return Math.max(this.widths[node], least);
  }

  /**
   * The node's weight, as shown and as the base of shares.
   * @param {number} node
   */
  total(node, run = this.run) {
    const least = node === ROOT && !this.showsCallers ? this.graph.leastWhole : 0;
    return Math.max(run.totals[node], least);
  }

  /**
   * From left to right.
   * @param {number} node
   */
  children(node) {
    const { tree, widths } = this;
    let children = this.sorted.get(node);
    if (children) return children;
    children = tree.children(node);
    if (!tree.isSorted) children.sort((a, b) => (tree.frame(a) < tree.frame(b) ? -1 : 1));
    if (this.heavy) children.sort((a, b) => widths[b] - widths[a]);
    if (children.length > 32) this.sorted.set(node, children);
    return children;
  }

  /**
   * The children that are drawn, given room.
   * @param {number} node
   */
  visibleChildren(node) {
    return this.children(node).filter((child) => this.widths[child] && !this.tree.isGap(child));
  }

  /** @param {number} node */
  label(node) {
    return node === ROOT && !this.showsCallers ? "all" : splitMark(this.tree.frame(node)).label;
  }

  /**
   * What a differential graph's colour shows: after less before, unless negated.
   * @param {number} node
   */
  change(node, bySelf = this.bySelf) {
    const { own, totals, before, beforeTotals } = this.tree;
    if (!before || !beforeTotals) return 0;
    const change = bySelf ? own[node] - before[node] : totals[node] - beforeTotals[node];
    return this.graph.difference?.negate ? -change : change;
  }

  // Noise is judged for the frames of the graph's own tree only.
  get knowsNoise() {
    return this.tree === this.base && Boolean(this.graph.difference?.noise);
  }

  /** @param {number} node */
  isNoise(node) {
    const digit = this.knowsNoise ? Number(this.graph.difference?.noise[node]) : 0;
    return Boolean(digit & (this.bySelf ? 2 : 1));
  }

  /**
   * How State.zoom names the node.
   * @param {number} node
   */
  address(node) {
    if (node !== ROOT && this.graph.chart && !this.treeKey) return String(node);
    const below = this.tree.path(node).slice(1);
    return below.map((step) => this.tree.frame(step) || "\n").join(";");
  }

  /**
   * The node of that address, or as much of its path as this graph has. Among only some of the
   * frames, the others are passed over.
   * @param {string} address
   */
  find(address) {
    const { tree, widths } = this;
    if (this.graph.chart && !this.treeKey) {
      return widths[Number(address)] && !tree.isGap(Number(address)) ? Number(address) : ROOT;
    }
    let node = ROOT;
    for (const frame of address ? address.split(";") : []) {
      const next = tree.children(node).find((child) => (tree.frame(child) || "\n") === frame);
      if (next && widths[next]) node = next;
      else if (!this.skipsFrames) break;
    }
    return node;
  }
}
