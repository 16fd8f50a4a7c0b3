// What the colours mean.
import { element } from "./dom.js";

/**
 * @param {import("./graph.js").Family} family
 * @param {string} meaning
 */
function legendKey({ from, to }, meaning, hatch = "") {
  const swatch = element("i");
  swatch.style.background = `${hatch}linear-gradient(90deg,${from},${to})`;
  return element("span", {}, swatch, meaning);
}

/** @param {import("./scene.js").Scene} scene */
export function legendKeys(scene) {
  const { difference, legend } = scene.graph;
  if (!difference) return legend.map((family) => legendKey(family, family.meaning));
  const how = scene.bySelf ? " in itself" : scene.hasSelf ? ", with callees" : "";
  const { more, less, same, noisy, negate } = difference;
  const keys = [more, less].map((family) => legendKey(family, family.meaning + how));
  keys.push(legendKey(same, same.meaning));
  if (scene.knowsNoise) keys.push(legendKey(noisy, noisy.meaning));
  const { totals } = scene.tree;
  if (scene.widths.some((width, node) => width && !totals[node])) {
    keys.push(legendKey(negate ? more : less, "vanished, at its earlier width", "var(--hatch),"));
  }
  return keys;
}
