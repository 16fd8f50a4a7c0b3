// The list of a source's jobs, newest first.
import { element } from "../dom.js";
import { arrange, field } from "./widgets.js";
import { counted, duration, isActive, isEndless, jobTitle, moment } from "./words.js";

/** @typedef {import("./api.js").Job} Job */

const MAX_SHOWN = 200;

/** @param {Job} job */
function outcome(job) {
  if (job.state === "running") return isEndless(job) ? "until stopped" : `${job.progress}%`;
  if (job.state !== "done" || !job.start || !job.end) return job.state;
  return duration(Date.parse(job.end) - Date.parse(job.start));
}

export class JobList {
  /** @type {Job[]} */
  #jobs = [];
  #current = "";
  /** @type {Map<string, HTMLAnchorElement>} */
  #links = new Map();
  #linkTo;
  #filter = field("Filter the jobs", "Filter jobs", "search");
  #list = element("nav", { class: "jobs", "aria-label": "Jobs" });
  #remark = element("p", { class: "remark" });

  /**
   * @param {(job: Job) => string} linkTo
   * @param {HTMLElement[]} above
   */
  constructor(linkTo, ...above) {
    this.#linkTo = linkTo;
    const parts = [...above, this.#filter, this.#list, this.#remark];
    this.element = element("aside", { class: "side" }, ...parts);
    this.#filter.addEventListener("input", () => this.#draw());
    this.#list.addEventListener("keydown", (event) => this.#press(event));
    this.say("Loading\u2026");
  }

  /**
   * @param {Job[]} jobs Oldest first.
   * @param {string} ifNone
   */
  fill(jobs, ifNone) {
    const ordered = [...jobs].reverse();
    this.#jobs = [...ordered.filter(isActive), ...ordered.filter((job) => !isActive(job))];
    this.#draw();
    if (!jobs.length) this.say(ifNone);
  }

  /** @param {string} remark */
  say(remark) {
    this.#remark.textContent = remark;
    this.#filter.hidden = !this.#jobs.length;
  }

  /** @param {string} id */
  mark(id) {
    this.#current = id;
    if (this.#jobs.length) this.#draw();
  }

  #draw() {
    const wanted = this.#filter.value.trim().toLowerCase();
    const matching = this.#jobs.filter(({ id, name, target, request, state, kind }) =>
      [id, name, target, request, state, kind].join(" ").toLowerCase().includes(wanted),
    );
    const shown = matching.slice(0, MAX_SHOWN);
    // The list is one stop for Tab, and the arrow keys move within it.
    const stop = shown.find(({ id }) => id === this.#current) ?? shown[0];
    this.#links = new Map(shown.map((job) => [job.id, this.#link(job, job === stop)]));
    arrange(this.#list, [...this.#links.values()]);
    const rest = matching.length - shown.length;
    if (rest) this.say(`${counted(rest, "older job")}: filter to find them.`);
    else this.say(shown.length ? "" : "No job matches.");
  }

  /**
   * @param {Job} job
   * @param {boolean} isTabStop
   */
  #link(job, isTabStop) {
    const link = this.#links.get(job.id) ?? element("a", {}, element("b"), element("small"));
    const facts = [job.kind, job.start && moment(Date.parse(job.start)), outcome(job)];
    link.children[0].textContent = jobTitle(job);
    link.children[1].textContent = facts.filter(Boolean).join(" \u00b7 ");
    link.href = this.#linkTo(job);
    link.title = [job.target, job.request, job.id].filter(Boolean).join("\n");
    link.dataset.state = job.state;
    link.ariaCurrent = String(job.id === this.#current);
    link.tabIndex = isTabStop ? 0 : -1;
    return link;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target } = event;
    if (!(target instanceof Element) || (key !== "ArrowDown" && key !== "ArrowUp")) return;
    const next = key === "ArrowDown" ? target.nextElementSibling : target.previousElementSibling;
    if (next instanceof HTMLElement) next.focus();
    event.preventDefault();
  }
}
