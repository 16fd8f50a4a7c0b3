// Trees that lead from callees to their callers.
import { ROOT, Tree } from "./tree.js";

/**
 * Merges the paths from `starts` towards the root. Those that reach a node together are split by
 * their next name, and one that is alone is copied, so no table of children is needed.
 * @param {Tree} tree
 * @param {{ node: number, weight: number, before: number }[]} starts These are used up.
 * @param {number} rootName
 */
function mergeUpwards(tree, starts, rootName) {
  const depths = new Int32Array(tree.parents.length);
  for (let node = 1; node < depths.length; node++) depths[node] = depths[tree.parents[node]] + 1;
  const most = starts.reduce((sum, { node }) => sum + depths[node], 1);
  const [parents, names] = [new Int32Array(most), new Int32Array(most)];
  const own = new Float64Array(most);
  const before = tree.before && new Float64Array(most);
  names[ROOT] = rootName;

  let count = 1;
  const work = [{ at: ROOT, paths: starts }];
  for (let job; (job = work.pop());) {
    /** @type {Map<number, typeof starts>} */
    const groups = new Map();
    for (const path of job.paths) {
      let { at } = job;
      for (; job.paths.length === 1 && path.node !== ROOT; path.node = tree.parents[path.node]) {
        parents[count] = at;
        names[count] = tree.names[path.node];
        at = count++;
      }
      if (path.node === ROOT) {
        own[at] += path.weight;
        if (before) before[at] += path.before;
        continue;
      }
      const name = tree.names[path.node];
      path.node = tree.parents[path.node];
      const group = groups.get(name);
      if (group) group.push(path);
      else groups.set(name, [path]);
    }
    for (const [name, paths] of groups) {
      parents[count] = job.at;
      names[count] = name;
      work.push({ at: count++, paths });
    }
  }
  const nodes = {
    parents: parents.subarray(0, count),
    names: names.subarray(0, count),
    own: own.subarray(0, count),
    before: before && before.subarray(0, count),
  };
  return new Tree(tree.frames, nodes, false);
}

/**
 * Every stack, leaf first.
 * @param {Tree} tree
 */
export function reversed(tree) {
  const starts = [];
  for (let node = 0; node < tree.own.length; node++) {
    const [weight, before] = [tree.own[node], tree.before?.[node] ?? 0];
    if (!weight && !before) continue;
    starts.push({ node: tree.isGap(node) ? tree.parents[node] : node, weight, before });
  }
  return mergeUpwards(tree, starts, tree.names[ROOT]);
}

/**
 * A function as the root, and its callers as children. Recursion counts once, where it is entered.
 * @param {Tree} tree
 * @param {number} name
 */
export function callersOf(tree, name) {
  /** @type {Parameters<typeof mergeUpwards>[1]} */
  const starts = [];
  const { functionOf } = tree;
  tree.walk(ROOT, (node) => {
    if (node === ROOT || functionOf[tree.names[node]] !== functionOf[name]) return true;
    const before = tree.beforeTotals?.[node] ?? 0;
    starts.push({ node: tree.parents[node], weight: tree.totals[node], before });
    return false;
  });
  return mergeUpwards(tree, starts, functionOf[name]);
}
