// Frames, groups and lines, on job.pb.gz: a recording of the threads of a real Python program.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { decodeTree, withFrames } from "../../web/graph.js";
import { grouped } from "../../web/groups.js";
import { graphIn, pmflamegraph, save } from "./harness.js";
import { scenario } from "./suite.js";

const svg = String(pmflamegraph(["render", "job.pb.gz"]));
const url = save("svg", svg);

// As sorted lines of folded text.
function stacksOf(source, frames, group) {
  const chosen = withFrames(source, frames);
  const { tree } = grouped(chosen, decodeTree(chosen), group);
  const stack = (node) =>
    tree
      .path(node)
      .slice(1)
      .map((step) => tree.frame(step))
      .join(";");
  const line = (weight, node) => (weight ? `${stack(node)} ${weight}` : []);
  return [...tree.own].flatMap(line).sort();
}

scenario("each choice of frames and of a group is the graph that the options give", async () => {
  const seen = new Set();
  for (const frames of ["mixed", "script", "native"]) {
    for (const group of ["", "tid"]) {
      const options = ["--frames", frames, ...(group ? ["--group-by", group] : [])];
      const wanted = graphIn(String(pmflamegraph(["render", ...options, "job.pb.gz"])));
      const stacks = stacksOf(graphIn(svg), frames, group);
      assert.deepEqual(stacks, stacksOf(wanted, "", ""), options.join(" "));
      seen.add(stacks.join());
    }
  }
  assert.equal(seen.size, 6);
});

scenario("one key switches the frames, and a menu groups by label", async (open) => {
  const tab = await open(url);
  const kinds = async () => {
    await tab.search("^spin ");
    const script = /^Matched/.test(await tab.text(".result"));
    await tab.search("^_PyEval_EvalFrameDefault$|^Py_BytesMain$");
    const native = /^Matched/.test(await tab.text(".result"));
    await tab.press("Escape", "Escape");
    return { script, native };
  };
  assert.deepEqual(await kinds(), { script: true, native: true });
  await tab.press("m");
  assert.deepEqual(await kinds(), { script: true, native: false });
  await tab.press("m");
  assert.deepEqual(await kinds(), { script: false, native: true });
  assert.equal(await tab.text("nav [aria-pressed=true]"), "Native frames");

  await tab.page.select("nav select", "tid");
  assert.match(await tab.rows(), /^all 100 \| \[tid \d+] \d+, \[tid \d+] \d+.* \| python3 /);
  const copy = await open(await tab.page.evaluate(() => location.href));
  assert.equal(await copy.rows(), await tab.rows());
  await copy.page.evaluate(() => (location.hash = "frames=none&group=none&lines=none"));
  await copy.until(".lines", "holds no lines");
  assert.match(await copy.rows(), /^all 100 \| python3 100/);
});

scenario("the table leads to a function's hottest line", async (open) => {
  const source = readFileSync(process.env.SCRIPT, "utf8").split("\n");
  const busy = source.findIndex((line) => line.includes("# the busy line")) + 1;
  const tab = await open(`${url}#functions=1&frames=script`);
  const rows = await tab.page.$$eval(".functions tr", (all) => all.map((it) => it.innerText));
  assert.match(`${rows[1]} ${rows[2]}`, /\sspin .*\sdigest |\sdigest .*\sspin /s);
  await tab.page.click('[title^="Show the lines of spin "]');
  assert.match(await tab.text(".lines .hottest"), new RegExp(`% ${busy} ?$`));
  await tab.press("Escape");
  await tab.hover((await tab.frames()).find(({ label }) => label.startsWith("spin ")).label);
  assert.match(await tab.text(".tooltip .hot"), new RegExp(`of all \\S*shapes.py:${busy} `));
  assert.ok(!svg.includes("the busy line"));
});

scenario("a label with too many values is named, but not held", async (open) => {
  const sample = (tid) => `app 7/${tid} 1.0: 1 cycles:\n\t1 work (/app)\n\n`;
  const script = Array.from({ length: 3000 }, (_, i) => sample(i + 1)).join("");
  pmflamegraph(["render", "--where", "pid=7", "-o", "many.svg"], script);
  const many = readFileSync("many.svg");
  const tab = await open(save("svg", many));
  assert.equal(await tab.text("nav option:disabled"), "tid: use --group-by");
  assert.ok(many.length < svg.length);
});
