// Where frames go. Positions come from weights at each zoom, so no error of rounding grows.

/** @typedef {{ nodes: number[], lefts: number[], rights: number[] }} Row From left to right. */

/**
 * A row for each depth. A frame is placed if it covers the middle of a pixel, so the work follows
 * the window's size rather than the profile's, and each column of pixels shows a true stack.
 * @param {import("./scene.js").Scene} scene
 * @param {number} zoom
 * @param {number} width In pixels.
 */
export function layOut(scene, zoom, width) {
  const { tree, widths, own } = scene;
  /** @type {Row[]} */
  const rows = tree.path(zoom).map((node) => ({ nodes: [node], lefts: [0], rights: [width] }));
  const scale = width / scene.span(zoom);
  for (;;) {
    const { nodes, lefts } = rows[rows.length - 1];
    /** @type {Row} */
    const next = { nodes: [], lefts: [], rights: [] };
    /** @type {(node: number, left: number) => number} */
    const place = (node, left) => {
      const right = left + widths[node] * scale;
      if (Math.round(right) > Math.round(left) && !tree.isGap(node)) {
        next.nodes.push(node);
        next.lefts.push(left);
        next.rights.push(right);
      }
      return right;
    };
    nodes.forEach((node, i) => {
      const first = tree.firstChild[node];
      // A frame's own part is on the left, as in the picture, unless the heaviest go there.
      const left = lefts[i] + (scene.heavy ? 0 : own[node] * scale);
      if (tree.nextSibling[first]) scene.children(node).reduce((x, child) => place(child, x), left);
      else if (first) place(first, left);
    });
    if (!next.nodes.length) return rows;
    rows.push(next);
  }
}
