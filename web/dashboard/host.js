// The page of a live host: its jobs, and beside them one job or the form for a new one.
import { element } from "../dom.js";
import { failureOf, get } from "./api.js";
import { wholeSeconds } from "./coverage.js";
import { JobList } from "./joblist.js";
import { OrderForm } from "./order.js";
import { place } from "./place.js";
import { Stage } from "./stage.js";
import { Latest, repeat } from "./tasks.js";
import { JobWatch } from "./watch.js";
import { arrange } from "./widgets.js";
import { jobTitle, moment, sentence, stretch } from "./words.js";

/** @typedef {import("./api.js").Job} Job */

const PAUSE_MS = 3000;

export class HostPage {
  /** @type {Job[]} */
  #jobs = [];
  #life = new AbortController();
  #ordering = new Latest();
  #new = element("a", { class: "control primary" }, "New profile");
  #main = element("main", { class: "main" });
  #list;
  #form;
  #stage;
  #watch;

  /**
   * @param {string} source
   * @param {import("./api.js").About} about
   */
  constructor(source, about) {
    const { signal } = this.#life;
    this.source = source;
    this.#list = new JobList((job) => place.link({ source, job: job.id }), this.#new);
    this.#form = new OrderForm(source, about.kinds);
    this.#stage = new Stage(about.formats, signal);
    this.#stage.nameOf = (base) => this.#nameOf(base);
    this.#watch = new JobWatch(source, this.#stage);
    this.#watch.onNews = (job) => {
      this.#list.mark(job.id);
      const others = this.#jobs.filter(({ id }) => id !== job.id);
      this.#takeJobs([...others, job].sort((a, b) => (a.id < b.id ? -1 : 1)));
    };
    this.elements = [this.#list.element, this.#main];
    repeat(PAUSE_MS, signal, async () => {
      try {
        const { jobs } = await get("jobs", { source }, signal);
        this.#takeJobs(jobs);
        this.#watch.refresh(jobs);
      } catch (thrown) {
        this.#list.say(sentence(failureOf(thrown).message));
      }
    });
  }

  show() {
    const job = place.get("job");
    this.#new.href = place.link({ source: this.source });
    this.#list.mark(job);
    arrange(this.#main, [job ? this.#stage.element : this.#form.element]);
    if (job) {
      this.#ordering.end();
      this.#watch.show(job);
      return;
    }
    this.#watch.end();
    const signal = this.#ordering.begin("form");
    if (signal) this.#form.open(signal);
  }

  close() {
    this.#life.abort();
    this.#ordering.end();
    this.#watch.end();
  }

  /** @param {Job[]} jobs */
  #takeJobs(jobs) {
    const isNews = jobs.length !== this.#jobs.length;
    this.#jobs = jobs;
    this.#list.fill(jobs, "No jobs yet. Those that you start are listed here.");
    if (isNews) this.#stage.drawBanner();
  }

  /** @param {import("./api.js").Query} base */
  #nameOf(base) {
    const job = this.#jobs.find(({ id }) => base.source === this.source && id === base.job);
    if (!job?.start) return undefined;
    const range = base.from && base.to && stretch(wholeSeconds({ from: +base.from, to: +base.to }));
    return `${jobTitle(job)}, ${range || moment(Date.parse(job.start))}`;
  }
}
