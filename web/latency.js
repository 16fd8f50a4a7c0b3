// The histogram of a profile that timed calls.
import { element } from "./dom.js";

/**
 * @typedef {object} Latency
 * @property {string[]} lines The first gives the main figures.
 * @property {{ from: string, to: string, count: number }[]} rows One for each power of two.
 */

/** @param {Latency} latency */
export function latencyChart({ lines, rows }) {
  const most = Math.max(...rows.map((row) => row.count));
  const columns = rows.map(({ from, to, count }) => {
    const calls = count.toLocaleString("en-US");
    const bar = element("div", { class: "column" });
    bar.style.height = count ? `max(1px, ${count / most} * var(--tallest))` : "0";
    const title = `${calls} from ${from} to ${to}`;
    return element("li", { title }, count ? calls : "", bar, element("span", {}, from));
  });
  return element(
    "div",
    { class: "latency" },
    ...lines.map((line) => element("p", {}, line)),
    element("ol", { "aria-label": "Calls by duration" }, ...columns),
  );
}
