// node timing.js GRAPH.svg: prints the milliseconds until the graph is first on the screen (the
// median of five loads), and from a click to the screen for the median and the slowest of 40 zooms.
import { pathToFileURL } from "node:url";
import { Tab, launch } from "./harness.js";

const url = pathToFileURL(process.argv[2]).href;
const median = (numbers) => [...numbers].sort((a, b) => a - b)[numbers.length >> 1];

// Runs in the page. A task that is queued from an animation frame starts once that is painted.
function watch() {
  const painted = () =>
    new Promise((resolve) =>
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))),
    );
  globalThis.painted = painted;
  addEventListener("load", () => (globalThis.opened = painted()));
  addEventListener(
    "click",
    ({ timeStamp }) => (globalThis.zoomed = painted().then((now) => now - timeStamp)),
  );
}

const browser = await launch();
const [opens, zooms] = [[], []];
for (let round = 0; round < 5; round++) {
  const tab = await Tab.open(browser, url, async (page) => {
    await page.setViewport({ width: 1920, height: 1080 });
    await page.evaluateOnNewDocument(watch);
  });
  opens.push(await tab.page.evaluate(() => globalThis.opened));
  for (let click = 0; click < 8; click++) {
    // Ever deeper, and then back towards the root.
    const frames = (await tab.frames()).filter(({ y }) => y > 150 && y < 1040);
    const ahead = frames.filter(({ width }) => width < 100);
    const isDeeper = click % 4 < 3 && ahead.length;
    const { x, y } = isDeeper ? ahead[(round * 7 + click) % ahead.length] : frames[0];
    // A hand points before it clicks.
    await tab.page.mouse.move(x, y);
    await tab.page.evaluate(() => globalThis.painted());
    await tab.page.mouse.click(x, y);
    zooms.push(await tab.page.evaluate(() => globalThis.zoomed));
  }
  await tab.close();
}
await browser.close();
console.log([median(opens), median(zooms), Math.max(...zooms)].map(Math.round).join(" "));
