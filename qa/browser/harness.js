// Drives the viewer as a user would: with the pointer, the keyboard and the URL. The browser is
// Chromium, unless FIREFOX has the path of that.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const { FIREFOX } = process.env;
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 120_000);
const COMMON = { timeout: 120_000, defaultViewport: { width: 1400, height: 800 } };

function launchFirefox(isDark) {
  return puppeteer.launch({
    ...COMMON,
    browser: "firefox",
    executablePath: FIREFOX,
    // No host name resolves.
    extraPrefsFirefox: { "network.dns.disabled": true, "ui.systemUsesDarkTheme": Number(isDark) },
  });
}

// `isDark` is the theme of the system that it takes itself to be on.
export function launch(isDark = false) {
  if (FIREFOX) return launchFirefox(isDark);
  return puppeteer.launch({
    ...COMMON,
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: [
      // The sandbox refuses root, and all pages are our own. No host name resolves.
      "--no-sandbox",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      // Else each window spends its first seconds loading pages for an address bar that it lacks.
      "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",
      `--blink-settings=preferredColorScheme=${isDark ? 0 : 1}`,
    ],
    pipe: true,
  });
}

let files = 0;

// Writes into the current directory, and returns the file's URL.
export function save(extension, contents) {
  const path = `graph-${++files}.${extension}`;
  writeFileSync(path, contents);
  return pathToFileURL(path).href;
}

export function pmflamegraph(words, input = "") {
  return execFileSync("pmflamegraph", words, { input, maxBuffer: 1 << 30, stdio: "pipe" });
}

export function render(folded, ...options) {
  return save("svg", pmflamegraph(["render", ...options], folded));
}

export const graphIn = (text) =>
  JSON.parse(/<metadata id="graph">(.*?)<\/metadata>/s.exec(text)[1].replaceAll("<!---->", ""));

export class Tab {
  errors = [];

  static async open(browser, url, prepare = () => {}) {
    const tab = new Tab();
    tab.page = await browser.newPage();
    tab.page.setDefaultTimeout(PATIENCE_MS);
    tab.page.on("pageerror", (error) => tab.errors.push(error));
    await prepare(tab.page);
    await tab.page.goto(url);
    return tab;
  }

  async close() {
    await this.page.close();
    if (this.errors.length) throw this.errors[0];
  }

  // The labelled frames on the screen. `left` and `width` are percentages of the graph's width.
  frames() {
    return this.page.evaluate(() => {
      const sheet = document.querySelector(".sheet").getBoundingClientRect();
      return [...document.querySelectorAll(".frame")].map((frame) => {
        const box = frame.getBoundingClientRect();
        return {
          label: frame.textContent,
          left: Math.round((100 * (box.left - sheet.left)) / sheet.width),
          width: Math.round((100 * box.width) / sheet.width),
          x: box.left + box.width / 2,
          y: box.top + box.height / 2,
          color: getComputedStyle(frame).backgroundColor.match(/\d+/g).map(Number),
          classes: [...frame.classList],
        };
      });
    });
  }

  // Row by row from the root: "all 100 | main 100 | read 25, write 75".
  async rows() {
    const rows = new Map();
    for (const { y, label, width } of await this.frames()) {
      rows.set(y, [...(rows.get(y) ?? []), `${label} ${width}`]);
    }
    return [...rows.values()].map((row) => row.join(", ")).join(" | ");
  }

  async frame(label) {
    const frame = (await this.frames()).find((candidate) => candidate.label === label);
    if (!frame) throw new Error(`no frame is labelled ${label} in: ${await this.rows()}`);
    return frame;
  }

  async hover(label) {
    const { x, y } = await this.frame(label);
    await this.page.mouse.move(x, y);
  }

  // Moves the pointer away afterwards, so that keys act on the zoomed frame.
  async click(label) {
    const { x, y } = await this.frame(label);
    await this.page.mouse.click(x, y);
    await this.page.mouse.move(0, 0);
  }

  async pressButton(label) {
    for (const button of await this.page.$$("button")) {
      if ((await button.evaluate((it) => it.textContent)) === label) return button.click();
    }
    throw new Error(`no button is labelled ${label}`);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async search(text) {
    await this.press("/");
    await this.page.keyboard.type(text);
  }

  text(selector) {
    return this.page.$eval(selector, (found) => found.innerText.replace(/\s+/g, " "));
  }

  async until(selector, words) {
    const has = (where, part) =>
      document.querySelector(where)?.innerText.replace(/\s+/g, " ").includes(part);
    try {
      await this.page.waitForFunction(has, { polling: 20 }, selector, words);
    } catch (cause) {
      const all = await this.page.evaluate(() => document.documentElement.innerText);
      throw new Error(`no "${words}" in ${selector}: ${JSON.stringify(all)}`, { cause });
    }
  }

  // Whether the first such element has room for all that it holds, and lies within the window.
  isWhole(selector) {
    return this.page.$eval(selector, (it) => {
      const { left, right, top, bottom } = it.getBoundingClientRect();
      const isInside = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
      return (
        isInside && it.scrollWidth <= it.clientWidth + 1 && it.scrollHeight <= it.clientHeight + 1
      );
    });
  }

  // Returns once the page has been laid out and painted at that size.
  async resize(width, height) {
    await this.page.setViewport({ width, height });
    await this.page.waitForFunction((wanted) => innerWidth === wanted, { polling: 20 }, width);
    await this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  untilStatusHas(words) {
    return this.until(".status", words);
  }
}
