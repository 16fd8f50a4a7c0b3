// Graphs that are out of the ordinary, and places where they are shown.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { pmflamegraph, render, save } from "./harness.js";
import { scenario } from "./suite.js";

scenario("100,000 stacks stay small, keep their totals, and each can be reached", async (open) => {
  const stacks = Array.from({ length: 100_000 }, (_, i) => {
    const digits = [...String(i).padStart(5, "0")];
    return `main;${digits.map((digit, depth) => `f${depth}_${digit}`).join(";")} 1\n`;
  });
  const svg = pmflamegraph(["render"], stacks.join(""));
  assert.ok(svg.length < 2_000_000, `${svg.length} bytes`);
  assert.ok(svg.includes("<title>f0_3 (10,000 samples, 10.00%)</title>"));
  assert.ok(!svg.includes("<title>f4_"));

  const tab = await open(save("svg", svg));
  // A frame of one or two pixels, two rows above the last that has labels.
  const { x, y } = await tab.frame("f0_3");
  await tab.page.mouse.click(x, y - 2 * ((await tab.frame("main")).y - y));
  await tab.page.mouse.move(0, 0);
  assert.match(await tab.text(".status"), /^Function: f2_\d \(100 samples, 0.10% of all/);
  await tab.click("f3_7");
  const leaves = Array.from({ length: 10 }, (_, i) => `f4_${i} 10`).join(", ");
  assert.ok((await tab.rows()).endsWith(`f3_7 100 | ${leaves}`));
});

scenario("frames too narrow for a label are painted in their colours", async (open) => {
  const tab = await open(render("a 99\nb 1\n", "--colors=green"));
  const colors = await tab.page.$eval("canvas", (canvas) =>
    [0.5, 0.995].map((x) => [
      ...canvas.getContext("2d").getImageData(x * canvas.width, 0, 1, 1).data,
    ]),
  );
  assert.equal(colors[0][3], 0);
  assert.ok(colors[1][1] >= 200 && colors[1][0] < 110 && colors[1][3] === 255, `${colors[1]}`);
});

scenario("a stack of 20,000 frames scrolls to its end", async (open) => {
  const stack = Array.from({ length: 20_000 }, (_, i) => `f${i}`).join(";");
  const tab = await open(render(`${stack} 1\n`, "--minwidth=2000"));
  await tab.search("^f19999$");
  await tab.press("Enter");
  const isDrawn = () => document.querySelector(".frame.match")?.textContent === "f19999";
  await tab.page.waitForFunction(isDrawn, { polling: 20 });
  await tab.press("Escape", "r");
  assert.match(await tab.rows(), /^all 100 \| f19999 100 \| f19998 100/);
});

scenario("with scripts forbidden, or as an image, the picture is whole", async (open) => {
  const svg = pmflamegraph(
    ["render", "--colors=green", "--title=Blocked"],
    "main;work 3\nmain 1\n",
  );
  const server = createServer((request, response) => {
    const isImage = request.url.endsWith(".svg");
    response.setHeader("Content-Type", isImage ? "image/svg+xml" : "text/html");
    if (isImage) response.setHeader("Content-Security-Policy", "default-src 'none'");
    response.end(isImage ? svg : '<img src="/graph.svg">');
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  server.unref();
  const origin = `http://127.0.0.1:${server.address().port}`;

  const tab = await open(`${origin}/graph.svg`);
  assert.equal(await tab.page.$(".flamegraph"), null);
  const drawn = await tab.page.$$eval("#frames g", (frames) =>
    frames.map((frame) => {
      const [rect, text] = [frame.querySelector("rect"), frame.querySelector("text")];
      return `${text.getBBox().width > 0 && text.textContent} ${rect.getBBox().width}`;
    }),
  );
  assert.deepEqual(drawn, ["all 1180", "main 1180", "work 885"]);

  const { greens, inks } = await (
    await open(origin)
  ).page.$eval("img", (image) => {
    const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
    pen.drawImage(image, 0, 0);
    const { data } = pen.getImageData(0, 0, image.width, image.height);
    const count = (is) => data.filter((red, at) => at % 4 === 0 && is(red, data[at + 1])).length;
    return { greens: count((r, g) => r < 120 && g >= 200), inks: count((r, g) => r + g < 160) };
  });
  // Firefox reports the script that it was told to block.
  tab.errors = tab.errors.filter(({ message }) => !message.startsWith("Content-Security-Policy"));
  assert.ok(greens > 0.9 * 15 * (1180 + 1180 + 885) && inks > 100, `${greens}, ${inks}`);
  server.close();
});

scenario("the picture comes back if the viewer cannot start", async (open) => {
  const svg = pmflamegraph(["render"], "main 1\n").toString().replace('{"version"', "{broken");
  const tab = await open(save("svg", svg));
  assert.match(tab.errors.pop().message, /JSON/);
  assert.equal(await tab.page.$eval("#frames rect", (rect) => rect.getBBox().width), 1180);
});

scenario("hostile names stay text, and nothing is loaded from elsewhere", async (open) => {
  const names = [
    "<img src=x onerror=alert(1)>",
    "]]></script>",
    '"\\',
    "__proto__",
    "caf\u00e9\u{1f525}",
  ];
  const requests = [];
  const url = render(names.map((name) => `${name} 1\n`).join(""), "--title", names[0]);
  const tab = await open(`${url}#functions=1`, (page) =>
    page.on("request", (it) => requests.push(it.url())),
  );
  for (const name of names) {
    await tab.hover(name);
    assert.equal(await tab.text(".tooltip .name"), name);
  }
  assert.equal(await tab.text("h1"), names[0]);
  assert.equal(await tab.page.$("img"), null);
  assert.deepEqual(
    requests.filter((asked) => !asked.startsWith(url)),
    [],
  );
});

async function hues(tab, ...labels) {
  const frames = await Promise.all(labels.map((label) => tab.frame(label)));
  const hue = ([red, , blue]) => (red > blue + 20 ? "red" : blue > red + 20 ? "blue" : "grey");
  return frames.map(({ color }) => hue(color)).join(" ");
}

scenario("a differential graph switches its colours and its widths", async (open) => {
  const tab = await open(render("main;grew;leaf 20 60\nmain;shrank 55 40\nmain;gone 25 0\n"));
  assert.equal(await tab.rows(), "all 100 | main 100 | grew 60, shrank 40 | leaf 60");
  assert.equal(await hues(tab, "leaf", "grew", "shrank"), "red grey blue");
  await tab.pressButton("Self change");
  assert.equal(await hues(tab, "grew"), "red");
  await tab.pressButton("Vanished");
  assert.match(await tab.rows(), /gone 20, grew 48, shrank 32/);
  await tab.hover("gone");
  assert.equal(
    await tab.text(".status"),
    "Function: gone (0 samples, 0.00% of all, self 0; before 25.00%, -25.00 points)",
  );
  assert.match(await tab.text(".legend"), /vanished/);
  await tab.pressButton("Before");
  assert.match(await tab.rows(), /gone 25, grew 20, shrank 55/);
});

scenario("a difference gives each run's own counts and shares", async (open) => {
  writeFileSync("before.folded", "main;grew 100\nmain;shrank 400\n");
  writeFileSync("after.folded", "main;grew 1200\nmain;shrank 800\n");
  const draw = (...options) => {
    pmflamegraph(["diff", ...options, "before.folded", "after.folded", "-o", "diff.svg"]);
    return open(`${save("svg", readFileSync("diff.svg"))}#functions=1&search=grew`);
  };
  const tab = await draw("-n");
  await tab.hover("grew");
  assert.match(await tab.text(".tooltip"), /Total 100 20.00% 1,200 60.00% \+40.00 points/);
  assert.match(await tab.text(".result"), /60.00% of all, after \(1,200 samples/);
  assert.match(await tab.text(".functions"), /of all, after 60.00% 60.00% grew/);
  await tab.pressButton("Before");
  assert.match(await tab.text(".result"), /20.00% of all, before \(100 samples/);
  assert.match(await tab.text(".functions"), /before 80.00% 80.00% shrank callers 20.00% 20.00%/);
  await tab.hover("grew");
  assert.equal(
    await tab.text(".status"),
    "Function: grew (before: 100 samples, 20.00% of all, self 100; after 60.00%, +40.00 points)",
  );

  // Its colours compare counts, so its words do too.
  const counts = await draw();
  await counts.hover("shrank");
  assert.match(await counts.text(".tooltip"), /Total 400 80.00% 800 40.00% \+400 samples/);
});

scenario("the frames keep their room below a histogram and many notes", async (open) => {
  const rows = [1, 5, 2].map((count) => ({ count, from: "1 ms", to: "2 ms" }));
  const latency = JSON.stringify({ lines: ["figures ".repeat(30), "doubts ".repeat(40)], rows });
  const notes = JSON.stringify(Array(9).fill("A note. ".repeat(20)));
  const svg = String(pmflamegraph(["render"], "a;b 1\n"));
  const tab = await open(
    save("svg", svg.replace('"notes":[]', `"notes":${notes},"latency":${latency}`)),
  );
  await tab.resize(700, 400);
  const { height } = await (await tab.page.$(".flame")).boundingBox();
  assert.ok(height >= 120 && (await tab.isWhole("footer")), `${height} px`);
  assert.equal(await tab.rows(), "all 100 | a 100 | b 100");
});

scenario("a flame chart keeps its order, and the time between calls", async (open) => {
  const tab = await open(render("main;b 2\nmain 3\nmain;a 1\nmain;b 4\n", "--flamechart"));
  const calls = (await tab.frames()).slice(2).map(({ label, left }) => `${label} at ${left}`);
  assert.deepEqual(calls, ["b at 0", "a at 50", "b at 60"]);
  await tab.click("main");
  assert.match(await tab.text(".status"), /self 3\)/);
  await tab.click("b");
  await tab.press("c");
  assert.match(await tab.text(".status"), /b \(6 samples, 60.00% of all\)/);
});

scenario("the viewer follows the options of the picture", async (open) => {
  writeFileSync("attributes", "b\ttitle=See the manual\n");
  const options = [
    "--reverse",
    "--inverted",
    "--total=8",
    "--factor=1000",
    "--nameattr=attributes",
  ];
  const tab = await open(
    render("a;b 1.5\nc 0.5\n", ...options, "--countname=bytes", "--nametype=Site:"),
  );
  assert.equal(await tab.rows(), "all 100 | b 19, c 6 | a 19");
  await tab.hover("b");
  assert.equal(await tab.text(".status"), "Site: b (1,500 bytes, 18.75% of all)");
  assert.match(await tab.text(".tooltip"), /See the manual/);
});

scenario("an empty graph says why", async (open) => {
  const tab = await open(render("a 1\n", "--drop=a"));
  await tab.press("ArrowUp", "r");
  assert.match(await tab.text(".empty"), /no stacks\. .*100/);
});

scenario("graphs that are pasted into a page work there, and leave its URL alone", async (open) => {
  const svg = pmflamegraph(["render"], "a;b 1\nc 1\n")
    .toString()
    .replace(/^<\?xml.*/, "");
  const url = save("html", `<!doctype html><p>Two graphs</p>${svg}${svg}`);
  const tab = await open(url);
  assert.equal((await tab.page.$$(".flamegraph")).length, 2);
  await tab.click("a");
  assert.match(await tab.text(".status"), /^Function: a /);
  assert.equal(await tab.page.evaluate(() => location.href), url);
});
