// The click of docs/recipes.md, on the clean system that qa/release/recipes.sh keeps in ./root.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { scenario } from "./suite.js";

scenario("a click gives the graph, and a link to it in the bucket", async (open) => {
  const { page } = await open(
    pathToFileURL("root/usr/share/pcp/demos/flamegraph/pmproxy.html").href,
  );
  // The harness resolves no names, not even localhost.
  await page.$eval(
    "[name=url]",
    (url) => (url.value = url.value.replace("localhost", "127.0.0.1")),
  );
  await page.type("[name=request]", "unit=redis-server");
  await page.type("[name=token]", readFileSync("root/etc/pcp/flamegraph/web.token", "utf8").trim());
  await page.click("button");
  const hasEnded = () => /^(Done|Failed)/.test(document.querySelector("output").value);
  await page.waitForFunction(hasEnded, { polling: 100, timeout: 120_000 });
  assert.match(await page.$eval("output", (output) => output.value), /^Done/);
  const graph = await page.waitForFrame((each) => each.url().startsWith("blob:"));
  await graph.waitForSelector(".frame");
  await page.screenshot({ path: "root/home/click/page.png" });
  writeFileSync("root/home/click/address", await page.$eval("output a", (link) => link.href));
});
