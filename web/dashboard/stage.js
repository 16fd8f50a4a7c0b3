// A graph, with what can be done to any graph: compare, download, share.
import { element, refill } from "../dom.js";
import { download, failureOf, get } from "./api.js";
import { Pane } from "./pane.js";
import { asBaseline, place } from "./place.js";
import { Latest } from "./tasks.js";
import { control, failureNotice, notice } from "./widgets.js";
import { duration, isActive, sentence, stretch } from "./words.js";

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
// A sample counts from the start of its tick, which may be before its job's.
const TICK_MS = 20;

export class Stage {
  /** @type {Query} */
  #choice = {};
  /** @type {{ route: string, query: Query } | undefined} What is drawn, if not the choice. */
  #other;
  /** @type {Query | undefined} The times of the graph, once it is that of the choice. */
  #times;
  #formats;
  #loading = new Latest();
  /** @type {"" | "loading" | "outdated"} */
  #progress = "";
  #said = "";
  #toastTimer = 0;
  #toast = element("div", { class: "toast", role: "status" });
  #banner = element("div", { class: "banner row", hidden: "" });
  #menu = element("div", { class: "menu" });
  #downloads = element("details", {}, element("summary", { class: "control" }, "Download"));
  #compare = control("Compare", "Make this the baseline, and then choose another", () =>
    place.go(asBaseline(this.#fixed ?? {})),
  );
  #share = control("Copy link", "Copy a link to this view", () => this.#copyLink());
  #actions = element("div", { class: "row last" });
  /** The page's own controls and words, before the common ones. */
  own = element("div", { class: "row own" });
  /** @type {(base: Query) => string | undefined} A name for a baseline, if the page knows one. */
  nameOf = () => undefined;
  /** @type {{ id: string, isActive: boolean } | undefined} The host's job that is chosen. */
  #job;

  /**
   * @param {import("./api.js").Format[]} formats
   * @param {AbortSignal} signal Given when the page is closed.
   */
  constructor(formats, signal) {
    this.#formats = formats;
    this.pane = new Pane(signal, (frame) => this.#fetchSource(frame, signal));
    this.#downloads.append(this.#menu);
    this.#actions.append(this.#compare, this.#downloads, this.#share);
    const bar = element("div", { class: "row bar" }, this.own, this.#actions);
    const parts = [bar, this.#banner, this.pane.element, this.#toast];
    this.element = element("section", { class: "stage" }, ...parts);
    this.#closeMenuWhenLeft(signal);
    signal.addEventListener("abort", () => this.#loading.end());
  }

  /**
   * The choice in terms that will mean the same samples later: no "latest", and no "so far" or
   * "last minute" of a job that goes on. There are none until its graph has come.
   * @returns {Query | undefined}
   */
  get #fixed() {
    const choice = { ...this.#choice, ...(this.#job && { job: this.#job.id }) };
    if (!this.#job?.isActive || this.#choice.from) return choice;
    return this.#times && { ...choice, last: "", ...this.#times };
  }

  /** Whether there is a baseline, and it is not what is chosen. */
  get isComparing() {
    const same = JSON.stringify(place.baseline()) === JSON.stringify(asBaseline(this.#choice));
    return place.get("base.source") !== "" && !same && !this.#other;
  }

  /** @returns {Query} */
  get #query() {
    return { ...this.#choice, ...(this.isComparing ? place.baseline() : {}) };
  }

  /**
   * Says what the actions apply to; none for {}.
   * @param {Query} choice
   * @param {{ route: string, query: Query }} [other] For a graph that the page fetches itself.
   */
  choose(choice, other) {
    if (JSON.stringify(choice) !== JSON.stringify(this.#choice)) this.#times = undefined;
    [this.#choice, this.#other] = [choice, other];
    this.#actions.hidden = !choice.source;
    this.#compare.hidden = other !== undefined;
    const formats = this.#formats.filter(({ name }) =>
      other ? name === "svg" : !this.isComparing || DIFFERENCE_FORMATS.includes(name),
    );
    refill(this.#menu, ...formats.map((format) => this.#menuItem(format)));
    this.#updateActions();
    this.pane.followUrl();
  }

  /** @param {import("./api.js").Job | undefined} job */
  setJob(job) {
    this.#job = job && { id: job.id, isActive: isActive(job) };
    this.#updateActions();
  }

  #updateActions() {
    const isBaseline = place.get("base.source") !== "" && !this.isComparing;
    this.#compare.disabled = isBaseline || !this.#fixed;
    this.#share.disabled = Boolean(this.#choice.last) && !this.#fixed;
    this.drawBanner();
  }

  /** @param {import("../graph.js").Graph} graph */
  showGraph(graph) {
    const [from, to] = [graph.from - (graph.from % TICK_MS), graph.to];
    this.#times = to > from ? { from: String(from), to: String(to) } : undefined;
    this.#updateActions();
    this.pane.showGraph(graph);
  }

  /** Fetches and shows the chosen graph, unless it is there already. */
  async load(isQuiet = false) {
    const query = this.#query;
    const signal = this.#loading.begin(query);
    if (!signal) return;
    this.#progress = "loading";
    if (!isQuiet) this.pane.showLoading(notice("loading", "Drawing the graph"));
    /** @type {[PromiseSettledResult<import("../graph.js").Graph>]} */
    const [outcome] = await Promise.allSettled([
      get("profile", { ...query, format: "viewer" }, signal),
    ]);
    if (signal.aborted) return;
    if (outcome.status === "fulfilled") {
      this.showGraph(outcome.value);
    } else {
      this.#loading.end();
      const retry = control("Try again", "", () => this.load());
      this.pane.showNotice(failureNotice("No graph", outcome.reason, retry));
    }
    this.#finishLoading();
  }

  #finishLoading() {
    const isOutdated = this.#progress === "outdated";
    this.#progress = "";
    if (isOutdated) this.reload();
  }

  /** For a job that has grown. A graph that is on its way is waited for, or none might ever come. */
  reload() {
    if (this.#progress) return void (this.#progress = "outdated");
    this.#loading.end();
    this.load(true);
  }

  /** Leaves the pane to the page. */
  cancel() {
    this.#loading.end();
    this.#progress = "";
  }

  /**
   * @param {string} frame
   * @param {AbortSignal} signal
   */
  async #fetchSource(frame, signal) {
    try {
      /** @type {import("../lines.js").Listing} */
      const { whole, files } = await get("lines", { ...this.#choice, function: frame }, signal);
      return { whole, files: files.map((it) => ({ ...it, note: it.note && sentence(it.note) })) };
    } catch (thrown) {
      throw new Error(sentence(failureOf(thrown).message), { cause: thrown });
    }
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
    const base = place.baselineAsChoice();
    this.#banner.hidden = !base.source || this.#other !== undefined;
    if (!base.source) return;
    const range = base.from && base.to && stretch({ from: +base.from, to: +base.to });
    const name = this.nameOf(base) ?? `${base.source}, ${range || `job ${base.job}`}`;
    const part = base.last && `, last ${duration(+base.last * 1000)}`;
    const heading = `Baseline: ${name}${part}.`;
    const hint = !this.isComparing
      ? "Now choose another job or range, on any source."
      : this.#overlaps(base)
        ? "The two share some of their samples: wait, or choose another job or range."
        : "Red has grown since, as a share of the whole, and blue has shrunk.";
    const swap = () => {
      const span = place.get("base.source") === this.#choice.source ? place.get("span") : "";
      const fixed = this.#fixed;
      if (fixed)
        place.go({ ...place.baselineAsChoice(), span, heat: "", only: "", ...asBaseline(fixed) });
    };
    // A click is lost on a button that is replaced while it is down.
    if (this.#said === heading + hint) return;
    this.#said = heading + hint;
    refill(
      this.#banner,
      element("span", { class: "own" }, element("b", {}, heading), ` ${hint}`),
      ...(this.isComparing ? [control("Swap", "Exchange the two", swap)] : []),
      control("End comparison", "", () => place.go(asBaseline({}))),
    );
  }

  /** @param {Query} base */
  #overlaps({ source, job, keys, from, to }) {
    const [fixed, times] = [this.#fixed, this.#times];
    const isSame = source === fixed?.source && job === fixed.job && keys === (fixed.keys ?? "");
    return isSame && times !== undefined && +from < +times.to && +times.from < +to;
  }

  /** @param {import("./api.js").Format} format */
  #menuItem({ name, extension }) {
    const save = () => {
      this.#downloads.open = false;
      const { route, query } = this.#other ?? { route: "profile", query: this.#query };
      download(route, { ...query, format: name }).catch((thrown) => this.complain(thrown));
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
      // A link to all of a running job goes on following it.
      const { job = "", last = "", from = "", to = "" } = this.#fixed ?? {};
      const times = this.#choice.last ? { last, from, to } : undefined;
      await navigator.clipboard.writeText(place.address({ ...(this.#job && { job }), ...times }));
      this.say("Link copied. It holds no token: whoever opens it needs that too.");
    } catch {
      this.say("The browser refused. Copy the address bar, which holds the same link.");
    }
  }
}
