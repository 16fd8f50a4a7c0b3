// Finding frames by name, and what share of the profile they hold.
import { splitMark } from "./graph.js";
import { ROOT } from "./tree.js";

/** @param {string} text */
export function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * By name, whether the frame matches. Its mark counts only if the pattern has one.
 * @param {string[]} frames
 * @param {RegExp} pattern
 */
function hitsOf(frames, pattern) {
  const withMark = pattern.source.includes("_\\[");
  return Uint8Array.from(frames, (frame) =>
    Number(pattern.test(splitMark(frame).label) || (withMark && pattern.test(frame))),
  );
}

/**
 * @param {string} text
 * @param {string} flags
 */
function patternOf(text, flags) {
  try {
    return new RegExp(text, flags);
  } catch {
    return undefined;
  }
}

export class Search {
  /**
   * A name that is typed as it is shown finds that name, whatever its characters would mean in a
   * regular expression. Only other text is taken for one.
   * @param {string[]} frames
   * @param {string} text
   * @param {boolean} ignoreCase
   */
  constructor(frames, text, ignoreCase) {
    const flags = ignoreCase ? "i" : "";
    // A shortened label has an ellipsis for what it lacks, and pasted text often ends in a blank.
    const plain = text.replace(/^[\s\u2026]+|[\s\u2026]+$/g, "") || text;
    const literal = escapeRegExp(plain).replace("\u2026", ".*");
    // By name.
    this.hits = hitsOf(frames, new RegExp(literal, flags));
    this.isLiteral = literal !== plain;
    // [read] is a frame even in a graph without it, and not any one of four letters.
    const pattern = /^\[[a-z][^-\]][^\]]*\]$/i.test(plain) ? undefined : patternOf(text, flags);
    if (!pattern || !this.isLiteral) return;
    const isFound = this.hits.includes(1);
    // Handler$ is a name's end, unless some name ends in just that, or none ends in Handler.
    const mayBeEnd =
      literal === `${plain.slice(0, -1)}\\$` &&
      !hitsOf(frames, new RegExp(`${literal}$`, flags)).includes(1);
    if (isFound && !mayBeEnd) return;
    const hits = hitsOf(frames, pattern);
    if (isFound && !hits.includes(1)) return;
    this.hits = hits;
    this.isLiteral = false;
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
      weight += scene.run.totals[node];
      return false;
    });
    return { nodes, weight };
  }
}
