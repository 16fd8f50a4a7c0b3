// The numbers of a frame, in words: the status line and the tooltip.
import { amount, count, fewSamples, measure, percent } from "./amounts.js";
import { element } from "./dom.js";
import { hotLines, splitMark } from "./graph.js";
import { ROOT } from "./tree.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./scene.js").Run} Run */

// A longer name of the zoomed frame would crowd out the numbers.
const ZOOM_LETTERS = 16;
// Below this, chance alone changes a share by a third or more.
const LEAST_SAMPLES = 10;
const TOOLTIP_LINES = 3;

/**
 * @param {Scene} scene
 * @param {number} zoom
 */
export function zoomName(scene, zoom) {
  return scene.label(zoom).length > ZOOM_LETTERS ? "zoom" : scene.label(zoom);
}

/**
 * @param {Scene} scene
 * @param {Run} run
 */
export function runName(scene, run) {
  return run === scene.before ? "before" : "after";
}

/**
 * In percentage points where the runs have one total, as the colours then compare shares.
 * @param {Scene} scene
 * @param {number} change
 */
function changeInWords({ graph, before, after }, change) {
  const sign = change > 0 ? "+" : change < 0 ? "-" : "";
  if (Math.abs((before?.whole ?? 0) - after.whole) > after.whole * 1e-9) {
    if (!before || before.scale === 1) return sign + amount(graph, Math.abs(change));
    const rounded = Math.round(Math.abs(change) * graph.countPerWeight) / graph.countPerWeight;
    return `${sign}${amount(graph, rounded)} against ${Number(before.scale.toPrecision(3))} \u00d7 before`;
  }
  const size = ((100 * Math.abs(change)) / after.whole).toFixed(2);
  return `${Number(size) ? sign : ""}${size} points`;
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
 * The name gives way where there is too little room, and the numbers never do.
 * @param {Scene} scene
 * @param {number} node
 * @param {number} zoom
 */
export function statusLine(scene, node, zoom) {
  const { graph, run, before, after } = scene;
  const total = scene.total(node);
  const parts = [amount(graph, total / run.scale), `${percent(total, run.whole)} of all`];
  if (node !== zoom && isInZoom(scene, node, zoom)) {
    parts.push(`${percent(total, scene.total(zoom))} of ${zoomName(scene, zoom)}`);
  }
  if (scene.hasSelf && node !== ROOT) {
    parts.push(`self ${count(graph, scene.tree.self(node, run.own) / run.scale)}`);
  }
  let figures = parts.join(", ");
  if (before) {
    const other = run === before ? after : before;
    const share = `${runName(scene, other)} ${percent(scene.total(node, other), other.whole)}`;
    const change = `${scene.bySelf ? "self " : ""}${changeInWords(scene, scene.change(node))}`;
    figures = `${run === before ? `${runName(scene, run)}: ` : ""}${figures}; ${share}, ${change}`;
  }
  return [
    element("span", { class: "name" }, `${graph.nameType} ${scene.label(node)}`),
    element("span", { class: "figures" }, ` (${figures})`),
  ];
}

/** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

/**
 * @param {Scene} scene
 * @param {number} node
 * @param {number} zoom
 * @param {(run: Run) => number} everywhere The total of the node's function, in all its frames.
 */
function figureTable(scene, node, zoom, everywhere) {
  const { tree, graph, before, after } = scene;
  const runs = before ? [before, after] : [after];
  const inZoom = isInZoom(scene, node, zoom);
  const heads = runs.flatMap((run) => [
    before ? runName(scene, run) : measure(graph),
    "of all",
    ...(inZoom && run === scene.run ? ["of zoom"] : []),
  ]);
  /** @type {(name: string, weightIn: (run: Run) => number, change?: number) => HTMLElement} */
  const row = (name, weightIn, change) => {
    const cells = runs.flatMap((run) => {
      const weight = weightIn(run);
      const ofZoom = change === undefined ? "" : percent(weight, scene.total(zoom));
      const shares = [percent(weight, run.whole), ...(inZoom && run === scene.run ? [ofZoom] : [])];
      return [count(graph, weight / run.scale), ...shares];
    });
    if (before && change !== undefined) cells.push(changeInWords(scene, change));
    return line("td", [name, ...cells]);
  };
  const rows = [row("Total", (run) => scene.total(node, run), scene.change(node, false))];
  if (scene.hasSelf) {
    rows.push(row("Self", (run) => tree.self(node, run.own), scene.change(node, true)));
  }
  if (runs.some((run) => everywhere(run) > scene.total(node, run) * (1 + 1e-9))) {
    rows.push(row("Everywhere", everywhere));
  }
  return element("table", {}, line("th", ["", ...heads, ...(before ? ["change"] : [])]), ...rows);
}

/**
 * @param {Scene} scene
 * @param {number} node
 */
function lineTable(scene, node) {
  const lines =
    node === ROOT && !scene.showsCallers ? [] : hotLines(scene.graph, scene.label(node));
  const rows = lines
    .slice(0, TOOLTIP_LINES)
    .map((it) =>
      line("td", [`${it.file}:${it.line || "?"}`, percent(it.total, scene.after.whole)]),
    );
  const heads = line("th", ["Hottest lines, everywhere", "of all"]);
  return rows.length ? [element("table", { class: "hot" }, heads, ...rows)] : [];
}

/**
 * The contents of the tooltip.
 * @param {Scene} scene
 * @param {number} node
 * @param {number} zoom
 * @param {(run: Run) => number} everywhere
 */
export function tooltip(scene, node, zoom, everywhere) {
  const { graph, tree } = scene;
  const link = graph.links[tree.names[node]];
  const few = scene.before ? 0 : fewSamples(graph, tree.totals[node], LEAST_SAMPLES);
  const remarks = [
    splitMark(tree.frame(node)).mark,
    tree.totals[node] === 0 && "vanished",
    tree.beforeTotals?.[node] === 0 && "new",
    scene.isNoise(node) && scene.change(node) !== 0 && "within sampling noise",
    few && `too few samples (${few}) to rely on`,
    link?.title,
    link?.href && `Ctrl-click opens ${link.href}`,
  ].filter(Boolean);
  return [
    element("div", { class: "name" }, scene.label(node)),
    element("div", { class: "remarks" }, remarks.join(" \u00b7 ")),
    figureTable(scene, node, zoom, everywhere),
    ...lineTable(scene, node),
  ];
}
