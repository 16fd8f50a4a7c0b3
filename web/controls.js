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
  #commands = [...COMMANDS, ...SEARCH_COMMANDS];
  #labels = "";
  #group = element("select", { "aria-label": "Group by", title: "Group by a label (g)" });
  /** @type {Map<import("./commands.js").Command, HTMLButtonElement>} */
  #buttons = new Map();
  field = element("input", {
    type: "search",
    placeholder: "Search ( / )",
    "aria-label": "Search for a name or a regular expression",
    spellcheck: "false",
  });
  result = element("output", { class: "result" });

  help = element("dl", { class: "help", hidden: "" });

  /** @param {import("./viewer.js").Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
    const search = element("div", { class: "search" }, this.field, ...this.#make(SEARCH_COMMANDS));
    const tools = element("div", { class: "tools" }, ...this.#make(COMMANDS));
    this.toolbar = element("nav", {}, tools, search, this.result);
    this.field.addEventListener("input", () => viewer.change({ search: this.field.value }));
    this.#group.addEventListener("change", () =>
      viewer.change({ group: this.#group.value, zoom: "" }),
    );
  }

  /** @param {import("./commands.js").Command} command */
  #suits({ suits }) {
    return suits?.(this.#viewer.graph, this.#viewer) ?? true;
  }

  toggleHelp() {
    this.help.hidden = !this.help.hidden;
    this.help.replaceChildren();
    for (const { keys, help } of this.#commands.filter((command) => this.#suits(command))) {
      const caps = keys.map((key) => element("kbd", {}, KEY_NAMES[key] ?? key));
      this.help.append(element("dt", {}, ...caps), element("dd", {}, help));
    }
  }

  /** @param {import("./commands.js").Command[]} commands */
  #make(commands) {
    return commands.flatMap(
      /** @returns {HTMLElement[]} */ (command) => {
        if (!command.label) return command.keys[0] === "g" ? [this.#group] : [];
        const title = `${command.help} (${command.keys[0]})`;
        const made = button("", title, () => command.run(this.#viewer));
        // A click leaves the focus where it is, so that Enter still zooms.
        made.addEventListener("mousedown", (event) => event.preventDefault());
        this.#buttons.set(command, made);
        return [made];
      },
    );
  }

  update() {
    const viewer = this.#viewer;
    for (const [command, made] of this.#buttons) {
      const { label = "", isOn, isPossible } = command;
      const text = typeof label === "string" ? label : label(viewer);
      if (made.textContent !== text) made.textContent = text;
      made.hidden = !this.#suits(command);
      if (isOn) made.setAttribute("aria-pressed", String(isOn(viewer)));
      made.disabled = !(isPossible?.(viewer) ?? true);
    }
    if (this.field.value !== viewer.state.search) this.field.value = viewer.state.search;
    this.#updateGroups();
  }

  // The menu is left alone while its labels stay the same, as it may be open.
  #updateGroups() {
    const { scene, state } = this.#viewer;
    const labels = scene.graph.groups?.labels ?? [];
    const choices = labels.map(({ key, frames }) => ({ key, isHeld: frames.length > 0 }));
    if (this.#labels !== JSON.stringify(choices)) {
      this.#labels = JSON.stringify(choices);
      const options = choices.map(({ key, isHeld }) =>
        isHeld
          ? element("option", { value: key }, `Group by ${key}`)
          : element("option", { disabled: "" }, `${key}: use --group-by`),
      );
      this.#group.replaceChildren(element("option", { value: "" }, "No groups"), ...options);
      this.#group.hidden = !options.length;
    }
    const chosen = choices.findIndex(({ key, isHeld }) => isHeld && key === state.group) + 1;
    if (this.#group.selectedIndex !== chosen) this.#group.selectedIndex = chosen;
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
    if (target === this.#group && (key.startsWith("Arrow") || key === "Enter")) return false;
    const command = this.#commands.find((it) => it.keys.includes(key) && this.#suits(it));
    if (command && (command.isPossible?.(viewer) ?? true)) command.run(viewer);
    return command !== undefined;
  }
}
