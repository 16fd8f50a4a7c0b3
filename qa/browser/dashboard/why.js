// From a metric's spikes to a line of qa/workloads/python/exporter.py, with a real pmlogger.
import assert from "node:assert/strict";
import { scenario } from "../suite.js";
import { TARGET, api, download, isWiderThanWindow, openDashboard, samples } from "./page.js";

scenario("a metric's spikes lead to the function, and to its slow line", async (open) => {
  const metric = `proc.io.wchar[${TARGET}]`;
  const tab = await openDashboard(open);
  await samples(tab);
  await tab.page.type(".metric input", `${metric}\n`);
  await tab.until(".timeline figcaption", "byte/s");
  await tab.pressButton("Why?");
  await tab.until(".why", "association");
  assert.match(await tab.text(".why tr:nth-child(2)"), /^export_orders python3 .* serve \(/);
  assert.ok((await tab.page.$$(".highs i")).length >= 5);
  await tab.until(".flamegraph h1", metric);
  const found = (await tab.frames()).find(({ label }) => label.startsWith("export_orders "));
  const box = await (await tab.page.$(".flame")).boundingBox();
  assert.ok(found.y > box.y && found.y < box.y + box.height, "the finding is in view");
  await tab.page.mouse.move(found.x, found.y);
  await tab.until(".tooltip", "export_orders");
  assert.match(
    await tab.text(".tooltip"),
    /Total \d+ [\d.]+% [\d,]+ [\d.]+% \+\d+ samples against [\d.]+ . before/,
  );
  await tab.page.click(".why td button");
  await tab.until(".result", "Matched");
  await tab.until(".lines .hottest", "# the slow line");

  assert.match(await download(tab, "Interactive graph", ".svg"), /<title>export_orders /);
  const { causes } = await api(`why?metric=${encodeURIComponent(metric)}`);
  assert.equal(causes[0].function, "export_orders");
  await tab.resize(380, 700);
  assert.equal(await isWiderThanWindow(tab), false);
});
