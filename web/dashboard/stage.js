// A graph, with what can be done to any graph: compare, download, share.
import { element } from "../dom.js";
import { download, failureOf, get } from "./api.js";
import { Pane } from "./pane.js";
import { asBaseline, place } from "./place.js";
import { Latest } from "./tasks.js";
import { control, failureNotice, notice } from "./widgets.js";
import { duration, sentence, stretch } from "./words.js";

/** @typedef {import("./api.js").Query} Query */

/** @type {Record<string, string | undefined>} */
const FORMAT_WORDS = {
  svg: "Interactive graph",
  folded: "Folded stacks",
  pprof: "pprof",
  speedscope: "speedscope",
  json: "JSON tree",
  top: "Table of functions",
};
const DIFFERENCE_FORMATS = ["svg", "folded", "top"];
const TOAST_MS = 5000;

export class Stage {
  /** @type {Query} */
  #choice = {};
  #formats;
  #loading = new Latest();
  #toastTimer = 0;
  #toast = element("div", { class: "toast", role: "status" });
  #banner = element("div", { class: "banner row", hidden: "" });
  #menu = element("div", { class: "menu" });
  #downloads = element("details", {}, element("summary", { class: "control" }, "Download"));
  #compare = control("Compare", "Make this the baseline, and then choose another", () =>
    place.go(asBaseline(this.#choice)),
  );
  #actions = element("div", { class: "row last" });
  /** The page's own controls and words, before the common ones. */
  own = element("div", { class: "row own" });
  /** @type {(base: Query) => string | undefined} A name for a baseline, if the page knows one. */
  nameOf = () => undefined;

  /**
   * @param {import("./api.js").Format[]} formats
   * @param {AbortSignal} signal Given when the page is closed.
   */
  constructor(formats, signal) {
    this.#formats = formats;
    this.pane = new Pane(signal);
    this.#downloads.append(this.#menu);
    const share = control("Copy link", "Copy a link to this view", () => this.#copyLink());
    this.#actions.append(this.#compare, this.#downloads, share);
    const bar = element("div", { class: "row bar" }, this.own, this.#actions);
    const parts = [bar, this.#banner, this.pane.element, this.#toast];
    this.element = element("section", { class: "stage" }, ...parts);
    this.#closeMenuWhenLeft(signal);
    signal.addEventListener("abort", () => this.#loading.end());
  }

  /** Whether there is a baseline, and it is not what is chosen. */
  get isComparing() {
    const same = JSON.stringify(place.baseline()) === JSON.stringify(asBaseline(this.#choice));
    return place.get("base.source") !== "" && !same;
  }

  /** @returns {Query} */
  get #query() {
    return { ...this.#choice, ...(this.isComparing ? place.baseline() : {}) };
  }

  /**
   * Says what the actions apply to; none for {}.
   * @param {Query} choice
   */
  choose(choice) {
    this.#choice = choice;
    this.#actions.hidden = !choice.source;
    this.#compare.disabled = place.get("base.source") !== "" && !this.isComparing;
    const formats = this.#formats.filter(
      ({ name }) => !this.isComparing || DIFFERENCE_FORMATS.includes(name),
    );
    this.#menu.replaceChildren(...formats.map((format) => this.#menuItem(format)));
    this.drawBanner();
    this.pane.followUrl();
  }

  /** Fetches and shows the chosen graph, unless it is there already. */
  async load() {
    const query = this.#query;
    const signal = this.#loading.begin(query);
    if (!signal) return;
    this.pane.showLoading(notice("loading", "Drawing the graph"));
    let graph;
    try {
      graph = await get("profile", { ...query, format: "viewer" }, signal);
    } catch (thrown) {
      if (signal.aborted) return;
      this.#loading.end();
      const retry = control("Try again", "", () => this.load());
      return this.pane.showNotice(failureNotice("No graph", thrown, retry));
    }
    this.pane.showGraph(graph);
  }

  /** Leaves the pane to the page. */
  cancel() {
    this.#loading.end();
  }

  /** @param {string} words */
  say(words) {
    this.#toast.textContent = words;
    clearTimeout(this.#toastTimer);
    this.#toastTimer = setTimeout(() => (this.#toast.textContent = ""), TOAST_MS);
  }

  /** @param {unknown} thrown */
  complain(thrown) {
    this.say(sentence(failureOf(thrown).message));
  }

  drawBanner() {
    const base = Object.fromEntries(
      Object.entries(place.baseline()).map(([key, value]) => [key.replace("base.", ""), value]),
    );
    this.#banner.hidden = !base.source;
    if (!base.source) return;
    const range = base.from && base.to && stretch({ from: +base.from, to: +base.to });
    const name = this.nameOf(base) ?? `${base.source}, ${range || `job ${base.job}`}`;
    const part = base.last && `, last ${duration(+base.last * 1000)}`;
    const hint = this.isComparing
      ? "Red has grown since, as a share of the whole, and blue has shrunk."
      : "Now choose another job or range, on any source.";
    const swap = () => {
      const span = base.source === this.#choice.source ? place.get("span") : "";
      place.go({ ...base, span, heat: "", only: "", ...asBaseline(this.#choice) });
    };
    this.#banner.replaceChildren(
      element("span", { class: "own" }, element("b", {}, `Baseline: ${name}${part}.`), ` ${hint}`),
      ...(this.isComparing ? [control("Swap", "Exchange the two", swap)] : []),
      control("End comparison", "", () => place.go(asBaseline({}))),
    );
  }

  /** @param {import("./api.js").Format} format */
  #menuItem({ name, extension }) {
    const save = () => {
      this.#downloads.open = false;
      download({ ...this.#query, format: name }).catch((thrown) => this.complain(thrown));
    };
    const item = control(FORMAT_WORDS[name] ?? name, "", save, "quiet");
    item.append(element("small", {}, extension));
    return item;
  }

  /** @param {AbortSignal} signal */
  #closeMenuWhenLeft(signal) {
    const downloads = this.#downloads;
    /** @param {Event} event */
    const closeIfOutside = ({ target }) => {
      if (target instanceof Node && !downloads.contains(target)) downloads.open = false;
    };
    addEventListener("pointerdown", closeIfOutside, { signal });
    addEventListener("focusin", closeIfOutside, { signal });
    downloads.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || !downloads.open) return;
      event.preventDefault();
      downloads.open = false;
      downloads.querySelector("summary")?.focus();
    });
  }

  async #copyLink() {
    try {
      await navigator.clipboard.writeText(location.href);
      this.say("Link copied. It holds no token: whoever opens it needs that too.");
    } catch {
      this.say("The browser refused. Copy the address bar, which holds the same link.");
    }
  }
}
