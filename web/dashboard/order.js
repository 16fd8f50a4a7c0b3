// The screen that starts a job: what to profile, and how.
import { element } from "../dom.js";
import { failureOf, post } from "./api.js";
import { place } from "./place.js";
import { TargetTable } from "./targets.js";
import { field, option } from "./widgets.js";
import { duration, quoted, sentence } from "./words.js";

const SECONDS = [5, 15, 30, 60, 300];
const RATES = [19, 99, 499, 999];

/** @type {Record<string, string | undefined>} */
const EXAMPLES = { function: "malloc", event: "cache-misses" };

/**
 * @param {string} text
 * @param {HTMLElement} input
 */
function labelled(text, input, look = "") {
  return element("label", { class: look }, element("span", {}, text), input);
}

/**
 * A bare number is a pid, and a bare name a process's.
 * @param {string} text
 */
function targetWords(text) {
  if (text.includes("=")) return text;
  return /^[\d,]+$/.test(text) ? `pid=${text}` : `comm=${quoted(text)}`;
}

export class OrderForm {
  #source;
  #kinds;
  #table = new TargetTable((target, isFinal) => {
    this.#target.value = target;
    this.#update();
    if (isFinal) this.#form.requestSubmit();
  });
  #target = field("Target", "pid=, comm=, container=, unit=, scope=host");
  #kind = element("select", { class: "control", name: "kind" });
  #needed = field("What the kind needs", "");
  #neededLabel = labelled("", this.#needed);
  #seconds = element("select", { class: "control", name: "seconds" });
  #rate = element("select", { class: "control", name: "hz" });
  #more = field("More keys", "name=before threads=yes");
  #start = element("button", { class: "control primary" }, "Start");
  #problem = element("p", { class: "bad", role: "alert" });
  #form = element("form", { class: "row how" });

  /**
   * @param {string} source
   * @param {import("./api.js").Kind[]} kinds
   */
  constructor(source, kinds) {
    this.#source = source;
    this.#kinds = kinds;
    for (const { name, title } of kinds) {
      this.#kind.append(option(name, title.replace(/ Flame Graph$/, "")));
    }
    this.#seconds.append(...SECONDS.map((it) => option(String(it), duration(it * 1000))));
    this.#seconds.append(option("0", "Until stopped"));
    this.#seconds.value = "15";
    this.#rate.append(option("", "Default"), ...RATES.map((it) => option(String(it), `${it} Hz`)));
    this.#form.append(
      labelled("Target", this.#target, "wide"),
      labelled("Kind", this.#kind),
      this.#neededLabel,
      labelled("Length", this.#seconds),
      labelled("Rate", this.#rate),
      labelled("More keys", this.#more, "wide"),
      this.#start,
    );
    this.#form.addEventListener("input", () => this.#update());
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
    const heading = element("h1", {}, `New profile on ${source}`);
    const parts = [heading, ...this.#table.elements, this.#form, this.#problem];
    this.element = element("section", { class: "order" }, ...parts);
    this.#update();
  }

  /** @param {AbortSignal} signal Given when the screen is left. */
  open(signal) {
    this.#table.watch(this.#source, signal);
    this.#table.filter.focus();
  }

  get #needs() {
    return this.#kinds[this.#kind.selectedIndex].needs;
  }

  #update() {
    const needs = this.#needs;
    this.#table.mark(this.#target.value.trim());
    this.#neededLabel.hidden = !needs;
    this.#neededLabel.children[0].textContent = needs.replace(/^./, (it) => it.toUpperCase());
    this.#needed.ariaLabel = needs;
    this.#needed.placeholder = EXAMPLES[needs] ?? "";
    this.#problem.textContent = "";
  }

  #request() {
    const typed = `${targetWords(this.#target.value.trim())} ${this.#more.value}`;
    const chosen = Object.entries({
      kind: this.#kind.value,
      seconds: this.#seconds.value,
      hz: this.#rate.value,
      ...(this.#needs ? { [this.#needs]: this.#needed.value.trim() } : {}),
    });
    // A key that was typed wins over a menu's.
    const words = chosen.filter(([key, value]) => value && !` ${typed}`.includes(` ${key}=`));
    return [...words.map(([key, value]) => `${key}=${quoted(value)}`), typed].join(" ");
  }

  async #submit() {
    if (this.#start.disabled) return;
    if (!this.#target.value.trim()) {
      this.#problem.textContent = "Pick a row above, or type a target.";
      return this.#target.focus();
    }
    const source = this.#source;
    this.#start.disabled = true;
    try {
      const { job } = await post("start", { source }, this.#request());
      if (this.element.isConnected) location.hash = place.link({ source, job: job.id });
    } catch (thrown) {
      const { message, advice } = failureOf(thrown);
      this.#problem.textContent = `${sentence(message)}\n${advice}`.trim();
    }
    this.#start.disabled = false;
  }
}
