// The installed example page, against a real pmproxy. qa/system/pmproxy.sh sets the variables.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { scenario } from "./suite.js";

const { EXAMPLE_PAGE, PMPROXY_URL } = process.env;
const token = readFileSync("token", "utf8").trim();
const target = `pid=${process.pid}`;
const page = pathToFileURL(EXAMPLE_PAGE).href;

async function submit(tab, fields) {
  await tab.page.$eval(
    "form",
    (form, values) => {
      for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
      form.requestSubmit();
    },
    { url: PMPROXY_URL, token, ...fields },
  );
}

async function untilSaid(tab, start) {
  const says = (pattern) => new RegExp(pattern).test(document.querySelector("output").value);
  await tab.page.waitForFunction(says, { polling: 20 }, `^(${start}|Failed)`);
  return tab.page.$eval("output", (output) => output.value);
}

async function graphText(tab) {
  const frame = await tab.page.waitForFrame((each) => each.url().startsWith("blob:"));
  await frame.waitForSelector(".frame");
  return frame.$eval(".sheet", (sheet) => sheet.getRootNode().documentElement.textContent);
}

scenario("two clients at once each get their own graph, however large", async (open) => {
  const urls = [];
  const watch = (it) => it.on("request", (request) => urls.push(request.url()));
  const [large, small] = [await open(page, watch), await open(page, watch)];
  await Promise.all([
    submit(large, { request: `${target} name=the-large title=start,stacks:45000,finish` }),
    submit(small, { request: `${target} name=the-small seconds=0.5` }),
  ]);
  assert.match(await untilSaid(small, "Done"), /^Done. Stored at file:.*\.svg$/);
  assert.match(await graphText(small), /the-small/);
  await small.page.screenshot({ path: "page.png" });
  await large.page.bringToFront();
  const stored = new URL((await untilSaid(large, "Done")).replace("Done. Stored at ", ""));
  assert.ok(readFileSync(stored).length > 1 << 20);
  assert.match(await graphText(large), /the-large/);
  assert.ok(!urls.some((url) => decodeURIComponent(url).includes(token)));
});

scenario("refusals and failures are told in the agent's words", async (open) => {
  const tab = await open(page);
  for (const [fields, words] of [
    [{ token: "", request: target }, /^Failed: no permission: .*anonymous/],
    [{ token: "not-the-right-token", request: target }, /^Failed: no permission: that token/],
    [{ request: `${target} secnds=1` }, /did you mean 'seconds'/],
    [{ request: `${target} title=fail` }, /^Failed: .*the script says to fail/],
    [{ request: target, url: "http://no-such-host" }, /^Failed: No pmproxy answers/],
  ]) {
    await submit(tab, fields);
    assert.match(await untilSaid(tab, "Done"), words);
  }
});

scenario("a job outlives the context that started it", async (open) => {
  let lost = "";
  let contexts = 0;
  const tab = await open(page, async (it) => {
    // From the first poll on, that context's requests go to one that pmproxy does not have.
    await it.setRequestInterception(true);
    it.on("request", (request) => {
      const url = request.url();
      if (url.includes("/context?")) contexts++;
      if (url.includes("/indom?")) lost ||= url.match(/context=\d+&/)[0];
      request.continue(lost && url.includes(lost) ? { url: url.replace(lost, "context=0&") } : {});
    });
  });
  await submit(tab, { request: `${target} seconds=0.2` });
  assert.match(await untilSaid(tab, "Done"), /^Done/);
  assert.ok(contexts > 1);
});
