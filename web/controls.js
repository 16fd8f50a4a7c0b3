// What surrounds the frames: headings, the toolbar, the search field and the help.
import { COMMANDS, SEARCH_COMMANDS } from "./commands.js";
import { button, element } from "./dom.js";

/** @type {Record<string, string | undefined>} */
const KEY_NAMES = {
  ArrowUp: "\u2191",
  ArrowDown: "\u2193",
  ArrowLeft: "\u2190",
  ArrowRight: "\u2192",
  Escape: "Esc",
};

/** @param {import("./graph.js").Graph} graph */
export function headings(graph) {
  const facts = [graph.source, graph.quality].filter(Boolean).join(" \u00b7 ");
  const lines = [graph.subtitle, facts].filter(Boolean);
  return element(
    "header",
    {},
    element("h1", {}, graph.title),
    ...lines.map((line) => element("p", { class: "facts" }, line)),
  );
}

export class Controls {
  #viewer;
  #commands;
  /** @type {Map<import("./commands.js").Command, HTMLButtonElement>} */
  #buttons = new Map();
  field = element("input", {
    type: "search",
    placeholder: "Search ( / )",
    "aria-label": "Search by regular expression",
    spellcheck: "false",
  });
  result = element("output", { class: "result" });

  /**
   * @param {import("./viewer.js").Viewer} viewer
   * @param {import("./graph.js").Graph} graph
   */
  constructor(viewer, graph) {
    this.#viewer = viewer;
    const general = COMMANDS.filter(({ suits }) => suits?.(graph) ?? true);
    this.#commands = [...general, ...SEARCH_COMMANDS];
    const search = element("div", { class: "search" }, this.field, ...this.#make(SEARCH_COMMANDS));
    this.toolbar = element("nav", {}, ...this.#make(general), this.result, search);
    this.help = element("dl", { class: "help", hidden: "" });
    for (const { keys, help } of this.#commands) {
      const caps = keys.map((key) => element("kbd", {}, KEY_NAMES[key] ?? key));
      this.help.append(element("dt", {}, ...caps), element("dd", {}, help));
    }
    this.field.addEventListener("input", () => viewer.change({ search: this.field.value }));
  }

  /** @param {import("./commands.js").Command[]} commands */
  #make(commands) {
    return commands.flatMap((command) => {
      if (!command.label) return [];
      const title = `${command.help} (${command.keys[0]})`;
      const made = button(command.label, title, () => command.run(this.#viewer));
      // A click leaves the focus where it is, so that Enter still zooms.
      made.addEventListener("mousedown", (event) => event.preventDefault());
      this.#buttons.set(command, made);
      return [made];
    });
  }

  update() {
    const viewer = this.#viewer;
    for (const [{ isOn, isPossible }, made] of this.#buttons) {
      if (isOn) made.setAttribute("aria-pressed", String(isOn(viewer)));
      made.disabled = !(isPossible?.(viewer) ?? true);
    }
    if (this.field.value !== viewer.state.search) this.field.value = viewer.state.search;
  }

  /**
   * Says whether the key was used.
   * @param {KeyboardEvent} event
   */
  press({ key, ctrlKey, metaKey, altKey, shiftKey, target }) {
    const viewer = this.#viewer;
    if (key === "F3" || (key === "f" && (ctrlKey || metaKey))) {
      viewer.focusSearch();
      return true;
    }
    if (ctrlKey || metaKey || altKey) return false;
    if (target === this.field) {
      if (key === "Enter") viewer.stepThroughMatches(shiftKey ? -1 : 1);
      if (key === "Escape") viewer.focusFrames();
      return key === "Enter" || key === "Escape";
    }
    if (key === "Enter" && target instanceof HTMLButtonElement) return false;
    const command = this.#commands.find(({ keys }) => keys.includes(key));
    if (command && (command.isPossible?.(viewer) ?? true)) command.run(viewer);
    return command !== undefined;
  }
}
