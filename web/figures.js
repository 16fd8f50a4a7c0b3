// The numbers of a frame, in words: the status line and the tooltip.
import { element } from "./dom.js";
import { splitMark } from "./graph.js";
import { ROOT } from "./tree.js";

/** @typedef {import("./scene.js").Scene} Scene */

/**
 * As the picture spells it. Intl.NumberFormat would add its start-up to the time to open.
 * @param {Scene} scene
 * @param {number} weight
 */
export function count(scene, weight) {
  const number = weight * scene.graph.countPerWeight;
  const digits = number < 1 ? number.toPrecision(3) : number.toFixed(number < 1000 ? 2 : 0);
  const [whole, fraction] = String(Number(digits)).split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return share && Math.abs(share) < 0.005 ? "<0.01%" : `${share.toFixed(2)}%`;
}

/**
 * @param {Scene} scene
 * @param {number} change
 */
function points(scene, change) {
  const size = ((100 * Math.abs(change)) / scene.whole).toFixed(2);
  return `${Number(size) === 0 ? "" : change > 0 ? "+" : "-"}${size}%`;
}

/**
 * Whether shares of the zoomed frame tell something about the node.
 * @param {Scene} scene
 * @param {number} node
 * @param {number} zoom
 */
function isInZoom(scene, node, zoom) {
  const isPart = zoom !== ROOT || scene.showsCallers;
  return isPart && scene.total(zoom) > 0 && scene.tree.path(node).includes(zoom);
}

/**
 * @param {Scene} scene
 * @param {number} node
 * @param {number} zoom
 */
export function statusLine(scene, node, zoom) {
  const { graph } = scene;
  const total = scene.total(node);
  const parts = [
    `${count(scene, total)} ${graph.countName}`,
    `${percent(total, scene.whole)} of all`,
  ];
  if (node !== zoom && isInZoom(scene, node, zoom)) {
    parts.push(`${percent(total, scene.total(zoom))} of ${scene.label(zoom)}`);
  }
  if (scene.hasSelf && node !== ROOT) parts.push(`self ${count(scene, scene.tree.self(node))}`);
  const change = graph.difference ? `; ${points(scene, scene.change(node))}` : "";
  return `${graph.nameType} ${scene.label(node)} (${parts.join(", ")}${change})`;
}

/**
 * @param {Scene} scene
 * @param {number} node
 * @param {number} zoom
 * @param {number} everywhere The total of the node's function, in all its frames.
 */
function figureTable(scene, node, zoom, everywhere) {
  const { tree, graph } = scene;
  const inZoom = isInZoom(scene, node, zoom);
  const heads = ["", graph.countName, "of all", ...(inZoom ? ["of zoom"] : [])];
  if (tree.before) heads.push("before", "change");

  /** @type {(name: string, weight: number, before: number, bySelf: boolean) => string[]} */
  const row = (name, weight, before, bySelf) => [
    name,
    count(scene, weight),
    percent(weight, scene.whole),
    ...(inZoom ? [percent(weight, scene.total(zoom))] : []),
    ...(tree.before ? [count(scene, before), points(scene, scene.change(node, bySelf))] : []),
  ];
  const rows = [row("Total", scene.total(node), tree.beforeTotals?.[node] ?? 0, false)];
  if (scene.hasSelf) rows.push(row("Self", tree.self(node), tree.before?.[node] ?? 0, true));
  if (everywhere > scene.total(node) * (1 + 1e-9)) {
    rows.push(["Everywhere", count(scene, everywhere), percent(everywhere, scene.whole)]);
  }
  /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, line("th", heads), ...rows.map((cells) => line("td", cells)));
}

/**
 * The contents of the tooltip.
 * @param {Scene} scene
 * @param {number} node
 * @param {number} zoom
 * @param {number} everywhere
 */
export function tooltip(scene, node, zoom, everywhere) {
  const link = scene.graph.links[scene.tree.names[node]];
  const remarks = [
    splitMark(scene.tree.frame(node)).mark,
    scene.tree.totals[node] === 0 && "vanished",
    scene.tree.beforeTotals?.[node] === 0 && "new",
    scene.isNoise(node) && scene.change(node) !== 0 && "within sampling noise",
    link?.title,
    link?.href && `Ctrl-click opens ${link.href}`,
  ].filter(Boolean);
  return [
    element("div", { class: "name" }, scene.label(node)),
    element("div", { class: "remarks" }, remarks.join(" \u00b7 ")),
    figureTable(scene, node, zoom, everywhere),
  ];
}
