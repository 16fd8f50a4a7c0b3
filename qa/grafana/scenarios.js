// qa/support/grafana.sh has started the server, and left replay's stacks in replayed.folded.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Code } from "@connectrpc/connect";
import { launch } from "../browser/harness.js";
import { connect, depthFirst } from "./client.js";

const { SITE, TOKEN, CPU, MIDNIGHT, SAMPLE_NS, SCREENSHOT } = process.env;
const times = { start: BigInt(MIDNIGHT), end: BigInt(MIDNIGHT) + 120_000n };
const all = { profileTypeID: CPU, labelSelector: "{}", ...times };
const backup = { ...all, labelSelector: '{service_name="backup"}' };
const replayed = readFileSync("replayed.folded", "utf8").trim().split("\n").sort();

for (const isBinary of [true, false]) {
  const client = connect(SITE, TOKEN, isBinary);
  const form = isBinary ? "protobuf" : "JSON";

  test(`in ${form}, every stack is replay's`, async () => {
    const { flamegraph } = await client.selectMergeStacktraces({ ...all, maxNodes: 1_000_000n });
    const leaves = depthFirst(flamegraph).filter((bar) => bar.self);
    assert.deepEqual(leaves.map((bar) => `${bar.stack} ${bar.self / SAMPLE_NS}`).sort(), replayed);
    const { series } = await client.selectSeries({ ...all, step: 15, groupBy: ["host"] });
    assert.deepEqual(
      series.map((one) => one.labels[0].value),
      ["web1", "web2"],
    );
    const sum = series.flatMap((one) => one.points).reduce((total, { value }) => total + value, 0);
    assert.equal(BigInt(sum), flamegraph.total);
    assert.equal(series[0].points[0].timestamp, times.start + 15_000n);
  });

  test(`in ${form}, types, labels and a comparison are understood`, async () => {
    const [type] = (await client.profileTypes(times)).profileTypes;
    assert.deepEqual([type.ID, type.name, type.sampleUnit], [CPU, "process_cpu", "nanoseconds"]);
    assert.ok((await client.labelNames({ matchers: ["{}"], ...times })).names.includes("unit"));
    const values = await client.labelValues({ name: "host", matchers: ['{pid="900"}'], ...times });
    assert.deepEqual(values.names, ["web1"]);
    const { labelsSet } = await client.series({ labelNames: ["service_name"], ...times });
    assert.deepEqual(
      labelsSet.map((set) => set.labels[0].value),
      ["backup", "servers"],
    );
    const { flamegraph } = await client.diff({ left: backup, right: all });
    assert.equal(flamegraph.leftTicks, 30n * 19n * BigInt(SAMPLE_NS));
    assert.equal(flamegraph.total, flamegraph.leftTicks + flamegraph.rightTicks);
  });

  test(`in ${form}, no data and errors are told apart`, async () => {
    const none = await client.selectMergeStacktraces({ ...all, labelSelector: '{host="none"}' });
    assert.equal(none.flamegraph, undefined);
    await assert.rejects(client.selectMergeStacktraces({ ...all, labelSelector: "{" }), {
      code: Code.InvalidArgument,
    });
    await assert.rejects(connect(SITE, "wrong", isBinary).profileTypes(times), {
      code: Code.Unauthenticated,
    });
  });
}

test("Grafana's panel draws a reply", async (context) => {
  const client = connect(SITE, TOKEN, true);
  const { flamegraph } = await client.selectMergeStacktraces({ ...all, maxNodes: 300n });
  const browser = await launch();
  context.after(() => browser.close());
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  // Grafana's code reads localStorage, which a page without an origin lacks.
  await page.goto(`file://${process.cwd()}/panel.html`);
  await page.evaluate(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    window.drawn = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
      window.drawn.push(text);
      fillText.call(this, text, ...place);
    };
  });
  await page.addScriptTag({ path: "panel.js" });
  assert.deepEqual(errors, []);
  const bars = depthFirst(flamegraph).map((bar) => ({ ...bar, callees: undefined }));
  await page.evaluate((given) => window.draw(given), bars);
  // The backup keeps a CPU busy for 30 s.
  await page.waitForFunction(() => window.drawn.some((text) => /backup \(30\.0 s\)/.test(text)), {
    timeout: 120_000,
  });
  await page.waitForFunction(() => /memcpy\s+15\.8 s/.test(document.body.innerText));
  if (SCREENSHOT) await page.screenshot({ path: SCREENSHOT });
  assert.deepEqual(errors, []);
});
