// The installed example page, against a real pmproxy. qa/system/pmproxy.sh sets the variables.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";
import { scenario } from "./suite.js";

const { EXAMPLE_PAGE, PMPROXY_URL } = process.env;
const token = readFileSync("token", "utf8").trim();
const target = `pid=${process.pid}`;
const page = pathToFileURL(EXAMPLE_PAGE).href;

async function fill(tab, fields) {
  await tab.page.$eval(
    "form",
    (form, values) => {
      for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
    },
    { url: PMPROXY_URL, token, ...fields },
  );
}

async function submit(tab, fields) {
  await fill(tab, fields);
  await tab.page.$eval("form", (form) => form.requestSubmit());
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

scenario("what is no pmproxy, or never answers, is said to be so", async (open) => {
  const server = createServer((request, response) => {
    response.setHeader("Access-Control-Allow-Origin", "*");
    if (!request.url.startsWith("/silent")) response.writeHead(502).end("<html>Bad Gateway");
  }).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const tab = await open(page);
  await submit(tab, { request: target, url });
  assert.match(await untilSaid(tab, "Done"), /^Failed: .* is not pmproxy \(HTTP 502\)/);
  await tab.page.evaluate(() => {
    const { timeout } = AbortSignal;
    AbortSignal.timeout = (ms) => timeout.call(AbortSignal, ms / 100);
  });
  await submit(tab, { request: target, url: `${url}/silent` });
  assert.match(await untilSaid(tab, "Done"), /^Failed: No pmproxy answers .* within 10 s/);
  server.closeAllConnections();
});

scenario(
  "a job is waited for through an outage, stopped, saved and fetched again",
  async (open) => {
    let isDown = false;
    const tab = await open(page, async (it) => {
      await it.setRequestInterception(true);
      it.on("request", (request) => (isDown ? request.abort() : request.continue()));
    });
    await submit(tab, { request: `${target} name=patient seconds=0` });
    assert.match(await untilSaid(tab, "Job"), /^Job .* is (running|queued)/);
    isDown = true;
    assert.match(await untilSaid(tab, "Waiting"), /^Waiting to reach job/);
    isDown = false;
    await untilSaid(tab, "Job");
    await tab.pressButton("Stop");
    const stored = new URL((await untilSaid(tab, "Done")).replace("Done. Stored at ", ""));
    const saved = await tab.page.$eval("#download", async ({ href }) => (await fetch(href)).text());
    assert.equal(saved, readFileSync(stored, "utf8"));

    await tab.page.reload();
    await fill(tab, {});
    await tab.pressButton("Fetch the job again");
    assert.match(await untilSaid(tab, "Done"), /^Done/);
    assert.match(await graphText(tab), /patient/);
  },
);

scenario("without its script, the page says so and sends the token nowhere", async (open) => {
  const tab = await open(page, (it) => it.setJavaScriptEnabled(false));
  await tab.page.type("[name=request]", target);
  await tab.page.type("[name=token]", `${token}\n`);
  await tab.page.$eval("form", (form) => form.submit());
  const words = await tab.page.$eval("output", (it) => getComputedStyle(it, "::before").content);
  assert.match(words, /needs its script/);
  assert.equal(tab.page.url(), page);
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
