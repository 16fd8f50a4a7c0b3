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
  const { firstChild, nextSibling } = tree;
  // Then no list of children need be made, for tens of thousands of frames.
  const isInOrder = tree.isSorted && !scene.heavy;
  /** @type {(row: Row, node: number, left: number) => number} */
  const place = (row, node, left) => {
    const right = left + widths[node] * scale;
    if (Math.round(right) > Math.round(left) && !tree.isGap(node)) {
      row.nodes.push(node);
      row.lefts.push(left);
      row.rights.push(right);
    }
    return right;
  };
  for (;;) {
    const { nodes, lefts } = rows[rows.length - 1];
    /** @type {Row} */
    const next = { nodes: [], lefts: [], rights: [] };
    for (let i = 0; i < nodes.length; i++) {
      // A frame's own part is on the left, as in the picture, unless the heaviest go there.
      let left = lefts[i] + (scene.heavy ? 0 : own[nodes[i]] * scale);
      let child = firstChild[nodes[i]];
      if (isInOrder || !nextSibling[child]) {
        for (; child; child = nextSibling[child]) left = place(next, child, left);
      } else {
        for (child of scene.children(nodes[i])) left = place(next, child, left);
      }
    }
    if (!next.nodes.length) return rows;
    rows.push(next);
  }
}
