// One job of a live host on the stage: its state, its growing graph, and its controls.
import { element } from "../dom.js";
import { failureOf, follow, post } from "./api.js";
import { place } from "./place.js";
import { Latest, untilHidden } from "./tasks.js";
import { control, failureNotice, notice } from "./widgets.js";
import { counted, duration, isActive, isEndless, jobTitle, sentence } from "./words.js";

/** @typedef {import("./api.js").Job} Job */

const LAST_SECONDS = [60, 300, 900];
// Of a job that has run for longer than this, only so much is shown at first.
const RECENT_SECONDS = 300;
const RETRY_MS = 3000;

const lastSeconds = () => place.get("last").replace("all", "");

export class JobWatch {
  /** @type {Job | undefined} */
  #job;
  #source;
  #stage;
  #following = new Latest();
  #state = element("span", { class: "pill" });
  #title = element("b", { class: "clipped" });
  #progress = element("progress", { max: "100", "aria-label": "Progress" });
  #remark = element("span", { class: "remark clipped" });
  #stop = control("Stop", "End the job, and keep what it has", () => this.#stopJob());
  #parts = ["all", ...LAST_SECONDS.map(String)].map((last) => {
    const text = last === "all" ? "All" : `Last ${duration(Number(last) * 1000)}`;
    return Object.assign(
      control(text, "", () => place.go({ last })),
      { value: last },
    );
  });
  #last = element("div", { class: "tabs" }, ...this.#parts);
  #keep = control("Keep", "Store these minutes as a job of their own", () =>
    this.#start(`from=${this.#job?.id} last=${lastSeconds()}`),
  );
  #again = control("Run again", "Start the same request", () => this.#start(this.#job?.request));
  /** @type {(job: Job) => void} */
  onNews = () => {};

  /**
   * @param {string} source
   * @param {import("./stage.js").Stage} stage
   */
  constructor(source, stage) {
    this.#source = source;
    this.#stage = stage;
    const controls = [this.#last, this.#keep, this.#stop, this.#again];
    stage.own.append(this.#state, this.#title, this.#progress, this.#remark, ...controls);
  }

  /** @param {string} job Its id, its name or "latest". */
  async show(job) {
    const stage = this.#stage;
    const query = { source: this.#source, job, last: lastSeconds() };
    stage.choose(query);
    const signal = this.#following.begin([query, stage.isComparing && place.baseline()]);
    if (!signal) return;
    stage.cancel();
    const waiting = notice("loading", `Asking ${this.#source}`);
    if (job === this.#job?.id) {
      stage.pane.showLoading(waiting);
    } else {
      this.#describe(undefined);
      stage.pane.showNotice(waiting);
    }
    while (!(await this.#follow(query, signal))) await untilHidden(false, signal);
  }

  /**
   * An upload ends after the job has been followed to its end.
   * @param {Job[]} jobs
   */
  refresh(jobs) {
    const job = jobs.find(({ id }) => id === this.#job?.id);
    if (job && this.#job?.state === "uploading" && !isActive(job)) this.#describe(job);
  }

  end() {
    this.#following.end();
    this.#job = undefined;
    this.#stage.cancel();
  }

  /**
   * Returns false if it should be called again, once the tab is visible.
   * @param {import("./api.js").Query} query
   * @param {AbortSignal} outer
   */
  async #follow(query, outer) {
    const attempt = new AbortController();
    const signal = AbortSignal.any([outer, attempt.signal]);
    if (!document.hidden) untilHidden(true, signal).then(() => attempt.abort());
    try {
      for await (const { job, graph } of follow(query, signal)) {
        if (signal.aborted) break;
        if (job) this.#takeJob(job);
        if (graph) this.#takeGraph(graph);
        if (document.hidden && this.#job && isActive(this.#job)) attempt.abort();
      }
      return outer.aborted || !signal.aborted;
    } catch (thrown) {
      if (signal.aborted) return outer.aborted;
      const mayPass = this.#showFailure(thrown);
      if (mayPass) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      return outer.aborted || !mayPass;
    } finally {
      attempt.abort();
    }
  }

  /**
   * Returns whether trying again may help.
   * @param {unknown} thrown
   */
  #showFailure(thrown) {
    const { pane } = this.#stage;
    const mayPass = ["failed", "busy", "unreachable"].includes(failureOf(thrown).kind);
    const job = this.#job;
    if (mayPass && pane.hasGraph) {
      this.#state.textContent = this.#state.dataset.state = "disconnected";
      this.#stage.complain(thrown);
    } else if (job?.error) {
      pane.showNotice(notice("failed", "The job failed", sentence(job.error)));
    } else {
      const remedy = mayPass ? "Trying again\u2026" : "Choose another job, or start a new one.";
      pane.showNotice(failureNotice("No graph", thrown, remedy));
    }
    return mayPass;
  }

  /** @param {Job} job */
  #takeJob(job) {
    const isFirstNews = !this.#job;
    const isLong = Date.now() - Date.parse(job.start ?? "") > RECENT_SECONDS * 1000;
    if (isFirstNews && isLong && isActive(job) && isEndless(job) && !place.get("last")) {
      place.note({ last: String(RECENT_SECONDS) });
      this.show(place.get("job"));
    }
    this.#describe(job);
    this.onNews(job);
    const { pane, isComparing } = this.#stage;
    if (pane.hasGraph) return;
    if (job.state === "queued") {
      pane.showNotice(notice("loading", "Queued", "It starts when one of the running jobs ends."));
    } else if (job.state === "running" && isComparing) {
      pane.showNotice(notice("loading", "Sampling", "The comparison follows the first samples."));
    } else if (job.state === "running") {
      const remedy = "A process that stays idle gives none: put load on it, or try another kind.";
      pane.showNotice(notice("loading", "Waiting for the first samples", remedy));
    }
  }

  /** @param {import("../graph.js").Graph} graph */
  #takeGraph(graph) {
    const stage = this.#stage;
    if (!stage.isComparing) return stage.pane.showGraph(graph);
    // A difference is drawn anew from the start, so only the first and the last are asked for.
    if (this.#job && !isActive(this.#job)) stage.cancel();
    stage.load();
  }

  /** @param {Job | undefined} job */
  #describe(job) {
    this.#job = job;
    this.#stage.own.hidden = !job;
    if (!job) return;
    const isRunning = job.state === "running";
    this.#state.textContent = this.#state.dataset.state = job.state;
    this.#title.textContent = jobTitle(job);
    this.#title.title = job.request;
    this.#progress.hidden = !isRunning || isEndless(job);
    this.#progress.value = job.progress;
    this.#remark.textContent = isRunning ? counted(job.samples, "sample") : job.upload;
    this.#stop.hidden = !isActive(job);
    this.#last.hidden = !isEndless(job) || !job.start;
    for (const part of this.#parts)
      part.ariaPressed = String(part.value === (lastSeconds() || "all"));
    this.#keep.hidden = !isRunning || !lastSeconds();
    this.#again.hidden = isActive(job);
  }

  #stopJob() {
    const query = { source: this.#source, job: this.#job?.id ?? "" };
    post("stop", query).catch((thrown) => this.#stage.complain(thrown));
  }

  /** @param {string} [request] */
  async #start(request) {
    const source = this.#source;
    try {
      const { job } = await post("start", { source }, request);
      if (this.#stage.element.isConnected) place.go({ job: job.id, last: "" });
    } catch (thrown) {
      this.#stage.complain(thrown);
    }
  }
}
