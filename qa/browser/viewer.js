// What the viewer does with an ordinary graph.
import assert from "node:assert/strict";
import { render } from "./harness.js";
import { scenario } from "./suite.js";

const SERVER = `main;load;alloc 10
main;load;read 15
main;serve 15
main;serve;alloc 20
main;serve;alloc;alloc 10
main;serve;write_[k] 30
`;
const WHOLE =
  "all 100 | main 100 | load 25, serve 75 | alloc 10, read 15, alloc 30, write 30 | alloc 10";
const server = render(SERVER);

scenario("the graph fills the window, also after a resize", async (open) => {
  const tab = await open(server);
  assert.equal(await tab.rows(), WHOLE);
  for (const size of [
    { width: 1900, height: 1000 },
    { width: 600, height: 400 },
  ]) {
    await tab.page.setViewport(size);
    const fits = ({ width, height }) => {
      const root = document.querySelector(".frame").getBoundingClientRect();
      const below = height - root.bottom;
      return root.width > width - 40 && root.right <= width && below > 0 && below < 80;
    };
    await tab.page.waitForFunction(fits, { polling: 20 }, size);
  }
});

scenario("a zoomed frame's callees give self, total and both shares", async (open) => {
  const tab = await open(server);
  await tab.click("serve");
  assert.equal(await tab.rows(), "all 100 | main 100 | serve 100 | alloc 40, write 40 | alloc 13");
  await tab.hover("alloc");
  assert.equal(
    await tab.text(".status"),
    "Function: alloc (30 samples, 30.00% of all, 40.00% of serve, self 20)",
  );
  assert.match(
    await tab.text(".tooltip"),
    /Total 30 30.00% 40.00% Self 20 20.00% 26.67% Everywhere 40 40.00%/,
  );
  await tab.pressButton("Reset zoom");
  assert.equal(await tab.rows(), WHOLE);
});

scenario("a search while zoomed counts the samples under that frame, each once", async (open) => {
  const tab = await open(server);
  await tab.click("serve");
  await tab.search("^al+oc$");
  assert.equal(await tab.text(".result"), "Matched 40.00% of serve (30 samples, 1 place)");
  const matched = (await tab.frames()).filter(({ classes }) => classes.includes("match"));
  assert.deepEqual(
    matched.map(({ label }) => label),
    ["alloc", "alloc"],
  );
  await tab.click("all");
  assert.equal(await tab.text(".result"), "Matched 40.00% of all (40 samples, 2 places)");
});

scenario("a search takes marks, any case on request, and broken patterns as text", async (open) => {
  const tab = await open(render("f(int) 1\nREAD 1\nread_[k] 2\n"));
  await tab.search("f(");
  assert.match(await tab.text(".result"), /^Matched as plain text 25.00% of all/);
  await tab.press("Escape");
  await tab.search("_\\[k\\]");
  assert.match(await tab.text(".result"), /^Matched 50.00%/);
  await tab.press("Escape");
  await tab.search("^Read$");
  assert.equal(await tab.text(".result"), "No match in all");
  await tab.pressButton("Aa");
  assert.match(await tab.text(".result"), /^Matched 75.00%/);
});

scenario("next and previous go through matches, and zoom to those too narrow", async (open) => {
  const tab = await open(render("a;hit 300000\nb 700000\nb;c;d 3\nb;c;hit 1\n"));
  await tab.search("hit");
  await tab.press("Enter");
  assert.match(await tab.text(".status"), /hit \(300,000 samples/);
  await tab.press("Enter");
  assert.equal(await tab.rows(), "all 100 | b 100 | c 100 | d 75, hit 25");
  assert.match(await tab.text(".result"), /of all \(300,001 samples, 2 of 2 places/);
  await tab.press("Escape", "N");
  assert.equal(await tab.rows(), "all 100 | a 30, b 70 | hit 30");
});

scenario("icicle, heaviest first, reversed and callers views", async (open) => {
  const tab = await open(server);
  const rootIsAbove = async () => (await tab.frame("all")).y < (await tab.frame("main")).y;
  assert.equal(await rootIsAbove(), false);
  await tab.pressButton("Icicle");
  assert.equal(await rootIsAbove(), true);
  await tab.pressButton("Heaviest first");
  assert.match(await tab.rows(), /serve 75, load 25 \| alloc 30, write 30, read 15, alloc 10 \|/);
  await tab.press("h", "r");
  assert.match(
    await tab.rows(),
    /^all 100 \| alloc 40, read 15, serve 15, write 30 \| alloc 10, l/,
  );
  await tab.press("r");
  await tab.click("alloc");
  await tab.pressButton("Callers");
  assert.equal(await tab.rows(), "alloc 100 | load 25, serve 75 | main 25, main 75");
  await tab.hover("serve");
  assert.match(await tab.text(".status"), /30.00% of all, 75.00% of alloc\)/);
  await tab.press("Escape");
  assert.equal(await tab.rows(), WHOLE);
});

scenario("the table of functions follows the zoom, and leads to callers", async (open) => {
  const tab = await open(`${server}#functions=1&zoom=main;load`);
  assert.equal(
    await tab.text(".functions"),
    "self total of load 60.00% 60.00% read callers 40.00% 40.00% alloc callers",
  );
  await tab.pressButton("callers");
  assert.equal(await tab.rows(), "read 100 | load 100 | main 100");
});

scenario("a method is one function, inlined or compiled; the kernel's is another", async (open) => {
  const graph = render("a;get_[i] 2\nb;get_[j] 3\nb;get_[j];get_[i] 3\nc;get_[k] 2\n");
  const tab = await open(`${graph}#functions=1`);
  assert.equal(
    await tab.text(".functions"),
    "self total of all 80.00% 80.00% get callers 20.00% 20.00% get callers",
  );
  await tab.hover("get");
  assert.match(await tab.text(".tooltip"), /inlined .* Everywhere 8 80.00%/);
  await tab.press("c");
  assert.equal(await tab.rows(), "get 100 | a 25, b 75");
});

scenario("the keyboard alone moves, zooms and gets help", async (open) => {
  const tab = await open(server);
  await tab.press("ArrowUp", "ArrowUp");
  assert.match(await tab.text(".status"), /^Function: serve/);
  await tab.press("ArrowLeft", "Enter");
  assert.equal(await tab.rows(), "all 100 | main 100 | load 100 | alloc 40, read 60");
  await tab.press("Backspace", "?");
  assert.equal(await tab.rows(), WHOLE);
  assert.ok(await (await tab.page.$(".help")).isVisible());
  assert.match(await tab.text(".help"), /Zoom out by one frame/);
});

scenario("the URL holds the state, and Back undoes a zoom", async (open) => {
  const tab = await open(render("a b&c=d;x%y#z 1\ne 1\n"));
  await tab.click("x%y#z");
  await tab.press("i");
  await tab.search("x%");
  const url = await tab.page.evaluate(() => location.href);
  await tab.page.evaluate(() => history.back());
  await tab.untilStatusHas("Function: all");
  const copy = await open(url);
  assert.equal(await copy.rows(), "all 100 | a b&c=d 100 | x%y#z 100");
  assert.match(await copy.text(".result"), /^Matched 100.00% of x%y#z/);
  assert.ok((await copy.frame("all")).y < 200);
});

scenario("a link goes as far as the graph allows, and flamegraph.pl's ?s= works", async (open) => {
  const stale = await open(`${server}#zoom=main;load;gone&callers=nobody&widths=x&%`);
  assert.match(await stale.text(".status"), /^Function: load/);
  assert.match(await (await open(`${server}?s=read`)).text(".result"), /^Matched 15.00%/);
});

scenario(
  "dark mode follows the system until it is chosen; a legend names colours",
  async (open) => {
    const dark = (page) =>
      page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    const tab = await open(server, dark);
    const paper = () => tab.page.$eval(".flamegraph", (it) => getComputedStyle(it).backgroundColor);
    assert.equal(await paper(), "rgb(23, 25, 29)");
    await tab.press("d");
    assert.equal(await paper(), "rgb(253, 252, 250)");
    assert.equal(await tab.text(".legend"), "native kernel");
  },
);
