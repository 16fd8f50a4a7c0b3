// The data that lib/render/payload.c writes, and its decoding.
import { Tree } from "./tree.js";

/** @typedef {{ from: string, to: string, meaning: string }} Family A range of shades. */

/**
 * @typedef {object} Difference
 * @property {number[]} before The earlier run's counterpart of `weights`.
 * @property {number} scale What its counts were multiplied by, to give both runs one total or rate.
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
 * A function's label and file. Then come three numbers for each of its hottest lines: the line, or
 * 0 if that is not known, its own count and its total count.
 * @typedef {[string, string, ...number[]]} FunctionLines
 */

/**
 * The same samples with other frames. Its names, colours and links follow the graph's.
 * @typedef {Pick<Graph, "nodeCount" | "nodes" | "weights" | "owners" | "idle" | "groups" | "legend" |
 *     "names" | "colors" | "links" | "firstName">} OtherTree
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
 * @property {number} sampleWeight 0 unless the weights are those of samples in time.
 * @property {number} from When the samples begin, in milliseconds since 1970; or 0.
 * @property {number} to
 * @property {number} nodeCount
 * @property {string} nodes See decodeTree().
 * @property {number[]} weights Of the nodes that have one.
 * @property {string} owners For each of those, how far above it the function is that its weight is
 *     listed under; or "" if all are 0.
 * @property {number[]} [idle] For each of those, the share of its weight that only waits for work.
 * @property {import("./groups.js").Groups} [groups]
 * @property {number} [firstName] The first that is new in `nodes`.
 * @property {string[]} names Frames with their marks.
 * @property {string} colors Six hex digits for each name.
 * @property {Record<number, { title: string, href: string } | undefined>} links By name.
 * @property {Difference | null} difference
 * @property {OtherTree} [script]
 * @property {OtherTree} [native]
 * @property {boolean} [lacksOtherFrames] Those two were left out for their size.
 * @property {FunctionLines[]} [lines] Of the heaviest functions.
 * @property {boolean} [hasAllLines] Those are all that have lines.
 */

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const [HAS_SIBLING, HAS_CHILD, HAS_WEIGHT] = [1, 2, 4];
const [NAME_IS_NEW, NAME_IS_AS_LAST, NAME_FIRST_INDEX] = [0, 1, 2];

/**
 * Returns a function that gives the text's next number. A number is spelled five bits to a letter,
 * lowest first; letters of the second half say that more follow.
 * @param {string} text
 */
function unpacker(text) {
  const digits = new Uint8Array(128);
  [...LETTERS].forEach((letter, digit) => (digits[letter.charCodeAt(0)] = digit));
  let at = 0;
  return () => {
    let number = 0;
    for (let shift = 0, digit = 32; digit >= 32; shift += 5) {
      digit = digits[text.charCodeAt(at++)];
      number |= (digit & 31) << shift;
    }
    return number;
  };
}

/**
 * Each node is a number, in depth-first order: three flags below a code for its name.
 * @param {Graph} graph
 */
export function decodeTree(graph) {
  const { nodeCount, weights, difference } = graph;
  const [nextNode, nextOwner] = [graph.nodes, graph.owners].map(unpacker);
  const toOwner = graph.owners ? new Int32Array(nodeCount) : undefined;
  const parents = new Int32Array(nodeCount);
  const names = new Int32Array(nodeCount);
  const own = new Float64Array(nodeCount);
  const before = difference && new Float64Array(nodeCount);
  const idle = graph.idle && new Float64Array(nodeCount);
  const lastCallee = new Int32Array(graph.names.length);
  /** @type {number[]} The parents of the siblings that are still to come. */
  const waiting = [];
  let [parent, newName, nextWeight] = [0, graph.firstName ?? 0, 0];
  for (let node = 0; node < nodeCount; node++) {
    const number = nextNode();
    const [flags, code] = [number & 7, number >>> 3];
    const caller = names[parent];
    if (code === NAME_IS_NEW) lastCallee[caller] = newName++;
    else if (code !== NAME_IS_AS_LAST) lastCallee[caller] = code - NAME_FIRST_INDEX;
    names[node] = lastCallee[caller];
    parents[node] = parent;
    if (flags & HAS_WEIGHT) {
      if (before) before[node] = difference.before[nextWeight];
      if (toOwner) toOwner[node] = nextOwner();
      if (idle) idle[node] = graph.idle?.[nextWeight] ?? 0;
      own[node] = weights[nextWeight++];
    }
    if (flags & HAS_SIBLING) waiting.push(parent);
    parent = flags & HAS_CHILD ? node : (waiting.pop() ?? 0);
  }
  return new Tree(graph.names, { parents, names, own, before, toOwner, idle }, true);
}

/**
 * The graph with only language frames ("script") or only native ones, if it holds those.
 * @param {Graph} graph
 * @param {string} frames
 * @returns {Graph}
 */
export function withFrames(graph, frames) {
  const other = frames === "script" ? graph.script : frames === "native" ? graph.native : undefined;
  if (!other) return graph;
  const names = graph.names.concat(other.names);
  const links = { ...graph.links, ...other.links };
  return {
    ...graph,
    groups: undefined,
    ...other,
    names,
    colors: graph.colors + other.colors,
    links,
  };
}

/**
 * A function's hottest lines in the whole profile.
 * @param {Graph} graph
 * @param {string} label
 */
export function hotLines({ lines = [], countPerWeight }, label) {
  const found = [];
  for (const [, file, ...numbers] of lines.filter(([name]) => name === label)) {
    for (let i = 0; i < numbers.length; i += 3) {
      const [self, total] = [numbers[i + 1] / countPerWeight, numbers[i + 2] / countPerWeight];
      found.push({ file, line: numbers[i], self, total });
    }
  }
  return found.sort((a, b) => b.total - a.total);
}

/** @type {Record<string, string | undefined>} */
const MARKS = { k: "kernel", i: "inlined", j: "language", w: "holder or waker" };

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
  return label
    .slice(0, 1000)
    .replace(/^[\w./-]+\/(?=\w)|^(?:[a-z]\w*\.){2,}(?=[A-Z])/, gap)
    .replace(/ \([^()]*\/(?=[^()/]+:\d+\)$)/, " (\u2026");
}
