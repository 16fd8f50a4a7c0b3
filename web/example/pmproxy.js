// Takes a profile with nothing but pmproxy's REST API, and shows its graph.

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
      cache: /** @type {const} */ ("no-store"),
    };
    const response = await fetch(`${this.api}/${path}?${words}`, options).catch(() => {
      throw new Error(`No pmproxy answers at ${this.api}.`);
    });
    const reply = await response.json();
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
      throw reason ? new Error(reason) : error;
    }
  }

  async connect() {
    this.context = "";
    this.context = String((await this.call("context", { polltimeout: "10" })).context);
    if (this.token) await this.store("token", this.token);
  }

  /**
   * A hidden tab or a sleeping laptop lets the context expire. The job goes on without it.
   * @template T
   * @param {() => Promise<T>} steps
   */
  async persist(steps) {
    return steps().catch(() => this.connect().then(steps));
  }

  /** @param {string} job */
  async status(job) {
    const found = await this.call("indom", { name: "flamegraph.job.state", iname: job });
    const instance = found.instances[0]?.instance;
    if (instance === undefined) throw new Error(`The agent no longer has job ${job}.`);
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
const [button] = form.getElementsByTagName("button");
const [output] = form.getElementsByTagName("output");
const [frame] = form.getElementsByTagName("iframe");

/** @param {FormData} fields */
async function profile(fields) {
  const agent = new Agent(String(fields.get("url")), String(fields.get("token")).trim());
  await agent.connect();
  await agent.store("start", String(fields.get("request")));
  const job = await agent.read("control.job");
  for (;;) {
    const { state, progress, url, error } = await agent.persist(() => agent.status(job));
    if (state === "failed") throw new Error(error);
    if (state === "done") {
      const svg = await agent.persist(() => agent.svg(job));
      URL.revokeObjectURL(frame.src);
      frame.src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
      frame.hidden = false;
      return url;
    }
    output.value = `Job ${job} is ${state}: ${progress}%`;
    await new Promise((wake) => setTimeout(wake, 500));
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

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  button.disabled = frame.hidden = true;
  output.value = "Starting";
  await profile(new FormData(form)).then(
    (url) => output.replaceChildren("Done. Stored at ", linkTo(url)),
    (error) => (output.value = `Failed: ${error.message}`),
  );
  button.disabled = false;
});
