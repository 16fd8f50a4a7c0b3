// What is shown, kept in the URL's fragment so that a link or Back gives the same. The token is
// never part of it. The viewer's own state is in the same fragment, under its own keys.

/** @typedef {import("./api.js").Query} Query */

const BASE_KEYS = ["source", "job", "last", "from", "to", "keys"];

/** @param {URLSearchParams} parameters */
function fragment(parameters) {
  return `#${parameters.toString().replaceAll("%3B", ";")}`;
}

// Marks the entries of the history that have been shown, to tell a return to one from a new link.
export const SHOWN = "shown";

/** @param {Query} changes An empty value removes its key. */
function changed(changes) {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) {
    if (value) parameters.set(key, value);
    else parameters.delete(key);
  }
  return fragment(parameters);
}

export const place = {
  /** @param {string} key */
  get(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key) ?? "";
  },

  /**
   * A step in the history. The page follows at the "hashchange".
   * @param {Query} changes
   */
  go(changes) {
    location.hash = changed(changes);
  },

  /**
   * Notes what the page shows already.
   * @param {Query} changes
   */
  note(changes, isStep = false) {
    if (isStep) history.pushState(SHOWN, "", changed(changes));
    else history.replaceState(SHOWN, "", changed(changes));
  },

  /**
   * The whole address of this view.
   * @param {Query} changes
   */
  address(changes) {
    return new URL(changed(changes), location.href).href;
  },

  /**
   * A link that keeps nothing but the baseline.
   * @param {Query} query
   */
  link(query) {
    const entries = Object.entries({ ...query, ...this.baseline() });
    return fragment(new URLSearchParams(entries.filter(([, value]) => value)));
  },

  /** @returns {Query} The base.* parameters, which are all empty if nothing is compared. */
  baseline() {
    return Object.fromEntries(BASE_KEYS.map((key) => [`base.${key}`, this.get(`base.${key}`)]));
  },

  /** @returns {Query} The same, without their prefix. */
  baselineAsChoice() {
    return Object.fromEntries(BASE_KEYS.map((key) => [key, this.get(`base.${key}`)]));
  },
};

/**
 * A choice of samples as the base.* parameters.
 * @param {Query} choice
 * @returns {Query}
 */
export function asBaseline(choice) {
  return Object.fromEntries(BASE_KEYS.map((key) => [`base.${key}`, choice[key] ?? ""]));
}
