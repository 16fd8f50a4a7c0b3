// Finding frames by name, and what share of the profile they hold.
import { splitMark } from "./graph.js";
import { ROOT } from "./tree.js";

/** @param {string} text */
export function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

export class Search {
  /**
   * Text that is no regular expression, such as half a C++ signature, is looked for as it is.
   * @param {string[]} frames
   * @param {string} text
   * @param {boolean} ignoreCase
   */
  constructor(frames, text, ignoreCase) {
    const flags = ignoreCase ? "i" : "";
    let pattern = new RegExp(escapeRegExp(text), flags);
    try {
      pattern = new RegExp(text, flags);
      this.isLiteral = false;
    } catch {
      this.isLiteral = true;
    }
    const matches = (/** @type {string} */ frame) =>
      pattern.test(splitMark(frame).label) || (text.includes("_\\[") && pattern.test(frame));
    // By name.
    this.hits = Uint8Array.from(frames, (frame) => Number(matches(frame)));
  }

  /**
   * @param {import("./scene.js").Scene} scene
   * @param {number} node
   */
  matches(scene, node) {
    const { tree } = scene;
    const isFrame = node === ROOT ? scene.showsCallers : !tree.isGap(node);
    return isFrame && this.hits[tree.names[node]] === 1;
  }

  /**
   * The outermost matches at or below `top`, so that their weight holds each sample once.
   * @param {import("./scene.js").Scene} scene
   * @param {number} top
   */
  below(scene, top) {
    /** @type {number[]} */
    const nodes = [];
    let weight = 0;
    scene.tree.walk(top, (node) => {
      if (!this.matches(scene, node)) return true;
      if (scene.widths[node]) nodes.push(node);
      weight += scene.tree.totals[node];
      return false;
    });
    return { nodes, weight };
  }
}
