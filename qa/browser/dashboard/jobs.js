// Tokens, hosts that fail, past jobs and other sites, with the fake collector and no proc agent.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { pmflamegraph } from "../harness.js";
import { scenario } from "../suite.js";
import { SITE, TARGET, TOKEN, download, isWiderThanWindow } from "./page.js";
import { jobs, openDashboard, place, samples } from "./page.js";

const { SILENT_HOST, DOWN_HOST } = process.env;

for (const [name, steps] of [
  ["before", "stacks:400"],
  ["after", "stacks:100,oddities"],
]) {
  pmflamegraph(["record", `pid=${TARGET}`, `name=${name}`, `title=start,${steps},finish`]);
}

scenario("a link without the token asks for it, and then opens", async (open) => {
  const tab = await openDashboard(open, "source=local&job=before&search=group_7", "");
  await tab.until(".notice", "needs its token");
  await tab.page.keyboard.type("wrong\n");
  await tab.until(".notice", "was refused");
  await tab.page.keyboard.type(`${SITE}/#token=${TOKEN}\n`);
  await tab.until(".result", "Matched 2.00%");
  assert.deepEqual(await tab.page.cookies(), []);
  await tab.page.goto(`${SITE}/#token=a-strangers-token&job=after`);
  await tab.until(".flamegraph header", "105 samples");
});

scenario("two past jobs are compared, and Back undoes each step", async (open) => {
  const tab = await openDashboard(open);
  await tab.until(".jobs", "before");
  assert.equal((await place(tab)).token, undefined);
  await tab.page.click(".jobs a:last-child");
  assert.equal(await samples(tab), 400);
  await tab.pressButton("Compare");
  await tab.until(".banner", "Now choose another job");
  await tab.page.focus(".jobs a:last-child");
  await tab.press("ArrowUp", "Enter");
  await tab.until(".flamegraph header", "Shares, against");
  assert.equal(await samples(tab), 105);
  assert.match(await tab.text(".banner"), /^Baseline: before, /);
  assert.match(
    await download(tab, "Folded stacks", ".folded"),
    /^fake;main;\[libx.so\+0x1f00] 0 3$/m,
  );
  await tab.pressButton("Swap");
  await tab.until(".flamegraph header", "400 samples");
  assert.match(await tab.text(".banner"), /^Baseline: after, /);
  await tab.page.goBack();
  await tab.until(".flamegraph header", "105 samples");
  await tab.pressButton("End comparison");
  await tab.until(".legend", "native");
});

scenario("each failure says what to do, and holds nothing else up", async (open) => {
  const tab = await openDashboard(open, `source=${SILENT_HOST}`);
  const { page } = tab;
  await tab.until(".targets", "Listing the processes");
  await page.select(".top select", DOWN_HOST);
  await tab.until(".targets", "check that it runs");
  await page.select(".top select", "local");
  await tab.until(".targets", "run ./Install in $PCP_PMDAS_DIR/proc there. A target can still be");
  await tab.pressButton("Start");
  await tab.until(".order .bad", "type a target");
  await page.keyboard.type("pdi=1\n");
  await tab.until(".order .bad", "did you mean");
  await page.click("[aria-label=Target]", { count: 3 });
  await page.keyboard.type(TARGET);
  await page.select("[name=kind]", "event");
  await tab.pressButton("Start");
  await tab.until(".order .bad", "kind=event needs event=");
  await page.type("[aria-label=event]", "cache-misses");
  await page.type('[aria-label="More keys"]', "title=fail\n");
  await tab.until(".pane", "The job failed The script says to fail.");
  assert.match(jobs().at(-1).request, new RegExp(`^pid=${TARGET} kind=event .*event=cache-misses`));
  for (const [kind, words] of [
    ["cpu", "Waiting for the first samples"],
    ["heap", "still held when the job ends"],
  ]) {
    const keys = [`pid=${TARGET}`, `kind=${kind}`, "seconds=0", "title=start,idle,finish"];
    const idle = String(pmflamegraph(["record", "--detach", ...keys])).trim();
    await page.goto(`${SITE}/#source=local&job=${idle}`);
    await tab.until(".pane", words);
    await tab.pressButton("Stop");
    await tab.until(".pane", "This profile has no stacks");
  }
  await page.goto(`${SITE}/#source=local&job=gone`);
  await tab.until(".pane", "Choose another job");
  await page.goto(`${SITE}/#source=elsewhere`);
  await tab.until(".content", "with -h or -a for it");
});

scenario("Back undoes a zoom but not a search, and two kinds are not compared", async (open) => {
  const tab = await openDashboard(open, "job=after");
  await samples(tab);
  await tab.click("main");
  await tab.search("libx");
  await tab.until(".result", "of main");
  await tab.page.goBack();
  await tab.until(".result", "Matched 2.86% of all");

  pmflamegraph([
    "record",
    `pid=${TARGET}`,
    "kind=offcpu",
    "name=waits",
    "title=start,stacks:9,finish",
  ]);
  await tab.pressButton("Compare");
  await tab.until(".jobs", "waits");
  await tab.page.click(".jobs a");
  await tab.until(".pane", "A cpu profile cannot be compared with");
});

scenario("the page follows the theme, and fits a narrow window", async (open) => {
  const tab = await openDashboard(open, "job=after");
  const { page } = tab;
  const themes = () => page.$$eval("[data-theme]", (all) => all.map((it) => it.dataset.theme));
  await samples(tab);
  assert.deepEqual(await themes(), ["light", "light"]);
  await tab.press("d");
  assert.deepEqual(await themes(), ["dark", "dark"]);
  await tab.pressButton("\u25d0");
  assert.deepEqual(await themes(), ["light", "light"]);
  await page.setViewport({ width: 380, height: 700 });
  assert.equal(await isWiderThanWindow(tab), false);
  await tab.pressButton("Jobs");
  await page.click(".side .primary");
  await page.waitForSelector(".order", { visible: true });
  assert.equal(await isWiderThanWindow(tab), false);
});

scenario("another site can neither start a job, read one, nor frame the page", async (open) => {
  const other = createServer((_, response) => response.end("<!doctype html>")).unref();
  await once(other.listen(0, "127.0.0.1"), "listening");
  const before = jobs().length;
  const tab = await open(`http://127.0.0.1:${other.address().port}/`);
  const tryAll = async (site, token, body) => {
    const start = `${site}/api/v1/start?source=local`;
    const headers = { Authorization: `Bearer ${token}` };
    const tries = await Promise.allSettled([
      fetch(start, { method: "POST", mode: "no-cors", credentials: "include", body }),
      fetch(start, { method: "POST", headers, body }),
      fetch(`${site}/api/v1/about`, { headers }),
    ]);
    const frame = Object.assign(document.createElement("iframe"), { src: site });
    await new Promise((resolve) => (document.body.appendChild(frame).onload = resolve));
    return tries.map(({ status }) => status);
  };
  const outcomes = await tab.page.evaluate(tryAll, SITE, TOKEN, `pid=${TARGET}`);
  assert.deepEqual(outcomes, ["rejected", "rejected", "rejected"]);
  assert.equal(jobs().length, before);
  assert.equal(await tab.page.frames()[1].$(".dashboard"), null);
  other.closeAllConnections();
});
