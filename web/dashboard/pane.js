// Holds the viewer, or a notice in its place, and keeps the viewer's state in the URL.
import { element } from "../dom.js";
import { STEP_KEYS, afterStep, initialState, stateFromText, stateToText } from "../state.js";
import { Viewer } from "../viewer.js";
import { SHOWN, place } from "./place.js";
import { theme } from "./theme.js";
import { inOwnZone } from "./words.js";

export class Pane {
  /** @type {Viewer | undefined} */
  #viewer;
  /** @type {import("../state.js").State | undefined} */
  #initial;
  #fetchSource;
  element = element("div", { class: "pane" });

  /**
   * @param {AbortSignal} signal Given when the pane is done with.
   * @param {import("../lines.js").FetchSource} fetchSource
   */
  constructor(signal, fetchSource) {
    this.#fetchSource = fetchSource;
    addEventListener("popstate", ({ state }) => state === SHOWN && this.#return(), { signal });
    addEventListener("themechange", () => this.followUrl(), { signal });
    addEventListener("keydown", (event) => this.#press(event), { signal });
    signal.addEventListener("abort", () => this.#viewer?.remove());
  }

  get hasGraph() {
    return this.#viewer !== undefined;
  }

  /** @param {HTMLElement} notice */
  showNotice(notice) {
    this.#viewer?.remove();
    this.#viewer = undefined;
    // Saying the same again would restart its fading in, and a screen reader.
    if (!notice.isEqualNode(this.element.firstChild)) this.element.replaceChildren(notice);
    this.element.ariaBusy = "false";
  }

  /**
   * The graph that is there stays, dimmed, until the next one comes.
   * @param {HTMLElement} notice
   */
  showLoading(notice) {
    if (!this.#viewer) this.showNotice(notice);
    this.element.ariaBusy = "true";
  }

  /** @param {import("../graph.js").Graph} sent */
  showGraph(sent) {
    const [source, subtitle] = [sent.source, sent.subtitle].map(inOwnZone);
    const graph = { ...sent, source, subtitle, notes: sent.notes.map(inOwnZone) };
    this.element.ariaBusy = "false";
    if (this.#viewer?.replace(graph)) return;
    this.#viewer?.remove();
    this.#viewer = new Viewer(graph, { passesTrunk: true, fetchSource: this.#fetchSource });
    this.#initial = initialState(graph);
    this.#viewer.onChange = (state) => this.#note(state);
    this.element.replaceChildren(this.#viewer.element);
    this.followUrl();
  }

  followUrl() {
    if (!this.#initial) return;
    const state = stateFromText(location.hash.slice(1), this.#initial);
    this.#viewer?.show({ ...state, theme: theme.name });
  }

  /** @param {Partial<import("../state.js").State>} changes */
  change(changes) {
    this.#viewer?.change(changes);
  }

  /** @param {string} label */
  reveal(label) {
    this.#viewer?.reveal(label);
  }

  // Back and Forward leave the search and the looks as they are.
  #return() {
    if (!this.#viewer || !this.#initial) return;
    const arrived = stateFromText(location.hash.slice(1), this.#initial);
    this.#note(afterStep(this.#viewer.state, arrived));
  }

  /** @param {import("../state.js").State} state */
  #note(state) {
    if (!this.#initial) return;
    const given = new URLSearchParams(stateToText({ ...state, theme: "" }, this.#initial));
    const changes = Object.fromEntries(Object.keys(state).map((it) => [it, given.get(it) ?? ""]));
    const isStep = STEP_KEYS.some((key) => changes[key] !== place.get(key));
    place.note(changes, isStep);
    if (state.theme !== theme.name) theme.name = state.theme;
  }

  /**
   * The viewer's keys work from anywhere, unless a control there has a use for them.
   * @param {KeyboardEvent} event
   */
  #press(event) {
    const { target, key } = event;
    if (!this.element.isConnected || !(target instanceof Element)) return;
    const isOthers = key === "Enter" ? target !== document.body : target.matches("input, select");
    if (!isOthers) this.#viewer?.press(event);
  }
}
