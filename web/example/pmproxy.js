// Takes a profile with nothing but pmproxy's REST API, and shows its graph.

const TIMEOUT_MS = 10_000;
// How long pmproxy, pmcd or the agent may be away while a job runs.
const OUTAGE_MS = 60_000;
const PAUSE_MS = 500;

const pause = () => new Promise((wake) => setTimeout(wake, PAUSE_MS));

/** An answer that asking again will not change. */
class Refusal extends Error {}

/** A connection to the agent: one of pmproxy's contexts, opened again if it has expired. */
class Agent {
  context = "";

  /**
   * @param {string} url
   * @param {string} token
   */
  constructor(url, token) {
    this.api = `${url.replace(/\/+$/, "")}/pmapi`;
    this.token = token;
  }

  /**
   * @param {string} path
   * @param {Record<string, string>} query
   * @param {string} [body]
   */
  async call(path, query, body) {
    const words = new URLSearchParams(this.context ? { context: this.context, ...query } : query);
    const options = {
      method: body ? "POST" : "GET",
      body,
      // PCP 6.3 garbles large replies as it compresses them. A browser asks for a range without
      // compression, and pmproxy sends it all.
      headers: { Range: "bytes=0-" },
      cache: /** @type {const} */ ("no-store"),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    };
    let response, text;
    try {
      response = await fetch(`${this.api}/${path}?${words}`, options);
      text = await response.text();
    } catch (cause) {
      const when = options.signal.aborted ? ` within ${TIMEOUT_MS / 1000} s` : "";
      throw new Error(`No pmproxy answers at ${this.api}${when}.`, { cause });
    }
    const reply = await new Response(text).json().catch(() => undefined);
    if (!(reply instanceof Object) || !("context" in reply || "success" in reply)) {
      throw new Error(
        `What answers at ${this.api} is not pmproxy (HTTP ${response.status}): check the address.`,
      );
    }
    if (reply.success === false) throw new Error(reply.message);
    return reply;
  }

  /**
   * @param {string} metric
   * @param {number | null} instance
   */
  async read(metric, instance = null) {
    const reply = await this.call("fetch", { names: `flamegraph.${metric}` });
    /** @type {{instance: number | null, value: string}[]} */
    const values = reply.values[0]?.instances ?? [];
    return values.find((each) => each.instance === instance)?.value ?? "";
  }

  /**
   * The value goes in the body, as logs keep URLs.
   * @param {string} control
   * @param {string} value
   */
  async store(control, value) {
    try {
      await this.call("store", { name: `flamegraph.control.${control}` }, value);
    } catch (error) {
      const reason = await this.read("control.error");
      throw reason ? new Refusal(reason) : error;
    }
  }

  async connect() {
    this.context = "";
    this.context = String((await this.call("context", { polltimeout: "10" })).context);
    if (this.token) await this.store("token", this.token);
  }

  /**
   * A hidden tab lets the context expire, and a network or a daemon may be away for a while. The
   * job goes on without them.
   * @template T
   * @param {() => Promise<T>} steps
   * @param {(error: Error) => void} onOutage
   */
  async persist(steps, onOutage) {
    for (let tries = 0, since = 0; ; tries++) {
      try {
        if (tries) await this.connect();
        return await steps();
      } catch (thrown) {
        const error = /** @type {Error} */ (thrown);
        since ||= Date.now();
        if (tries && (error instanceof Refusal || Date.now() - since > OUTAGE_MS)) throw error;
        if (tries) await pause().then(() => onOutage(error));
      }
    }
  }

  /** @param {string} job */
  async status(job) {
    const found = await this.call("indom", { name: "flamegraph.job.state", iname: job });
    const instance = found.instances[0]?.instance;
    if (instance === undefined) throw new Refusal(`The agent no longer has job ${job}.`);
    const [state, progress, url, error] = [
      await this.read("job.state", instance),
      await this.read("job.progress", instance),
      await this.read("job.url", instance),
      await this.read("job.error", instance),
    ];
    return { state, progress, url, error };
  }

  /**
   * A fetch gives up to 1 MiB.
   * @param {string} job
   */
  async svg(job) {
    for (let svg = ""; ;) {
      await this.store("select", `job=${job} offset=${svg.length}`);
      const part = await this.read("graph.svg");
      if (!part) throw new Error(`The graph of job ${job} cannot be read.`);
      svg += part;
      if (svg.length >= Number(await this.read("graph.size"))) return svg;
    }
  }
}

const form = /** @type {HTMLFormElement} */ (document.getElementById("flamegraph"));
const [startButton, stopButton, againButton] = form.getElementsByTagName("button");
const download = /** @type {HTMLAnchorElement} */ (document.getElementById("download"));
const [output] = form.getElementsByTagName("output");
const [frame] = form.getElementsByTagName("iframe");

// The job is also in the address, so that a reload can fetch it.
let job = new URLSearchParams(location.hash.slice(1)).get("job") ?? "";

let stopTrouble = "";

function newAgent() {
  const fields = new FormData(form);
  return new Agent(String(fields.get("url")), String(fields.get("token")).trim());
}

/** @param {string} svg */
function showGraph(svg) {
  for (const url of [frame.src, download.href]) URL.revokeObjectURL(url);
  frame.src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  // Without its type, it cannot be opened as a page of this origin.
  download.href = URL.createObjectURL(new Blob([svg], { type: "application/octet-stream" }));
  download.download = `${job}.svg`;
  frame.hidden = download.hidden = false;
}

/** @param {Agent} agent */
async function startJob(agent) {
  job = "";
  await agent.store("start", String(new FormData(form).get("request")));
  job = await agent.read("control.job");
  history.replaceState(null, "", `#${new URLSearchParams({ job })}`);
}

/**
 * Waits for the job's graph, and returns where it is stored.
 * @param {Agent} agent
 */
async function watchJob(agent) {
  const onOutage = (/** @type {Error} */ error) =>
    (output.value = `Waiting to reach job ${job} again. ${error.message}`);
  for (; ; await pause()) {
    const { state, progress, url, error } = await agent.persist(() => agent.status(job), onOutage);
    stopButton.hidden = state !== "running" && state !== "queued";
    // One that failed midway has a graph of what it had collected.
    if (state === "done" || (state === "failed" && url)) {
      showGraph(await agent.persist(() => agent.svg(job), onOutage));
    }
    if (state === "failed") throw new Refusal(error);
    if (state === "done") return url;
    output.value = `Job ${job} is ${state}: ${progress}%${stopTrouble}`;
  }
}

/**
 * A file on the agent's host stays text. A presigned URL's long signature is not shown.
 * @param {string} url
 */
function linkTo(url) {
  if (!/^https?:/.test(url)) return url;
  const link = document.createElement("a");
  return Object.assign(link, { href: url, textContent: url.split("?")[0], target: "_blank" });
}

/** @param {boolean} isNew Whether to start a job, rather than fetch the last one. */
async function run(isNew) {
  startButton.disabled = frame.hidden = download.hidden = againButton.hidden = true;
  output.value = "Starting";
  stopTrouble = "";
  try {
    const agent = newAgent();
    await agent.connect();
    if (isNew) await startJob(agent);
    const url = await watchJob(agent);
    output.replaceChildren("Done. Stored at ", linkTo(url));
  } catch (error) {
    output.value = `Failed: ${/** @type {Error} */ (error).message}`;
    againButton.hidden = !job || !frame.hidden;
  }
  startButton.disabled = false;
  stopButton.hidden = true;
}

// Over a connection of its own, so that its refusal is not mixed up with the watcher's.
async function stopJob() {
  const agent = newAgent();
  await agent.connect();
  await agent.store("stop", job);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  run(true);
});
againButton.addEventListener("click", () => run(false));
stopButton.addEventListener("click", () =>
  stopJob().catch((error) => (stopTrouble = `. Cannot stop it: ${error.message}`)),
);
againButton.hidden = !job;
startButton.disabled = false;
output.value = job ? `The last job was ${job}.` : "Ready.";
