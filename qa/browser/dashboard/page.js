// Driving the dashboard that qa/system/dashboard.sh has started.
import { existsSync, mkdirSync, readFileSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { PATIENCE_MS, pmflamegraph } from "../harness.js";

export const { SITE, TOKEN, TARGET } = process.env;

// An alert, or a breach of the page's own policy, fails the test as an error in its scripts does.
// The browser's zone is not the server's, and what is copied goes to `globalThis.copied`.
export function openDashboard(open, where = "", token = TOKEN) {
  return open(`${SITE}/#${token && `token=${token}&`}${where}`, async (page) => {
    await page.emulateTimezone("Asia/Kathmandu");
    await page.evaluateOnNewDocument(() => {
      window.alert = () => reportError(new Error("a name was run as a script"));
      navigator.clipboard.writeText = async (text) => void (globalThis.copied = text);
      addEventListener("securitypolicyviolation", (event) =>
        reportError(new Error(`${event.violatedDirective} was violated`)),
      );
    });
  });
}

export async function api(query) {
  const headers = { Authorization: `Bearer ${TOKEN}` };
  return (await fetch(`${SITE}/api/v1/${query}`, { headers })).json();
}

// The labels of the controls above the graph that are shown.
export function offered(tab) {
  return tab.page.$$eval(".bar .own button", (all) =>
    all.filter((it) => it.checkVisibility()).map((it) => it.textContent),
  );
}

export async function until(isSo) {
  for (const end = Date.now() + PATIENCE_MS; !(await isSo()); await setTimeout(20)) {
    if (Date.now() > end) throw new Error(`it never came true: ${isSo}`);
  }
}

export function jobs(...options) {
  return JSON.parse(pmflamegraph(["jobs", "--json", ...options]));
}

export function place(tab) {
  const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return tab.page.evaluate(read);
}

// The number that the graph's heading gives, once it is drawn.
export async function samples(tab) {
  await tab.until('.pane[aria-busy="false"] .frame', "");
  return Number(
    /([\d,]+) samples?,/.exec(await tab.text(".flamegraph header"))[1].replaceAll(",", ""),
  );
}

// Corners are shares of the element's box.
export async function drag(tab, selector, [x1, y1], [x2, y2]) {
  const { x, y, width, height } = await (await tab.page.$(selector)).boundingBox();
  const { mouse } = tab.page;
  await mouse.move(x + x1 * width, y + y1 * height);
  await mouse.down();
  await mouse.move(x + x2 * width, y + y2 * height, { steps: 2 });
  await mouse.up();
}

export async function download(tab, words, extension) {
  const directory = resolve(`downloads${extension}`);
  mkdirSync(directory);
  const session = await tab.page.createCDPSession();
  await session.send("Page.setDownloadBehavior", { behavior: "allow", downloadPath: directory });
  await tab.page.click("summary");
  await tab.pressButton(words + extension);
  const name = () => readdirSync(directory).find((it) => it.endsWith(extension));
  await until(() => name() && !existsSync(`${directory}/${name()}.crdownload`));
  return readFileSync(`${directory}/${name()}`, "utf8");
}

export function isWiderThanWindow(tab) {
  return tab.page.evaluate(() =>
    [...document.querySelectorAll(".control, .plot, .flame")].some(
      (it) => it.checkVisibility() && it.getBoundingClientRect().right > innerWidth,
    ),
  );
}
