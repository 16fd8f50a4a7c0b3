// Frames' colours, as numbers of the form 0xRRGGBB.
import { ROOT } from "./tree.js";

/** @typedef {import("./scene.js").Scene} Scene */

const MATCH = 0xe060e8;
const PAPER = { light: 0xfdfcfa, dark: 0x17191d };

/** @param {number} color */
export function cssColor(color) {
  return `#${color.toString(16).padStart(6, "0")}`;
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} share
 */
function between(from, to, share) {
  let color = 0;
  for (let shift = 0; shift < 24; shift += 8) {
    const [a, b] = [(from >> shift) & 255, (to >> shift) & 255];
    color |= Math.round(a + (b - a) * share) << shift;
  }
  return color;
}

/**
 * @param {Scene} scene
 * @returns {(node: number) => number}
 */
function byName({ graph, tree }) {
  const known = new Int32Array(graph.names.length).fill(-1);
  return (node) => {
    const name = tree.names[node];
    if (known[name] < 0) known[name] = parseInt(graph.colors.slice(6 * name, 6 * name + 6), 16);
    return known[name];
  };
}

/**
 * The same scale as the picture's, in lib/render/frames.c.
 * @param {Scene} scene
 * @param {import("./graph.js").Difference} difference
 * @returns {(node: number) => number}
 */
function byChange(scene, difference) {
  const [more, less, same, noisy] = [
    difference.more,
    difference.less,
    difference.same,
    difference.noisy,
  ].map(({ from, to }) => [from, to].map((color) => parseInt(color.slice(1), 16)));
  const first = scene.showsCallers ? ROOT : ROOT + 1;
  let largest = 0;
  for (let node = first; node < scene.widths.length; node++) {
    if (!scene.isNoise(node)) largest = Math.max(largest, Math.abs(scene.change(node)));
  }
  return (node) => {
    const change = scene.change(node);
    if (node < first || Math.abs(change) <= scene.after.whole * 1e-12) return same[0];
    if (scene.isNoise(node)) return noisy[0];
    const [from, to] = change > 0 ? more : less;
    return between(from, to, Math.sqrt(Math.abs(change) / largest));
  };
}

/** @param {Scene} scene */
export function frameColors(scene) {
  return scene.graph.difference ? byChange(scene, scene.graph.difference) : byName(scene);
}

/**
 * A frame's colour as it is drawn. A faint frame recedes into the background.
 * @param {number} color
 * @param {"plain" | "faint" | "match"} look
 * @param {boolean} isDark
 */
export function shade(color, look, isDark) {
  if (look === "match") return MATCH;
  if (look === "faint")
    return between(color, isDark ? PAPER.dark : PAPER.light, isDark ? 0.68 : 0.58);
  return isDark ? between(color, PAPER.dark, 0.1) : color;
}
