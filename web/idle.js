// Leaving out the threads that only wait for work, as --no-idle does.
import { Tree } from "./tree.js";

/**
 * The share of a graph's weight that is idle.
 * @param {Pick<import("./graph.js").Graph, "idle" | "weights">} graph
 */
export function idleShare({ idle = [], weights }) {
  const sum = (/** @type {number[]} */ parts) => parts.reduce((a, b) => a + b, 0);
  return idle.length ? sum(weights.map((weight, i) => weight * idle[i])) / sum(weights) : 0;
}

/**
 * Whether leaving them out changes the graph, and leaves something of it.
 * @param {import("./graph.js").Graph} graph
 */
export function canHideIdle(graph) {
  return Boolean(graph.idle?.some((share) => share > 0) && graph.idle.some((share) => share < 1));
}

/** @param {Tree} tree */
export function withoutIdle(tree) {
  const { idle } = tree;
  if (!idle) return tree;
  const busy = (/** @type {Float64Array} */ weights) =>
    weights.map((weight, node) => weight * (1 - idle[node]));
  const nodes = { ...tree, own: busy(tree.own), before: tree.before && busy(tree.before) };
  return new Tree(tree.frames, nodes, tree.isSorted);
}
