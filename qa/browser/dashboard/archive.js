// The timeline and the heat map, on an archive of two jobs of the fake collector.
import assert from "node:assert/strict";
import { scenario } from "../suite.js";
import { api, drag, isWiderThanWindow, jobs, openDashboard, place, samples } from "./page.js";

const [first, second] = jobs("-a", "day");
const start = Math.floor(Date.parse(first.start) / 1000) * 1000;
const end = Math.ceil(Date.parse(second.end) / 1000) * 1000;
// With 5 s to spare on each side, so that a pointer can be put on a known second.
const SPAN = `span=${start - 5000}-${end + 5000}`;
const across = (time) => (time - start + 5000) / (end - start + 10_000);

async function untilDrawn(tab, from, to) {
  const graph = await api(`profile?from=${from}&to=${to}&format=viewer`);
  // In the browser's zone, as the charts are.
  const clock = new Date(graph.from + 345 * 60_000).toISOString().slice(11, 19);
  const source = graph.source.split(" UTC ")[1];
  await tab.until(".flamegraph header", `${clock} GMT+5:45 ${source} \u00b7 ${graph.quality}`);
  const shown = await place(tab);
  assert.deepEqual([shown.from, shown.to].map(Number), [from, to]);
}

scenario("it opens on the last job, and a drag draws its range", async (open) => {
  const tab = await openDashboard(open, SPAN);
  assert.equal(await samples(tab), second.samples);
  await tab.page.waitForSelector(".timeline path.user");
  assert.equal((await tab.page.$$(".lanes i")).length, 2);
  const plot = await (await tab.page.$(".timeline .plot")).boundingBox();
  await tab.page.mouse.move(plot.x + plot.width * across(start + 1500), plot.y + 20);
  // On a loaded machine the invented counters may have stood still just then.
  const { user } = (await api(`timeline?from=${start - 5000}&to=${end + 5000}`)).cpu;
  const use = user[Math.floor(across(start + 1500) * user.length)] ? "30% user, 10% system" : "";
  await tab.until(".timeline figcaption", `${use} \u00b7 first`);

  await tab.search("spin");
  await drag(tab, ".timeline .plot", [across(end - 500), 0.5], [across(start + 500), 0.5]);
  await untilDrawn(tab, start, end);
  assert.equal(await samples(tab), first.samples + second.samples);
  assert.match(await tab.text(".result"), /^Matched/);

  // From the 6th cell of the first second to the 41st of the next.
  await tab.until(".heat figcaption", "drag from one cell");
  const column = 1000 / (end - start);
  await drag(tab, ".heat .plot", [0.5 * column, 1 - 5.5 / 50], [1.5 * column, 1 - 40.5 / 50]);
  await untilDrawn(tab, start + 100, start + 1820);
  await tab.press("ArrowUp");
  await untilDrawn(tab, start + 120, start + 1840);
  await tab.page.reload();
  await untilDrawn(tab, start + 120, start + 1840);
  await tab.until(".heat figcaption", "click for all");
  await tab.page.click(".heat .plot");
  await untilDrawn(tab, start, end);

  await drag(tab, ".timeline .plot", [0.01, 0.5], [across(start - 2000), 0.5]);
  await tab.until(".pane", "Nothing was profiled then");
  await tab.page.click(".jobs a:last-child");
  await tab.until(".flamegraph header", `${first.samples} samples`);
  await tab.page.setViewport({ width: 380, height: 700 });
  assert.equal(await isWiderThanWindow(tab), false);
});

scenario("the timeline draws any metric, and says why one cannot be explained", async (open) => {
  const tab = await openDashboard(open, SPAN);
  await samples(tab);
  const field = await tab.page.$(".metric input");
  await field.focus();
  await tab.page.waitForSelector('#metrics [value="kernel.all.cpu.idle"]');
  await field.type("kernel.all.cpu.idel\n");
  await tab.until(".timeline .overlay", "kernel.all.cpu.idle");
  await field.click({ count: 3 });
  await field.type("kernel.all.cpu.user + kernel.all.cpu.idle\n");
  await tab.page.waitForSelector(".timeline path.user");
  const { series } = await api("timeline?metric=kernel.all.cpu.idle");
  assert.ok(Math.max(...series.values) > 100, series.units);
  await tab.pressButton("Why?");
  await tab.until(".pane", "No answer");
  await tab.page.goBack();
  assert.equal(await samples(tab), second.samples);
  assert.match((await place(tab)).metric, /user \+ kernel/);
});

scenario("the keys move a range, the timeline zooms, and ranges are compared", async (open) => {
  const tab = await openDashboard(open, `${SPAN}&from=${start}&to=${start + 1000}`);
  await untilDrawn(tab, start, start + 1000);
  await tab.page.waitForSelector(".timeline path.user");
  await tab.page.focus(".timeline .plot");
  await tab.press("ArrowRight");
  await untilDrawn(tab, start + 1000, start + 2000);
  await tab.pressButton("Zoom in");
  assert.equal((await place(tab)).span, `${start}-${start + 3000}`);
  await tab.pressButton("Compare");
  await tab.until(".banner", "Now choose");
  await tab.page.click(".jobs a:first-child");
  await tab.until(".flamegraph header", "Shares, against");
  assert.equal(await samples(tab), second.samples);
  await tab.page.type('[aria-label="Only these processes"]', "comm=nobody\n");
  await tab.until(".pane", "No samples match");
});
