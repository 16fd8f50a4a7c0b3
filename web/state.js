// All that the user has chosen, in a form that fits in a URL.

/**
 * @typedef {object} State
 * @property {string} zoom The frames from the root, with `;` between; in a chart, a node's number.
 * @property {string} search
 * @property {boolean} ignorecase
 * @property {string} callers The function whose callers are shown, or "".
 * @property {string} frames "script" or "native" for only those; else "".
 * @property {string} group The label that samples are grouped by, or "".
 * @property {boolean} noidle Whether threads that only wait for work are left out.
 * @property {boolean} reverse
 * @property {boolean} icicle
 * @property {boolean} heavy
 * @property {boolean} functions Whether their table is open.
 * @property {string} lines The function whose lines are shown, or "".
 * @property {string} theme "light" or "dark"; else the system's.
 * @property {string} change "self" or "total": what a differential graph's colours show.
 * @property {string} widths "both", "after" or "before": the run that its widths come from.
 */

// A change of these is a step in the browser's history. Back leaves all others as they are.
export const STEP_KEYS = /** @type {const} */ (["zoom", "callers", "reverse", "frames", "group"]);

/**
 * The state after a move through the history, to an entry that holds `arrived`.
 * @param {State} current
 * @param {State} arrived
 * @returns {State}
 */
export function afterStep(current, arrived) {
  return { ...current, ...Object.fromEntries(STEP_KEYS.map((key) => [key, arrived[key]])) };
}

/**
 * @param {import("./graph.js").Graph} graph
 * @returns {State}
 */
export function initialState(graph) {
  return {
    zoom: "",
    search: "",
    ignorecase: false,
    callers: "",
    frames: "",
    group: "",
    noidle: false,
    reverse: graph.reverse && !graph.chart,
    icicle: graph.inverted,
    heavy: false,
    functions: false,
    lines: "",
    theme: graph.theme,
    change: graph.difference?.bySelf ? "self" : "total",
    widths: graph.difference?.hideVanished ? "after" : "both",
  };
}

/**
 * Holds only what differs from `initial`.
 * @param {State} state
 * @param {State} initial
 */
export function stateToText(state, initial) {
  const known = new Map(Object.entries(initial));
  const changed = Object.entries(state)
    .filter(([key, value]) => value !== known.get(key))
    .map(([key, value]) => [key, typeof value === "boolean" ? String(Number(value)) : value]);
  return new URLSearchParams(changed).toString().replaceAll("%3B", ";");
}

/**
 * @param {string} text
 * @param {State} initial
 * @returns {State}
 */
export function stateFromText(text, initial) {
  const given = new URLSearchParams(text);
  const entries = Object.entries(initial).map(([key, value]) => {
    const word = given.get(key);
    return [key, word === null ? value : typeof value === "boolean" ? word === "1" : word];
  });
  return Object.fromEntries(entries);
}
