// The data that lib/render/payload.c writes, and its decoding.
import { Tree } from "./tree.js";

/** @typedef {{ from: string, to: string, meaning: string }} Family A range of shades. */

/**
 * @typedef {object} Difference
 * @property {number[]} before The earlier run's counterpart of `weights`.
 * @property {string} noise A digit for each node, or "": 1 if noise explains the change in its
 *     total, plus 2 if it explains that in its own weight.
 * @property {boolean} bySelf
 * @property {boolean} negate
 * @property {boolean} hideVanished
 * @property {Family} more
 * @property {Family} less
 * @property {Family} same
 * @property {Family} noisy
 */

/**
 * Texts that are not given are "".
 * @typedef {object} Graph
 * @property {number} version
 * @property {string} title
 * @property {string} subtitle
 * @property {string} source Host, target, time and rate.
 * @property {string} quality
 * @property {string} emptiness Said in place of frames.
 * @property {string[]} notes
 * @property {import("./latency.js").Latency} [latency]
 * @property {string} countName
 * @property {string} nameType
 * @property {Family[]} legend
 * @property {boolean} inverted
 * @property {boolean} reverse A chart's nodes come reversed already; other graphs' do not.
 * @property {boolean} chart Children are in order of time.
 * @property {string} font
 * @property {number} fontSize
 * @property {number} rowHeight
 * @property {number} maxWidth 0 for no limit.
 * @property {"" | "light" | "dark"} theme
 * @property {string} background CSS.
 * @property {number} countPerWeight
 * @property {number} leastWhole The weight that is 100%, if the stacks weigh less.
 * @property {number} nodeCount
 * @property {string} nodes See decodeTree().
 * @property {number[]} weights Of the nodes that have one.
 * @property {string[]} names Frames with their marks.
 * @property {string} colors Six hex digits for each name.
 * @property {Record<number, { title: string, href: string } | undefined>} links By name.
 * @property {Difference | null} difference
 */

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const [HAS_SIBLING, HAS_CHILD, HAS_WEIGHT] = [1, 2, 4];
const [NAME_IS_NEW, NAME_IS_AS_LAST, NAME_FIRST_INDEX] = [0, 1, 2];

/**
 * Each node is a number, in depth-first order: three flags below a code for its name. A number is
 * spelled five bits to a letter, lowest first; letters of the second half say that more follow.
 * @param {Graph} graph
 */
export function decodeTree(graph) {
  const { nodes, nodeCount, weights, difference } = graph;
  const digits = new Uint8Array(128);
  [...LETTERS].forEach((letter, digit) => (digits[letter.charCodeAt(0)] = digit));

  const parents = new Int32Array(nodeCount);
  const names = new Int32Array(nodeCount);
  const own = new Float64Array(nodeCount);
  const before = difference && new Float64Array(nodeCount);
  const lastCallee = new Int32Array(graph.names.length);
  /** @type {number[]} The parents of the siblings that are still to come. */
  const waiting = [];
  let [at, parent, newName, nextWeight] = [0, 0, 0, 0];
  for (let node = 0; node < nodeCount; node++) {
    let digit = digits[nodes.charCodeAt(at++)];
    const flags = digit & 7;
    let code = (digit & 31) >> 3;
    for (let shift = 2; digit >= 32; shift += 5) {
      digit = digits[nodes.charCodeAt(at++)];
      code |= (digit & 31) << shift;
    }
    const caller = names[parent];
    if (code === NAME_IS_NEW) lastCallee[caller] = newName++;
    else if (code !== NAME_IS_AS_LAST) lastCallee[caller] = code - NAME_FIRST_INDEX;
    names[node] = lastCallee[caller];
    parents[node] = parent;
    if (flags & HAS_WEIGHT) {
      if (before) before[node] = difference.before[nextWeight];
      own[node] = weights[nextWeight++];
    }
    if (flags & HAS_SIBLING) waiting.push(parent);
    parent = flags & HAS_CHILD ? node : (waiting.pop() ?? 0);
  }
  return new Tree(graph.names, { parents, names, own, before }, true);
}

/** @type {Record<string, string | undefined>} */
const MARKS = { k: "kernel", i: "inlined", j: "language", w: "waker" };

/**
 * A frame's name without its mark, and what the mark means.
 * @param {string} frame
 */
export function splitMark(frame) {
  const mark = /._\[([kijw])\]$/.exec(frame.slice(-5));
  return mark ? { label: frame.slice(0, -4), mark: MARKS[mark[1]] } : { label: frame };
}

/**
 * A label in about that many letters at most. One that is too long loses its package or folders
 * first, since its end tells more than its start.
 * @param {string} label
 * @param {number} letters
 */
export function shortLabel(label, letters) {
  if (label.length <= letters) return label;
  const gap = letters > 16 ? "\u2026" : "";
  return label.slice(0, 1000).replace(/^[\w./-]+\/(?=\w)|^(?:[a-z]\w*\.){2,}(?=[A-Z])/, gap);
}
