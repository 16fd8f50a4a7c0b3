// A tree of frames in typed arrays. A node is an index, and comes after its parent.

export const ROOT = 0;

// In a flame chart, a child of this name is time that its parent spent in itself between calls.
const GAP = ";";

/**
 * @typedef {object} Nodes
 * @property {Int32Array} parents
 * @property {Int32Array} names
 * @property {Float64Array} own The weight of the stacks that end at the node.
 * @property {Float64Array | null} before The same in the earlier of two runs.
 * @property {Int32Array} [toOwner] How far above a node the function is that lists its weight.
 * @property {Float64Array} [idle] The share of `own` that only waits for work.
 */

/**
 * For each name, the one that stands for its function: an inlined frame's is the compiled one's.
 * @param {string[]} frames
 */
function mergeInlined(frames) {
  const functionOf = Int32Array.from(frames.keys());
  /** @type {Map<string, number>} */
  const inlined = new Map();
  frames.forEach((frame, name) => frame.endsWith("_[i]") && inlined.set(frame.slice(0, -4), name));
  for (let name = 0; inlined.size && name < frames.length; name++) {
    const twin = inlined.get(frames[name].replace(/_\[j\]$/, ""));
    if (twin !== undefined) functionOf[twin] = name;
  }
  return functionOf;
}

export class Tree {
  /** @type {Int32Array | undefined} */
  #functionOf;

  /**
   * @param {string[]} frames The texts of the names.
   * @param {Nodes} nodes
   * @param {boolean} isSorted Whether siblings come in the order to draw them in.
   */
  constructor(frames, { parents, names, own, before, toOwner, idle }, isSorted) {
    this.frames = frames;
    this.gap = frames.indexOf(GAP);
    this.parents = parents;
    this.names = names;
    this.own = own;
    this.before = before;
    this.toOwner = toOwner;
    this.idle = idle;
    this.isSorted = isSorted;
    this.totals = this.sum(own);
    this.beforeTotals = before && this.sum(before);
    // In these two, the root stands for "none".
    this.firstChild = new Int32Array(parents.length);
    this.nextSibling = new Int32Array(parents.length);
    for (let node = parents.length - 1; node > ROOT; node--) {
      this.nextSibling[node] = this.firstChild[parents[node]];
      this.firstChild[parents[node]] = node;
    }
  }

  /**
   * Each node's weight with its descendants'.
   * @param {Float64Array} weights
   */
  sum(weights) {
    const { parents } = this;
    const totals = weights.slice();
    for (let node = totals.length - 1; node > ROOT; node--) totals[parents[node]] += totals[node];
    return totals;
  }

  /** @param {number} node */
  frame(node) {
    return this.frames[this.names[node]];
  }

  // By name. A function is one of the names.
  get functionOf() {
    return (this.#functionOf ??= mergeInlined(this.frames));
  }

  /** @param {number} node */
  isGap(node) {
    return this.names[node] === this.gap;
  }

  /** @param {number} node */
  children(node) {
    const children = [];
    for (let child = this.firstChild[node]; child; child = this.nextSibling[child]) {
      children.push(child);
    }
    return children;
  }

  /**
   * The weight that a frame spends in itself.
   * @param {number} node
   */
  self(node, own = this.own) {
    const gaps = this.gap < 0 ? [] : this.children(node).filter((child) => this.isGap(child));
    return gaps.reduce((sum, gap) => sum + own[gap], own[node]);
  }

  /**
   * From the root to the node, both included.
   * @param {number} node
   */
  path(node) {
    const path = [node];
    while (node !== ROOT) path.push((node = this.parents[node]));
    return path.reverse();
  }

  /**
   * Visits `top` and its descendants, depth first.
   * @param {number} top
   * @param {(node: number) => boolean} enter Says whether to visit the node's descendants.
   * @param {(node: number) => void} [leave]
   */
  walk(top, enter, leave) {
    const { parents, firstChild, nextSibling } = this;
    for (let node = top; ;) {
      if (enter(node) && firstChild[node]) {
        node = firstChild[node];
        continue;
      }
      for (; ; node = parents[node]) {
        leave?.(node);
        if (node === top) return;
        if (nextSibling[node]) break;
      }
      node = nextSibling[node];
    }
  }

  /**
   * For each function, the weight below `top` of the stacks that are its own and of those that hold
   * it. A stack whose owner is above `top` is its last frame's.
   * @param {number} top
   * @param {{ own: Float64Array, totals: Float64Array }} run
   */
  functions(top, { own, totals }) {
    const { names, functionOf, toOwner } = this;
    const self = new Float64Array(this.frames.length);
    const total = new Float64Array(this.frames.length);
    const open = new Int32Array(this.frames.length);
    /** @type {number[]} */
    const path = [];
    const enter = (/** @type {number} */ node) => {
      const name = functionOf[names[node]];
      path.push(name);
      if (open[name]++ === 0 && node !== ROOT && !this.isGap(node)) total[name] += totals[node];
      const steps = this.isGap(node) ? 1 : (toOwner?.[node] ?? 0);
      if (node !== ROOT) self[path[path.length - 1 - steps] ?? name] += own[node];
      return true;
    };
    this.walk(top, enter, () => void open[path.pop() ?? 0]--);
    return { self, total };
  }
}
