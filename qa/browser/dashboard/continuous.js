// An always-on job of the fake collector, live and in the archive that pmlogger is writing. Each of
// its restarts begins with 400 samples. READER is this host too, for a caller who may only read.
import assert from "node:assert/strict";
import { pmflamegraph } from "../harness.js";
import { scenario } from "../suite.js";
import { TARGET, api, drag, jobs, offered, openDashboard, place, samples, until } from "./page.js";

const named = (name, ...options) => jobs(...options).filter((job) => job.name === name);
const LIVE = "source=local&job=always";

// The count of all samples in the baseline, and in the other.
async function compared(tab) {
  await tab.until(".flamegraph header", "Shares, against");
  const counts = [];
  for (const start of ["(before: ", "all ("]) {
    await tab.press("b");
    const status = await tab.text(".status");
    counts.push(parseInt(status.split(start)[1]?.replaceAll(",", "")));
  }
  return counts;
}

scenario("a baseline and a link keep their minutes, while the comparison grows", async (open) => {
  const tab = await openDashboard(open, LIVE);
  await tab.until(".flame", "main");
  await tab.pressButton("Last 15 min");
  await tab.until(".bar [aria-pressed=true]", "Last 15 min");
  await samples(tab);
  // At one moment, so that no newer graph comes between.
  const shown = await tab.page.evaluate(() => {
    for (const button of document.querySelectorAll(".bar button")) {
      if (/Copy link|Compare/.test(button.textContent)) button.click();
    }
    const heading = document.querySelector(".flamegraph header").innerText;
    return Number(/(\d+) samples/.exec(heading.replaceAll(",", ""))[1]);
  });
  await tab.until(".banner", "The two share some of their samples");
  const [, first] = await compared(tab);
  await until(async () => (await compared(tab))[1] > Math.max(first, shown + 15));

  // A tenth of a second's samples may have come with the graph, but be of the time after it.
  const isAsShown = (count) =>
    assert.ok(count <= shown && count >= shown - 11, `${count}, ${shown}`);
  const [baseline] = await compared(tab);
  isAsShown(baseline);
  pmflamegraph([
    "record",
    `pid=${TARGET}`,
    "name=short",
    "title=start,stacks:30,run,finish",
    "seconds=0.2",
  ]);
  // The list may still have it as running, and so in another place.
  await tab.until('.jobs [data-state="done"]', "short");
  await tab.page.click('.jobs [data-state="done"]');
  await tab.until(".flamegraph header", "short");
  await until(async () => (await compared(tab))[1] === named("short")[0].samples);
  assert.equal((await compared(tab))[0], baseline);

  const copy = await open(await tab.page.evaluate(() => globalThis.copied));
  assert.equal(await samples(copy), baseline);
  const { job } = await place(copy);
  const expired = await api(`profile?source=local&job=${job}&from=1000&to=2000`);
  assert.match(expired.error.message, /holds only the last minutes/);
});

scenario("the last minutes go on across a restart, and are kept once", async (open) => {
  const tab = await openDashboard(open, `${LIVE}&last=300&search=^work_0$`);
  await tab.until(".result", "(1 sample,");
  assert.deepEqual((await offered(tab)).slice(-2), ["Keep", "Stop"]);
  const [first] = named("always");
  await tab.pressButton("Stop");
  await tab.until(".result", "(2 samples");
  assert.equal((await place(tab)).job, named("always")[1].id);

  const ended = await openDashboard(open, `source=local&job=${first.id}`);
  await ended.until(".jobs", "until stopped");
  await samples(ended);
  assert.ok(!(await offered(ended)).includes("Run again"));
  await ended.page.click('.jobs [data-state="running"]');
  await ended.until(".bar [aria-pressed=true]", "Last 5 min");
  await ended.until(".notes", "sum of 2 jobs");

  await ended.page.click('[title^="Store these minutes"]', { count: 2 });
  await ended.until(".pill", "done");
  assert.equal(await ended.text(".bar b"), "always-kept");
  assert.ok((await samples(ended)) >= 400 + named("always")[0].samples);
  assert.deepEqual(await offered(ended), []);
  assert.equal(jobs().filter(({ request }) => request.includes("from=")).length, 1);

  const reader = await openDashboard(open, `source=${process.env.READER}&job=always`);
  await reader.until(".pill", "running");
  assert.ok(!(await offered(reader)).includes("Stop"));
});

scenario("the archive passes over a kept job, and knows what is yet to be logged", async (open) => {
  await until(() => named("always-kept", "-a", "log")[0]?.state === "done");
  const [first, second] = named("always", "-a", "log");
  const [short] = named("short", "-a", "log");
  const start = Math.floor(Date.parse(first.start) / 1000) * 1000;
  const pending = Date.parse(second.start) + 1000;
  await until(async () => (await api("timeline?source=log")).to > pending + 2000);
  const end = (await api("timeline?source=log")).to;
  const across = (time) => (time - start) / (end - start);

  const tab = await openDashboard(open, `source=log&span=${start}-${end}`);
  assert.equal(await samples(tab), first.samples);
  await drag(tab, ".timeline .plot", [0.001, 0.3], [across(Date.parse(first.end) - 1000), 0.3]);
  await tab.until(".heat figcaption", "drag from one cell");
  assert.equal(await tab.text(".heat .overlay"), "");
  assert.ok((await samples(tab)) >= 400);

  await tab.page.click(".lanes i:nth-child(2)");
  await tab.until(".flamegraph header", `${short.samples} samples`);
  await tab.page.click(".jobs [title*='from=']");
  await tab.until(".flamegraph header", `${first.samples.toLocaleString("en")} samples`);

  await drag(tab, ".timeline .plot", [across(pending + 1000), 0.3], [0.999, 0.3]);
  await tab.until(".pane", "Not in the archive yet");
  await until(async () => (await api("timeline?source=log")).to > end);
  await tab.pressButton("Read again");
  await until(async () => Number((await place(tab)).span.split("-")[1]) > end);
});
