// Grouping a graph's samples by a label, as --group-by does.
import { ROOT, Tree } from "./tree.js";

/**
 * @typedef {object} Label
 * @property {string} key
 * @property {number} count Of its values.
 * @property {string[]} frames One for each value; none if they were too many to hold.
 * @property {number[]} frameOfSet
 */

/**
 * @typedef {object} Groups
 * @property {Label[]} labels Those that tell some samples from others.
 * @property {(number | number[])[]} parts For each node with weight: its set of labels, or pairs of
 *     a set and its part of that weight.
 */

const GROUP_COLOR = "cfcac2";

/**
 * For each of the label's frames, the weight that it has of each node.
 * @param {Tree} tree
 * @param {Groups["parts"]} parts
 * @param {Label} label
 */
function divide(tree, parts, label) {
  const shares = label.frames.map(() => /** @type {Map<number, number>} */ (new Map()));
  let next = 0;
  tree.own.forEach((weight, node) => {
    if (!weight) return;
    const part = parts[next++];
    const pairs = typeof part === "number" ? [part, weight] : part;
    for (let i = 0; i < pairs.length; i += 2) {
      const share = shares[label.frameOfSet[pairs[i]]];
      share.set(node, (share.get(node) ?? 0) + pairs[i + 1]);
    }
  });
  return shares;
}

/**
 * The nodes that lead to those, in the tree's order.
 * @param {Tree} tree
 * @param {Iterable<number>} leaves
 */
function pathsTo(tree, leaves) {
  const found = new Set([ROOT]);
  for (let node of leaves) {
    for (; !found.has(node); node = tree.parents[node]) found.add(node);
  }
  return Int32Array.from(found).sort();
}

/**
 * Puts a frame for each value at the root. A label that the graph does not hold changes nothing.
 * @param {import("./graph.js").Graph} graph
 * @param {Tree} tree Its own.
 * @param {string} key
 */
export function grouped(graph, tree, key) {
  const label = graph.groups?.labels.find((it) => it.key === key && it.frames.length);
  if (!graph.groups || !label) return { graph, tree };
  const shares = divide(tree, graph.groups.parts, label);
  const paths = shares.map((share) => pathsTo(tree, share.keys()));
  const most = paths.reduce((sum, { length }) => sum + length, 1);
  const [parents, names, toOwner] = [0, 0, 0].map(() => new Int32Array(most));
  const [own, idle] = [0, 0].map(() => new Float64Array(most));
  const copies = new Int32Array(tree.own.length);
  const order = [...label.frames.keys()].sort((a, b) =>
    label.frames[a] < label.frames[b] ? -1 : 1,
  );
  let count = 1;
  for (const group of order) {
    for (const node of paths[group]) {
      // The graph may have been drawn with this grouping.
      if (
        node !== ROOT &&
        tree.parents[node] === ROOT &&
        tree.frame(node) === label.frames[group]
      ) {
        copies[node] = copies[ROOT];
        continue;
      }
      parents[count] = node === ROOT ? ROOT : copies[tree.parents[node]];
      names[count] = node === ROOT ? graph.names.length + group : tree.names[node];
      own[count] = shares[group].get(node) ?? 0;
      toOwner[count] = tree.toOwner?.[node] ?? 0;
      idle[count] = tree.idle?.[node] ?? 0;
      copies[node] = count++;
    }
  }
  const frames = graph.names.concat(label.frames);
  const colors = graph.colors + GROUP_COLOR.repeat(label.frames.length);
  const nodes = {
    parents: parents.subarray(0, count),
    names: names.subarray(0, count),
    own: own.subarray(0, count),
    before: null,
    toOwner: tree.toOwner && toOwner,
    idle: tree.idle && idle,
  };
  return { graph: { ...graph, names: frames, colors }, tree: new Tree(frames, nodes, true) };
}
