// What keys and buttons do. The toolbar and the help are both made from this table.
import { canHideIdle, idleShare } from "./idle.js";
import { ROOT } from "./tree.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */

/**
 * @typedef {object} Command
 * @property {string[]} keys As in KeyboardEvent.key.
 * @property {string} help
 * @property {(viewer: Viewer) => void} run
 * @property {string | ((viewer: Viewer) => string)} [label] Of its button, if it has one.
 * @property {(viewer: Viewer) => boolean} [isOn] For a switch.
 * @property {(viewer: Viewer) => boolean} [isPossible]
 * @property {(graph: import("./graph.js").Graph, viewer: Viewer) => boolean} [suits]
 */

/**
 * @param {"icicle" | "heavy" | "functions" | "ignorecase" | "noidle"} setting
 * @returns {Pick<Command, "run" | "isOn">}
 */
function toggling(setting) {
  return {
    run: (viewer) => viewer.change({ [setting]: !viewer.state[setting] }),
    isOn: ({ state }) => state[setting],
  };
}

/**
 * @param {Viewer} viewer
 * @param {boolean} up On the screen.
 */
function stepVertically(viewer, up) {
  const { scene, subject } = viewer;
  if (up === viewer.state.icicle) return viewer.select(scene.tree.parents[subject]);
  const widest = (/** @type {number} */ a, /** @type {number} */ b) =>
    scene.widths[b] > scene.widths[a] ? b : a;
  const toZoom = scene.tree.path(viewer.zoom);
  const next = toZoom.includes(subject) ? toZoom[toZoom.indexOf(subject) + 1] : undefined;
  const children = scene.visibleChildren(subject);
  viewer.select(next ?? (children.length ? children.reduce(widest) : subject));
}

/**
 * @param {Viewer} viewer
 * @param {number} direction
 */
function stepSideways(viewer, direction) {
  const { scene, subject } = viewer;
  const siblings = subject === ROOT ? [] : scene.visibleChildren(scene.tree.parents[subject]);
  viewer.select(siblings[siblings.indexOf(subject) + direction] ?? subject);
}

/** @param {Viewer} viewer */
function backOut(viewer) {
  if (viewer.isHelping) viewer.toggleHelp();
  else if (viewer.state.lines) viewer.change({ lines: "" });
  else if (viewer.state.search) viewer.change({ search: "" });
  else if (viewer.zoom !== ROOT) viewer.zoomTo(ROOT);
  else viewer.change({ callers: "" });
}

/** @param {Viewer} viewer */
function toggleCallers(viewer) {
  const { scene, subject } = viewer;
  const isOnRoot = subject === ROOT;
  viewer.change({ callers: isOnRoot ? "" : scene.tree.frame(subject), zoom: "" });
}

/** @param {Viewer} viewer */
function toggleLines(viewer) {
  const frame = viewer.scene.tree.frame(viewer.subject);
  viewer.change({ lines: frame !== viewer.state.lines && viewer.hasLines(frame) ? frame : "" });
}

/**
 * @param {string[]} choices
 * @param {string} current
 */
const following = (choices, current) => choices[(choices.indexOf(current) + 1) % choices.length];

/** @param {import("./graph.js").Graph} graph */
const frameChoices = (graph) => [
  "",
  ...(graph.script ? ["script"] : []),
  ...(graph.native ? ["native"] : []),
];

/** @param {Viewer} viewer */
function framesLabel({ graph, state }) {
  if (graph.lacksOtherFrames) return "Too large to switch frames";
  if (!state.frames || !frameChoices(graph).includes(state.frames)) return "Mixed frames";
  return state.frames === "script" ? "Language frames" : "Native frames";
}

/** @param {Viewer} viewer */
function groupByNext(viewer) {
  const labels = viewer.scene.graph.groups?.labels ?? [];
  const keys = labels.filter(({ frames }) => frames.length).map(({ key }) => key);
  viewer.change({ group: following(["", ...keys], viewer.state.group), zoom: "" });
}

/** @type {Command[]} */
export const SEARCH_COMMANDS = [
  { keys: ["a"], label: "Aa", help: "Ignore case", ...toggling("ignorecase") },
  {
    keys: ["N"],
    label: "\u2039",
    help: "Previous match",
    run: (viewer) => viewer.stepThroughMatches(-1),
    isPossible: ({ matches }) => matches.nodes.length > 0,
  },
  {
    keys: ["n"],
    label: "\u203a",
    help: "Next match, heaviest first",
    run: (viewer) => viewer.stepThroughMatches(1),
    isPossible: ({ matches }) => matches.nodes.length > 0,
  },
];

/** @type {Command[]} */
export const COMMANDS = [
  { keys: ["ArrowUp"], help: "Move up", run: (viewer) => stepVertically(viewer, true) },
  { keys: ["ArrowDown"], help: "Move down", run: (viewer) => stepVertically(viewer, false) },
  { keys: ["ArrowLeft"], help: "Move left", run: (viewer) => stepSideways(viewer, -1) },
  { keys: ["ArrowRight"], help: "Move right", run: (viewer) => stepSideways(viewer, 1) },
  { keys: ["Enter"], help: "Zoom into the frame", run: (viewer) => viewer.zoomTo(viewer.subject) },
  {
    keys: ["Backspace", "-"],
    help: "Zoom out by one frame",
    run: (viewer) => viewer.zoomTo(viewer.scene.tree.parents[viewer.zoom]),
  },
  {
    keys: ["Escape"],
    help: "Close the lines, then the search, the zoom and the callers",
    run: backOut,
  },
  {
    keys: ["/"],
    help: "Search for a name or a regular expression",
    run: (viewer) => viewer.focusSearch(),
  },
  {
    keys: ["0"],
    label: "Reset zoom",
    help: "Show the whole graph",
    run: (viewer) => viewer.zoomTo(ROOT),
    isPossible: ({ zoom }) => zoom !== ROOT,
  },
  { keys: ["i"], label: "Icicle", help: "Put the root at the top", ...toggling("icicle") },
  {
    keys: ["h"],
    label: "Heaviest first",
    help: "Order frames by weight, not by name",
    suits: (graph) => !graph.chart,
    ...toggling("heavy"),
  },
  {
    keys: ["r"],
    label: "Reverse",
    help: "Merge stacks from their leaves",
    suits: (graph) => !graph.chart,
    run: (viewer) =>
      viewer.change({ reverse: viewer.scene.treeKey !== "reverse", callers: "", zoom: "" }),
    isOn: ({ scene }) => scene.treeKey === "reverse",
  },
  {
    keys: ["c"],
    label: "Callers",
    help: "Show all callers of the function pointed at or zoomed into",
    suits: (graph) => !(graph.chart && graph.reverse),
    run: toggleCallers,
    isOn: ({ scene }) => scene.showsCallers,
    isPossible: ({ scene, subject }) => scene.showsCallers || subject !== ROOT,
  },
  {
    keys: ["f"],
    label: "Functions",
    help: "List the heaviest functions",
    suits: (graph) => !(graph.chart && graph.reverse),
    run: (viewer) => viewer.change({ functions: !viewer.listsFunctions, lines: "" }),
    isOn: ({ listsFunctions }) => listsFunctions,
  },
  {
    keys: ["l"],
    label: "Lines",
    help: "Show the hottest lines of the function pointed at or zoomed into",
    suits: (_, viewer) => viewer.hasLines(),
    run: toggleLines,
    isOn: ({ state }) => state.lines !== "",
    isPossible: (viewer) =>
      viewer.state.lines !== "" || viewer.hasLines(viewer.scene.tree.frame(viewer.subject)),
  },
  {
    keys: ["m"],
    label: framesLabel,
    help: "Switch between mixed, language and native frames",
    suits: (graph) => frameChoices(graph).length > 1 || graph.lacksOtherFrames === true,
    run: (viewer) =>
      viewer.change({ frames: following(frameChoices(viewer.graph), viewer.state.frames) }),
    isOn: ({ graph, state }) => state.frames !== "" && frameChoices(graph).includes(state.frames),
    isPossible: ({ graph }) => !graph.lacksOtherFrames,
  },
  {
    keys: ["w"],
    label: ({ graph }) => `Hide idle (${(100 * idleShare(graph)).toFixed(0)}%)`,
    help: "Leave out threads that only wait for work",
    suits: canHideIdle,
    ...toggling("noidle"),
  },
  {
    keys: ["g"],
    help: "Group by the next label",
    suits: (graph) => graph.groups !== undefined,
    run: groupByNext,
  },
  {
    keys: ["s"],
    label: "Self change",
    help: "Colour by a frame's own change, without its callees",
    suits: (graph) => graph.difference !== null,
    run: (viewer) => viewer.change({ change: viewer.scene.bySelf ? "total" : "self" }),
    isOn: ({ scene }) => scene.bySelf,
    isPossible: ({ scene }) => scene.hasSelf,
  },
  {
    keys: ["v"],
    label: "Vanished",
    help: "Show the frames that vanished",
    suits: (graph) => graph.difference !== null,
    run: (viewer) => viewer.change({ widths: viewer.state.widths === "both" ? "after" : "both" }),
    isOn: ({ state }) => state.widths === "both",
  },
  {
    keys: ["b"],
    label: "Before",
    help: "Take widths and figures from the other run",
    suits: (graph) => graph.difference !== null,
    run: (viewer) =>
      viewer.change({ widths: viewer.state.widths === "before" ? "both" : "before" }),
    isOn: ({ state }) => state.widths === "before",
  },
  {
    keys: ["d"],
    label: "Dark",
    help: "Switch between dark and light",
    run: (viewer) => viewer.change({ theme: viewer.isDark ? "light" : "dark" }),
    isOn: ({ isDark }) => isDark,
  },
  { keys: ["?"], label: "?", help: "Show the keys", run: (viewer) => viewer.toggleHelp() },
];
