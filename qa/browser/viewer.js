// What the viewer does with an ordinary graph.
import assert from "node:assert/strict";
import { Tab, launch, render } from "./harness.js";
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
      return root.width > width - 40 && root.right <= width && below > 0 && below < 90;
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

scenario("a name that is typed as it is shown finds that name", async (open) => {
  const names = {
    "[read]": 1,
    Http$Handler: 2,
    "operator[]": 4,
    "(*T).Get": 8,
    "[libc.so+0x1f]": 16,
    "Predef$.println": 32,
    "idle_[k]": 37,
  };
  const stacks = Object.entries(names).map(([name, count]) => `reader;${name} ${count}\n`);
  const tab = await open(render(stacks.join("")));
  const found = async (text) => {
    await tab.search(text);
    await tab.press("Escape");
    return /[\d.]+%|No match/.exec(await tab.text(".result"))[0];
  };
  for (const [name, count] of Object.entries(names))
    assert.equal(await found(name), `${count}.00%`);
  assert.equal(await found("\u2026Http$Handler "), "2.00%");
  assert.equal(await found("[write]"), "No match");
  assert.equal(await found("Predef$"), "32.00%");
  assert.equal(await found("Handler$|^oper"), "6.00%");
  assert.equal(await found("[HP][tr][te]"), "34.00%");

  const inner = await open(`${render("a;Handler 1\na;Handler$1 3\n")}#search=Handler$`);
  assert.match(await inner.text(".result"), /^Matched 25.00%/);
});

scenario("a long label loses its folders, and is found as it is shown", async (open) => {
  const folders = "/srv/shop".repeat(20);
  const tab = await open(render(`run (${folders}/cart.py:3)_[j] 1\nrun (/b.py:3)_[j] 3\n`));
  assert.equal(await tab.rows(), "all 100 | run (/b.py:3) 75, run (\u2026cart.py:3) 25");
  await tab.search("run (\u2026cart.py:3)");
  assert.match(await tab.text(".result"), /25.00%/);
});

const tower = (name) => Array.from({ length: 200 }, (_, i) => `${name}${i}`).join(";");

scenario("a match beyond the rows in view is scrolled to", async (open) => {
  const tab = await open(render(`${tower("f")};needle 9\nneedle 1\n`));
  await tab.search("needle");
  const { y, width } = (await tab.frames()).find(({ classes }) => classes.includes("match"));
  assert.ok(width === 90 && y > 70 && y < 750, `${width}% at ${y}`);
});

scenario("the tooltip and the keys follow the frame that is under the pointer", async (open) => {
  const tab = await open(render(`${tower("f")} 1\n`));
  await tab.hover("f10");
  const pointer = await tab.frame("f10");
  const expectFollowed = async () => {
    const isFollowed = ({ x, y }) => {
      const name = document.elementFromPoint(x, y).textContent;
      const tip = document.querySelector(".tooltip:not([hidden]) .name");
      return name !== "f10" && name === tip?.textContent && name;
    };
    return (await tab.page.waitForFunction(isFollowed, { polling: 20 }, pointer)).jsonValue();
  };
  await tab.press("i");
  await expectFollowed();
  await tab.press("i");
  await tab.page.mouse.wheel({ deltaY: -100_000 });
  await tab.page.waitForFunction(
    () => {
      const { scrollTop } = document.querySelector(".flame");
      const isAtRest = scrollTop < 2500 && scrollTop === globalThis.lastTop;
      globalThis.lastTop = scrollTop;
      return isAtRest;
    },
    { polling: 150 },
  );
  const name = await expectFollowed();
  await tab.press("Enter");
  assert.ok((await tab.page.evaluate(() => location.hash)).endsWith(`;${name}`));
});

scenario("times have units, and too few samples are called too few", async (open) => {
  const waits = await open(render("a;b 71900000\na;c 412000\n", "--countname=microseconds"));
  await waits.hover("b");
  assert.equal(await waits.text(".status"), "Function: b (71.9 s, 99.43% of all, self 71.9 s)");
  await waits.search("c");
  assert.match(await waits.text(".result"), /\(412 ms, 1 place/);

  const tab = await open(`${render("much;a 97\nlittle;b 7\n")}#functions=1`);
  await tab.hover("much");
  assert.doesNotMatch(`${await tab.text(".tooltip")} ${await tab.text(".functions")}`, /too few/i);
  await tab.hover("little");
  assert.match(await tab.text(".tooltip"), /too few samples \(7\)/);
  await tab.press("Enter");
  assert.match(await tab.text(".functions"), /^Too few samples \(7\)/);
});

scenario("the table leads with language functions, and with the callers of waits", async (open) => {
  const first = async (folded, ...options) => {
    const tab = await open(`${render(folded, ...options)}#functions=1`);
    return tab.text(".functions tr:nth-child(2)");
  };
  const lua = "nginx;handle (a.lua:3)_[j];[libluajit.so+0x";
  assert.match(await first(`${lua}10] 50\n${lua}20] 47\nnginx;main 3\n`), /^97.00% 97.00% handle/);
  const wait =
    "db;commit;pthread_cond_wait;futex_wait_[k];[sleeping] 9\ndb;poll_peers;[sleeping] 1\n";
  assert.match(await first(wait, "--countname=microseconds"), /^90.00% 90.00% commit/);
});

scenario("the table keeps the keyboard's focus", async (open) => {
  const tab = await open(`${server}#functions=1`);
  const focused = () => tab.page.evaluate(() => document.activeElement.title);
  for (const title of ["alloc", "Sort by total", "Show the callers of read"]) {
    await tab.page.$eval(`[title="${title}"]`, (button) => button.focus());
    await tab.press("Enter");
    assert.equal(await focused(), title);
  }
  assert.equal(await tab.rows(), "read 100 | load 100 | main 100");
});

scenario("names and numbers can be read in a small window", async (open) => {
  const long = (word) => `com.example.${word}.`.repeat(20) + word;
  const [outer, inner] = [long("outer"), long("inner")];
  const folded = `${outer};${inner} 1234567 2345678\n${outer} 1000000 1000000\nb 1000000 1000000\n`;
  const tab = await open(`${render(folded)}#functions=1&zoom=${outer}&search=inner`);
  await tab.press("ArrowUp");
  for (const [width, height] of [
    [1280, 720],
    [700, 400],
    [600, 700],
    [380, 700],
  ]) {
    await tab.resize(width, height);
    assert.ok(await tab.isWhole(".status .figures"), `the status line at ${width}`);
    assert.ok(await tab.isWhole(".result"), `the search's result at ${width}`);
    const name = await (await tab.page.$(".functions td:nth-child(3)")).boundingBox();
    assert.ok(name.width > 130, `${name.width} px for a name at ${width}`);
  }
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
    await tab.text(".functions table"),
    "self total of load 60.00% 60.00% read callers 40.00% 40.00% alloc callers",
  );
  await tab.pressButton("callers");
  assert.equal(await tab.rows(), "read 100 | load 100 | main 100");
});

scenario("a method is one function, inlined or compiled; the kernel's is another", async (open) => {
  const graph = render("a;get_[i] 2\nb;get_[j] 3\nb;get_[j];get_[i] 3\nc;get_[k] 2\n");
  const tab = await open(`${graph}#functions=1`);
  assert.equal(
    await tab.text(".functions table"),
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

scenario(
  "Back undoes a zoom, but not the theme or the search; a new link sets all",
  async (open) => {
    const tab = await open(server);
    const theme = () => tab.page.$eval(".flamegraph", (it) => it.dataset.theme);
    await tab.click("serve");
    await tab.press("d");
    await tab.search("alloc");
    await tab.page.evaluate(() => history.back());
    await tab.until(".result", "Matched 40.00% of all");
    assert.equal(await theme(), "dark");
    assert.equal(await tab.page.evaluate(() => location.hash), "#search=alloc&theme=dark");
    await tab.page.evaluate(() => history.forward());
    await tab.until(".result", "of serve");
    await tab.page.evaluate(() => (location.hash = "search=read"));
    await tab.until(".result", "Matched 15.00% of all");
    assert.equal(await theme(), "light");
  },
);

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

scenario("dark mode follows the system until it is chosen; a legend names colours", async () => {
  const browser = await launch(true);
  try {
    const tab = await Tab.open(browser, server);
    const paper = () => tab.page.$eval(".flamegraph", (it) => getComputedStyle(it).backgroundColor);
    assert.equal(await paper(), "rgb(23, 25, 29)");
    await tab.press("d");
    assert.equal(await paper(), "rgb(253, 252, 250)");
    assert.equal(await tab.text(".legend"), "native kernel");
    await tab.close();
  } finally {
    await browser.close();
  }
});
