// The viewer: put its `element` into a box that has a height, and then call show().
import { frameColors, shade } from "./colors.js";
import { Controls, headings } from "./controls.js";
import { element } from "./dom.js";
import { count, percent, statusLine, tooltip } from "./figures.js";
import { Flame } from "./flame.js";
import { FunctionTable } from "./functions.js";
import { decodeTree } from "./graph.js";
import { latencyChart } from "./latency.js";
import { legendKeys } from "./legend.js";
import { Scene } from "./scene.js";
import { Search } from "./search.js";
import { initialState } from "./state.js";
import { ROOT } from "./tree.js";

/** @typedef {import("./state.js").State} State */

// A frame that is moved to is zoomed towards until it is this wide.
const SELECTED_WIDTH = 30;

export class Viewer {
  zoom = ROOT;
  // The matches below the frame that the user last zoomed into, and how far they were stepped.
  matches = { nodes: /** @type {number[]} */ ([]), weight: 0, top: ROOT, at: -1 };
  /** @type {(state: State) => void} Told of each change that the user makes. */
  onChange = () => {};

  #graph;
  #colors;
  #flame;
  #controls;
  #selected = -1;
  #hovered = -1;
  /** @type {MouseEvent | undefined} */
  #pointer;
  /** @type {Search | undefined} */
  #search;
  /** @type {Float64Array | undefined} Each function's total. */
  #everywhere;
  // In a frame that is being shown, the script can run before there is any width.
  #drewBlind = false;
  #life = new AbortController();
  #darkSystem = matchMedia("(prefers-color-scheme: dark)");
  #table = new FunctionTable((changes) => this.change(changes));
  #about = element("div", { class: "about" });
  #status = element("div", { class: "status", role: "status" });
  #legend = element("div", { class: "legend" });
  #tooltip = element("div", { class: "tooltip", hidden: "" });

  /** @param {import("./graph.js").Graph} graph */
  constructor(graph, { passesTrunk = false } = {}) {
    this.#graph = graph;
    this.state = initialState(graph);
    this.scene = new Scene(graph, decodeTree(graph), { ...this.state, reverse: false });
    this.#colors = frameColors(this.scene);
    this.#legend.append(...legendKeys(this.scene));
    this.#flame = new Flame(Math.round(graph.rowHeight * 1.125));
    this.#flame.passesTrunk = passesTrunk;
    this.#controls = new Controls(this, graph);
    this.element = element("div", { class: "flamegraph" }, ...this.#parts());
    this.element.style.fontSize = `${graph.fontSize}px`;
    this.element.style.fontFamily = graph.font;
    if (graph.maxWidth) this.element.style.maxWidth = `${graph.maxWidth}px`;
    this.#listen();
  }

  // What stands above the toolbar, and is made anew when the graph grows.
  #introduce() {
    const { notes, emptiness, latency } = this.#graph;
    const paragraphs = notes.map((note) => element("p", {}, note));
    this.#about.replaceChildren(
      headings(this.#graph),
      ...(latency ? [latencyChart(latency)] : []),
      emptiness
        ? element("div", { class: "empty" }, element("h2", {}, emptiness), ...paragraphs)
        : element("div", { class: "notes" }, ...paragraphs),
    );
  }

  #parts() {
    this.#introduce();
    if (this.#graph.emptiness) return [this.#about];
    return [
      this.#about,
      this.#controls.toolbar,
      element("main", {}, this.#flame.element, this.#table.element, this.#controls.help),
      element("footer", {}, this.#status, this.#legend),
      this.#tooltip,
    ];
  }

  #listen() {
    const frames = this.#flame.element;
    const { signal } = this.#life;
    frames.addEventListener("mousemove", (event) => this.#hover(event));
    frames.addEventListener("mouseleave", () => this.#hover());
    frames.addEventListener("click", (event) => this.#click(event));
    this.element.addEventListener("keydown", (event) => this.press(event));
    this.#darkSystem.addEventListener("change", () => this.#draw(), { signal });
    let size = "";
    new ResizeObserver(() => {
      const old = size;
      size = `${frames.clientWidth} ${frames.clientHeight}`;
      if ((old ? old !== size : this.#drewBlind) && frames.clientWidth) this.#draw();
    }).observe(frames);
  }

  /** @param {Scene} scene */
  #setScene(scene) {
    this.scene = scene;
    this.#colors = frameColors(scene);
    this.#legend.replaceChildren(...legendKeys(scene));
  }

  // Takes it off the page for good.
  remove() {
    this.#life.abort();
    this.element.remove();
  }

  get isDark() {
    return this.state.theme ? this.state.theme === "dark" : this.#darkSystem.matches;
  }

  get isHelping() {
    return !this.#controls.help.hidden;
  }

  // The frame that commands act on.
  get subject() {
    return this.#hovered >= 0 ? this.#hovered : this.#selected >= 0 ? this.#selected : this.zoom;
  }

  /**
   * Shows a state, such as one from a URL, without telling `onChange`.
   * @param {State} state
   */
  show(state, keepMatches = false) {
    const old = this.state;
    const { base, tree } = this.scene;
    const differs = (/** @type {(keyof State)[]} */ ...keys) =>
      keys.some((k) => old[k] !== state[k]);
    this.state = state;
    const wasReversed = this.scene.treeKey === "reverse";
    if (differs("callers", "heavy", "change", "widths") || state.reverse !== wasReversed) {
      this.#setScene(new Scene(this.#graph, base, state, this.scene));
    }
    if (tree !== this.scene.tree || differs("zoom")) this.#selected = this.#hovered = -1;
    this.zoom = this.scene.find(state.zoom);

    if (differs("search", "ignorecase")) {
      const { search, ignorecase } = state;
      this.#search = search ? new Search(base.frames, search, ignorecase) : undefined;
    }
    if (!keepMatches) {
      const found = this.#search?.below(this.scene, this.zoom) ?? { nodes: [], weight: 0 };
      this.matches = { ...found, top: this.zoom, at: -1 };
    }
    this.#table.element.hidden = !state.functions;
    if (state.functions) this.#table.show(this.scene, this.zoom);
    this.#tooltip.hidden = true;
    this.#draw();
  }

  /**
   * Shows another graph in the same state, with the same frame selected and the same scrolling.
   * Returns false, and does nothing, if that graph needs other controls and so a new viewer.
   * @param {import("./graph.js").Graph} graph
   */
  replace(graph) {
    const old = this.#graph;
    const alike = !old.emptiness === !graph.emptiness && !old.difference === !graph.difference;
    if (!alike || old.chart || graph.chart) return false;
    const { state } = this;
    const selected = this.#selected >= 0 ? this.scene.address(this.#selected) : undefined;
    this.#graph = graph;
    this.#setScene(new Scene(graph, decodeTree(graph), state));
    this.#everywhere = undefined;
    if (state.search) this.#search = new Search(graph.names, state.search, state.ignorecase);
    this.#selected = selected === undefined ? -1 : this.scene.find(selected);
    const wasHovering = this.#hovered >= 0;
    this.#hovered = -1;
    this.#introduce();
    this.show(state);
    if (wasHovering) this.#hover(this.#pointer);
    return true;
  }

  /** @param {Partial<State>} changes */
  change(changes, keepMatches = false) {
    this.show({ ...this.state, ...changes }, keepMatches);
    this.onChange(this.state);
  }

  /** @param {number} node */
  zoomTo(node) {
    this.change({ zoom: this.scene.address(node) });
  }

  /**
   * Outlines a frame, and zooms as little as it takes to see it.
   * @param {number} node
   */
  select(node, top = this.zoom) {
    const { scene } = this;
    const path = scene.tree.path(node);
    if (!scene.tree.path(top).includes(node)) {
      const widest = (scene.widths[node] * this.#flame.width) / SELECTED_WIDTH;
      const from = path.includes(top) ? path.indexOf(top) : path.length - 2;
      top = path.slice(from).find((step) => scene.span(step) <= widest) ?? node;
    }
    if (top !== this.zoom) this.change({ zoom: scene.address(top) }, this.matches.at >= 0);
    [this.#selected, this.#hovered] = [node, -1];
    this.#tooltip.hidden = true;
    this.#describe(true);
  }

  /** @param {number} direction */
  stepThroughMatches(direction) {
    const { matches, scene } = this;
    const { length } = matches.nodes;
    if (!length) return;
    if (matches.at < 0) matches.nodes.sort((a, b) => scene.widths[b] - scene.widths[a]);
    matches.at = (Math.max(matches.at, direction < 0 ? 0 : -1) + direction + length) % length;
    this.select(matches.nodes[matches.at], matches.top);
  }

  toggleHelp() {
    this.#controls.help.hidden = this.isHelping;
  }

  focusSearch() {
    this.#controls.field.focus();
    this.#controls.field.select();
  }

  focusFrames() {
    this.#flame.element.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.defaultPrevented || this.#graph.emptiness) return;
    if (this.#controls.press(event)) event.preventDefault();
  }

  #draw() {
    this.#drewBlind = !this.#flame.width;
    const { scene, isDark, zoom } = this;
    const [search, colors] = [this.#search, this.#colors];
    const { theme, background } = this.#graph;
    this.element.dataset.theme = isDark ? "dark" : "light";
    this.element.style.backgroundImage = isDark === (theme === "dark") ? background : "";
    if (this.#graph.emptiness) return;
    this.#describe(false);
    this.#flame.show({
      scene,
      zoom,
      icicle: this.state.icicle,
      look(node, isAboveZoom) {
        if (isAboveZoom) return "faint";
        return !search ? "plain" : search.matches(scene, node) ? "match" : "faint";
      },
      color: (node, look) => shade(colors(node), look, isDark),
    });
  }

  /** @param {boolean} reveal Whether to scroll to the frame. */
  #describe(reveal) {
    this.#flame.point(this.#hovered >= 0 ? this.#hovered : this.#selected, reveal);
    this.#status.textContent = statusLine(this.scene, this.subject, this.zoom);
    this.#controls.result.textContent = this.#search ? this.#searchResult(this.#search) : "";
    this.#controls.update();
  }

  /** @param {Search} search */
  #searchResult(search) {
    const { scene } = this;
    const { nodes, weight, top, at } = this.matches;
    const how = search.isLiteral ? " as plain text" : "";
    if (!nodes.length) return `No match${how} in ${scene.label(top)}`;
    const share = `${percent(weight, scene.total(top))} of ${scene.label(top)}`;
    const place = at >= 0 ? `${at + 1} of ` : "";
    const places = `${place}${nodes.length} ${nodes.length === 1 ? "place" : "places"}`;
    return `Matched${how} ${share} (${count(scene, weight)} ${this.#graph.countName}, ${places})`;
  }

  /** @param {MouseEvent} [event] */
  #hover(event) {
    const node = event ? this.#flame.nodeAt(event) : -1;
    const tip = this.#tooltip;
    this.#pointer = event;
    if (node !== this.#hovered) {
      this.#hovered = node;
      this.#describe(false);
      tip.hidden = true;
    }
    this.#flame.element.classList.toggle("pointing", node >= 0);
    if (!event || node < 0) return;
    if (tip.hidden) {
      const { base, tree } = this.scene;
      this.#everywhere ??= base.functions(ROOT).total;
      const everywhere = this.#everywhere[base.functionOf[tree.names[node]]];
      tip.replaceChildren(...tooltip(this.scene, node, this.zoom, everywhere));
      tip.hidden = false;
    }
    const box = this.element.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    const left = Math.min(x + 14, box.width - tip.offsetWidth - 8);
    const top = y + 20 + tip.offsetHeight < box.height ? y + 20 : y - tip.offsetHeight - 14;
    tip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const node = this.#flame.nodeAt(event);
    if (node < 0) return;
    const href = this.#graph.links[this.scene.tree.names[node]]?.href;
    if (href && (event.ctrlKey || event.metaKey)) open(href, "_blank", "noopener");
    else this.zoomTo(node);
  }
}
