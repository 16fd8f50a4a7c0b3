// The key that hides idle threads, on wall.pb.gz: a real Python program, some of whose threads idle.
import assert from "node:assert/strict";
import { decodeTree, withFrames } from "../../web/graph.js";
import { grouped } from "../../web/groups.js";
import { withoutIdle } from "../../web/idle.js";
import { graphIn, pmflamegraph, save } from "./harness.js";
import { scenario } from "./suite.js";

const svg = String(pmflamegraph(["render", "wall.pb.gz"]));

scenario("with any frames and group, it leaves what --no-idle does", async () => {
  for (const frames of ["mixed", "script", "native"]) {
    for (const group of ["", "thread"]) {
      const options = ["--no-idle", "--frames", frames, ...(group ? ["--group-by", group] : [])];
      const wanted = decodeTree(
        graphIn(String(pmflamegraph(["render", ...options, "wall.pb.gz"]))),
      );
      const chosen = withFrames(graphIn(svg), frames);
      const { tree } = grouped(chosen, decodeTree(chosen), group);
      assert.ok(wanted.totals[0] < tree.totals[0]);
      assert.ok(
        Math.abs(withoutIdle(tree).totals[0] / wanted.totals[0] - 1) < 1e-9,
        String(options),
      );
    }
  }
});

scenario("one key hides them, says how much that is, and brings them back", async (open) => {
  const tab = await open(save("svg", svg));
  const shows = async (pattern) => {
    await tab.search(pattern);
    const found = /^Matched/.test(await tab.text(".result"));
    await tab.press("Escape", "Escape");
    return found;
  };
  assert.ok(await shows("^_worker "));
  await tab.press("w");
  // One thread in ten, less the moments before its language frames were read.
  assert.match(await tab.text("nav [aria-pressed=true]"), /^Hide idle \(([1-9]|10)%\)$/);
  assert.match(tab.page.url(), /noidle=1/);
  assert.deepEqual([await shows("^_worker "), await shows("^post ")], [false, true]);
  await tab.press("w");
  assert.ok(await shows("^_worker "));
});
