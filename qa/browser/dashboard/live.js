// From the list of processes to a graph that grows, with a real process whose names are markup.
import assert from "node:assert/strict";
import { pmflamegraph } from "../harness.js";
import { scenario } from "../suite.js";
import { TARGET, download, jobs, openDashboard, place, samples } from "./page.js";

const IMAGE = "<img src=x onerror=alert(1)>";
const SCRIPT = "</script><script>alert(2)</script>";
const JOB_NAME = "<u id=evil>'a'</u>";

scenario("a job is started by keyboard, and grows under its zoom and search", async (open) => {
  const tab = await openDashboard(open);
  const { page } = tab;
  await tab.until(".jobs + .remark", "No jobs yet");
  await tab.until(".targets tbody", "<i id=evil>");
  await page.select("[name=seconds]", "0");
  // The kernel's frames would make the rows move under the pointer.
  await page.type('[aria-label="More keys"]', `hz=499 stacks=user name="${JOB_NAME}"`);
  await page.type(".order [type=search]", "EVIL");
  await tab.press("ArrowDown", "Enter");
  await tab.until(".flame", IMAGE);
  await tab.until(".flame", SCRIPT);
  assert.match(jobs()[0].request, new RegExp(`^pid=${TARGET} kind=cpu seconds=0 hz=499 `));

  await tab.click("main");
  await tab.search("onerror");
  const before = await samples(tab);
  while ((await samples(tab)) === before);
  // The field kept the focus.
  await page.keyboard.type("=");
  const check = async (shown) => {
    await shown.untilStatusHas("Function: main ");
    assert.deepEqual((await shown.frame(IMAGE)).classes, ["frame", "match"]);
    assert.deepEqual((await shown.frame(SCRIPT)).classes, ["frame", "faint"]);
    assert.equal(await shown.page.$eval(".search input", ({ value }) => value), "onerror=");
  };
  await check(tab);

  await tab.pressButton("Stop");
  await tab.until(".pill", "done");
  while ((await samples(tab)) !== jobs()[0].samples);
  await check(tab);
  await tab.until(".jobs [aria-current=true]", JOB_NAME);
  assert.equal(await page.$("#evil, .content img"), null);
  const folded = await download(tab, "Folded stacks", ".folded");
  assert.equal(folded, String(pmflamegraph(["get", "latest"])));

  await page.$eval(".flame", (frames) => frames.focus());
  await tab.hover("main");
  await tab.press("l");
  await tab.until(".lines", "hostile-names.c");
  await tab.until(".lines", "int main(");
  assert.match(await tab.text(".lines .hottest"), /% \d+ .*\(\);/);
  assert.equal(await page.$(".lines .doubt"), null);
  await tab.page.mouse.move(0, 0);
  await tab.press("l");

  const link = await page.evaluate(() => location.href);
  assert.doesNotMatch(link, /token/);
  await check(await open(link));
});

scenario("a container is picked with the pointer", async (open) => {
  const tab = await openDashboard(open);
  await tab.pressButton("Containers");
  await tab.until(".targets tbody", "c0ffee000000");
  await tab.page.click(".targets tbody tr", { count: 2 });
  await tab.until(".flame", IMAGE);
  await tab.pressButton("Stop");
  await tab.until(".pill", "done");
  assert.equal((await place(tab)).job, jobs()[1].id);
  assert.match(jobs()[1].request, /^container=c0ffee000000 /);
});
