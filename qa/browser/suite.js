// node:test with one browser for a file's tests.
import { test } from "node:test";
import { Tab, launch } from "./harness.js";

const browser = await launch();
let unfinished = 0;
let hasFailed = false;

// The body gets a function that opens a URL. An error in a page's scripts fails the test.
export function scenario(promise, body) {
  unfinished++;
  test(promise, async () => {
    const tabs = [];
    try {
      // It may build on that one, and wait in vain until the file is killed without a report.
      if (hasFailed) throw new Error("not run, as an earlier scenario failed");
      await body(async (url, prepare) => {
        tabs.push(await Tab.open(browser, url, prepare));
        return tabs.at(-1);
      });
      for (const tab of tabs) await tab.close();
    } catch (error) {
      hasFailed = true;
      throw error;
    } finally {
      // Node 18 runs a file's after() only once nothing else keeps it alive.
      if (--unfinished === 0) await browser.close();
    }
  });
}
