// A function's hottest lines; or its source, where the page around the viewer can fetch that.
import { amount } from "./amounts.js";
import { button, element, refill } from "./dom.js";
import { shareCell } from "./functions.js";
import { hotLines, splitMark } from "./graph.js";

/** @typedef {{ line: number, self: number, total: number, text?: string }} Line */

/**
 * @typedef {object} Listing
 * @property {number} whole The weight of the profile.
 * @property {{ file: string, note: string, lines: Line[] }[]} files Lines come in their order.
 */

/** @typedef {(frame: string) => Promise<Listing>} FetchSource It fails with words to show. */

// A graph that grows has its source fetched again, but no more often than this.
const PAUSE_MS = 2000;

export class LinePanel {
  #viewer;
  #fetchSource;
  #frame = "";
  /** @type {import("./graph.js").Graph | undefined} The one that was last fetched for. */
  #graph;
  #isFetching = false;
  #hasSource = false;
  element = element("aside", { class: "lines", tabindex: "-1", "aria-label": "Lines" });

  /**
   * @param {import("./viewer.js").Viewer} viewer
   * @param {FetchSource} [fetchSource]
   */
  constructor(viewer, fetchSource) {
    this.#viewer = viewer;
    this.#fetchSource = fetchSource;
    this.element.classList.toggle("source", fetchSource !== undefined);
  }

  show() {
    const frame = this.#viewer.state.lines;
    if (frame !== this.#frame) {
      [this.#frame, this.#graph, this.#hasSource, this.#isFetching] = [
        frame,
        undefined,
        false,
        false,
      ];
    }
    if (!frame) return;
    if (!this.#hasSource) this.#draw(this.#hottest());
    this.#fetch();
  }

  /** @returns {Listing} */
  #hottest() {
    const { graph, scene } = this.#viewer;
    const all = hotLines(graph, splitMark(this.#frame).label);
    const files = [...new Set(all.map(({ file }) => file))].map((file) => {
      return { file, note: "", lines: all.filter((line) => line.file === file) };
    });
    return { whole: scene.after.whole, files };
  }

  async #fetch() {
    const [frame, { graph }] = [this.#frame, this.#viewer];
    if (!this.#fetchSource || this.#isFetching || graph === this.#graph) return;
    [this.#graph, this.#isFetching] = [graph, true];
    const outcome = await this.#fetchSource(frame).catch((/** @type {Error} */ error) => error);
    if (frame !== this.#frame) return;
    if (outcome instanceof Error) this.#draw(this.#hottest(), outcome.message);
    else this.#draw(outcome);
    const isFirst = !this.#hasSource;
    this.#hasSource = true;
    if (isFirst) this.#revealHottest();
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (frame !== this.#frame) return;
    this.#isFetching = false;
    if (this.element.isConnected) this.#fetch();
  }

  #revealHottest() {
    const row = this.element.querySelector(".hottest");
    if (!row) return;
    const [inner, outer] = [row, this.element].map((it) => it.getBoundingClientRect());
    if (inner.bottom > outer.bottom)
      this.element.scrollTop += inner.top - outer.top - outer.height / 2;
  }

  /** @param {Listing} listing */
  #draw({ whole, files }, problem = "") {
    const close = button("\u00d7", "Close the lines", () => this.#viewer.change({ lines: "" }));
    const title = element("h2", {}, element("span", {}, splitMark(this.#frame).label), close);
    const none = files.length ? "" : "This graph holds no lines of that function.";
    const parts = files.flatMap(({ file, note, lines }) => [
      ...(note ? [element("p", { class: "doubt" }, note)] : []),
      this.#table(file, lines, whole),
    ]);
    const remark = problem || none ? [element("p", { class: "doubt" }, problem || none)] : [];
    refill(this.element, title, ...remark, ...parts);
  }

  /**
   * @param {string} file
   * @param {Line[]} lines
   * @param {number} whole
   */
  #table(file, lines, whole) {
    const { graph } = this.#viewer;
    const most = Math.max(...lines.map(({ total }) => total));
    const share = (/** @type {number} */ weight) =>
      weight ? shareCell(weight, whole, amount(graph, weight)) : element("td");
    const rows = lines.map(({ line, self, total, text }, i) => {
      const cells = [String(line || "?"), text ?? ""].map((it) => element("td", {}, it));
      const row = element("tr", {}, share(self), share(total), ...cells);
      row.classList.toggle("hottest", total === most);
      row.classList.toggle("apart", text !== undefined && i > 0 && lines[i - 1].line !== line - 1);
      return row;
    });
    const heads = ["self", "total", "line", file].map((it) => element("th", { title: it }, it));
    return element("table", {}, element("tr", {}, ...heads), ...rows);
  }
}
