// One job of a live host on the stage: its state, its growing graph, and its controls.
import { element } from "../dom.js";
import { failureOf, follow, post } from "./api.js";
import { wholeSeconds } from "./coverage.js";
import { place } from "./place.js";
import { Latest, untilHidden } from "./tasks.js";
import { commitControl, control, failureNotice, notice } from "./widgets.js";
import { counted, duration, isActive, isEndless, isKept, isRestart } from "./words.js";
import { jobTitle, quoted, sentence, stretch } from "./words.js";

/** @typedef {import("./api.js").Job} Job */

const LAST_SECONDS = [60, 300, 900];
// Of a job that has run for longer than this, only so much is shown at first.
const RECENT_SECONDS = 300;
const RETRY_MS = 3000;
// With "-kept", within the 128 bytes that a name may have.
const KEPT_NAME_LETTERS = 30;
const NO_TIMES = { from: "", to: "" };

const lastSeconds = () => place.get("last").replace("all", "");

export class JobWatch {
  /** @type {Job | undefined} */
  #job;
  /** @type {Job[] | undefined} The host's, once they have been listed. */
  #jobs;
  /** @type {Set<string>} */
  #sawRunning = new Set();
  #mayStop = false;
  #hasHadGraph = false;
  // Whether it is still open how much of the job to show at first.
  #isNew = false;
  #source;
  #stage;
  #following = new Latest();
  #state = element("span", { class: "pill" });
  #title = element("b", { class: "clipped" });
  #progress = element("progress", { max: "100", "aria-label": "Progress" });
  #remark = element("span", { class: "remark clipped" });
  #stop = commitControl("Stop", "End the job, and keep what it has", () => this.#stopJob());
  #parts = ["all", ...LAST_SECONDS.map(String)].map((last) => {
    const text = last === "all" ? "All" : `Last ${duration(Number(last) * 1000)}`;
    return Object.assign(
      control(text, "", () => place.go({ last, ...NO_TIMES })),
      { value: last },
    );
  });
  #last = element("div", { class: "tabs" }, ...this.#parts);
  #keep = commitControl("Keep", "Store these minutes as a job of their own", () => {
    const stem = [...(this.#job?.name ?? "")].slice(0, KEPT_NAME_LETTERS).join("");
    const name = stem && `name=${quoted(`${stem}-kept`)}`;
    return this.#start(`from=${this.#job?.id} last=${lastSeconds()} ${name}`);
  });
  #again = commitControl("Run again", "Start the same request", () =>
    this.#start(this.#job?.request),
  );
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
    const [from, to] = ["from", "to"].map((key) => place.get(key));
    const query = { source: this.#source, job, last: from ? "" : lastSeconds(), from, to };
    stage.choose(query);
    const signal = this.#following.begin([query, stage.isComparing && place.baseline()]);
    if (!signal) return;
    stage.cancel();
    this.#hasHadGraph = false;
    const waiting = notice("loading", `Asking ${this.#source}`);
    if (job === this.#job?.id) {
      stage.pane.showLoading(waiting);
    } else {
      this.#isNew = true;
      this.#describe(undefined);
      stage.pane.showNotice(waiting);
    }
    while (!(await this.#follow(query, signal))) await untilHidden(false, signal);
  }

  /**
   * Takes the host's list, which tells what following one job does not.
   * @param {Job[]} jobs
   */
  refresh(jobs) {
    this.#jobs = jobs;
    const shown = this.#job;
    if (!shown) return;
    const job = jobs.find(({ id }) => id === shown.id);
    const isUnfollowed = shown.state === "uploading" || place.get("from") !== "";
    this.#describe(job && isUnfollowed ? job : shown);
    this.#chooseFirstPart();
    this.#followRestart();
  }

  // The last minutes of a continuous request go on in its next job.
  #followRestart() {
    const [shown, jobs] = [this.#job, this.#jobs ?? []];
    if (!shown || !lastSeconds() || !this.#sawRunning.has(shown.id)) return;
    const ended = jobs.find(({ id }) => id === shown.id) ?? shown;
    const next = jobs.find((job) => isActive(job) && isRestart(job, ended));
    if (!next) return;
    this.#sawRunning.delete(shown.id);
    this.#job = next;
    place.note({ job: next.id });
    this.show(next.id);
  }

  #chooseFirstPart() {
    const job = this.#job;
    if (!job || !this.#isNew) return;
    this.#isNew = !this.#jobs;
    const isLong =
      Date.now() - Date.parse(job.start ?? "") > RECENT_SECONDS * 1000 ||
      this.#jobs?.some((earlier) => isRestart(job, earlier));
    if (!isLong || !isActive(job) || !isEndless(job) || place.get("last") || place.get("from"))
      return;
    place.note({ last: String(RECENT_SECONDS) });
    this.show(place.get("job"));
  }

  end() {
    this.#following.end();
    this.#describe(undefined);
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
      for await (const { job, mayStop, graph } of follow(query, signal)) {
        if (signal.aborted) break;
        this.#mayStop = mayStop ?? this.#mayStop;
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
    if (isActive(job)) this.#sawRunning.add(job.id);
    this.#describe(job);
    this.#chooseFirstPart();
    this.onNews(job);
    const { pane, isComparing } = this.#stage;
    if (pane.hasGraph || this.#hasHadGraph) return;
    if (job.state === "queued") {
      pane.showNotice(notice("loading", "Queued", "It starts when one of the running jobs ends."));
    } else if (job.state === "running" && job.kind === "heap") {
      const remedy = "The graph shows what is still held when the job ends. Stop ends it now.";
      pane.showNotice(notice("loading", "Watching allocations", remedy));
    } else if (job.state === "running" && isComparing) {
      pane.showNotice(notice("loading", "Sampling", "The comparison follows the first samples."));
    } else if (job.state === "running") {
      const remedy = "A process that stays idle gives none: put load on it, or try another kind.";
      pane.showNotice(notice("loading", "Waiting for the first samples", remedy));
    }
  }

  /** @param {import("../graph.js").Graph} graph */
  #takeGraph(graph) {
    this.#hasHadGraph = true;
    if (this.#stage.isComparing) this.#stage.reload();
    else this.#stage.showGraph(graph);
  }

  /** @param {Job | undefined} job */
  #describe(job) {
    this.#job = job;
    if (!job) this.#sawRunning.clear();
    this.#stage.setJob(job);
    this.#stage.own.hidden = !job;
    if (!job) return;
    const isRunning = job.state === "running";
    this.#state.textContent = this.#state.dataset.state = job.state;
    this.#title.textContent = jobTitle(job);
    this.#title.title = job.request;
    this.#progress.hidden = !isRunning || isEndless(job);
    this.#progress.value = job.progress;
    const times = { from: Number(place.get("from")), to: Number(place.get("to")) };
    const progress = isRunning ? counted(job.samples, "sample") : job.upload;
    this.#remark.textContent = times.from ? stretch(wholeSeconds(times)) : progress;
    this.#stop.hidden = !isActive(job) || !this.#mayStop;
    this.#last.hidden = !job.start || (!isEndless(job) && !times.from);
    const chosen = times.from ? "" : lastSeconds() || "all";
    for (const part of this.#parts) part.ariaPressed = String(part.value === chosen);
    this.#keep.hidden = !isRunning || !lastSeconds();
    const runsAgain = this.#jobs?.some((other) => isActive(other) && isRestart(other, job));
    this.#again.hidden = isActive(job) || isKept(job) || (runsAgain ?? true);
  }

  #stopJob() {
    const query = { source: this.#source, job: this.#job?.id ?? "" };
    return post("stop", query).catch((thrown) => this.#stage.complain(thrown));
  }

  /** @param {string} [request] */
  async #start(request) {
    const source = this.#source;
    try {
      const { job } = await post("start", { source }, request);
      if (this.#stage.element.isConnected) place.go({ job: job.id, last: "", ...NO_TIMES });
    } catch (thrown) {
      this.#stage.complain(thrown);
    }
  }
}
