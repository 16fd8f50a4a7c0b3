// The viewer: put its `element` into a box that has a height, and then call show().
import { amount, percent } from "./amounts.js";
import { frameColors, shade } from "./colors.js";
import { Controls, headings } from "./controls.js";
import { element } from "./dom.js";
import { runName, statusLine, zoomName } from "./figures.js";
import { Flame } from "./flame.js";
import { FunctionTable } from "./functions.js";
import { decodeTree, hotLines, splitMark, withFrames } from "./graph.js";
import { grouped } from "./groups.js";
import { canHideIdle, withoutIdle } from "./idle.js";
import { latencyChart } from "./latency.js";
import { legendKeys } from "./legend.js";
import { LinePanel } from "./lines.js";
import { Scene } from "./scene.js";
import { Search } from "./search.js";
import { initialState } from "./state.js";
import { Tooltip } from "./tooltip.js";
import { ROOT } from "./tree.js";

/** @typedef {import("./state.js").State} State */

// A frame that is moved to is zoomed towards until it is this wide.
const SELECTED_WIDTH = 30;

/**
 * @param {import("./graph.js").Graph} source
 * @param {State} state
 */
function sceneOf(source, state) {
  const chosen = withFrames(source, state.frames);
  const { graph, tree } = grouped(chosen, decodeTree(chosen), state.group);
  return new Scene(graph, state.noidle && canHideIdle(source) ? withoutIdle(tree) : tree, state);
}

export class Viewer {
  zoom = ROOT;
  // The matches below the frame that the user last zoomed into, and how far they were stepped.
  matches = { nodes: /** @type {number[]} */ ([]), weight: 0, top: ROOT, at: -1 };
  /** @type {(state: State) => void} Told of each change that the user makes. */
  onChange = () => {};

  #colors;
  #lines;
  #canFetchSource;
  #flame;
  #controls;
  #selected = -1;
  #hovered = -1;
  /** @type {MouseEvent | undefined} Where it is over the frames, until a click or a key moves on. */
  #pointer;
  /** @type {Search | undefined} */
  #search;
  // In a frame that is being shown, the script can run before there is any width.
  #drewBlind = false;
  #life = new AbortController();
  #darkSystem = matchMedia("(prefers-color-scheme: dark)");
  #table = new FunctionTable(this);
  #about = element("div", { class: "about" });
  #status = element("div", { class: "status", role: "status" });
  #legend = element("div", { class: "legend" });
  #tooltip = new Tooltip();

  /**
   * @param {import("./graph.js").Graph} graph
   * @param {{ passesTrunk?: boolean, fetchSource?: import("./lines.js").FetchSource }} options
   */
  constructor(graph, { passesTrunk = false, fetchSource } = {}) {
    this.graph = graph;
    this.state = initialState(graph);
    this.scene = sceneOf(graph, { ...this.state, reverse: false });
    this.#lines = new LinePanel(this, fetchSource);
    this.#canFetchSource = fetchSource !== undefined;
    this.#colors = frameColors(this.scene);
    this.#legend.append(...legendKeys(this.scene));
    this.#flame = new Flame(Math.round(graph.rowHeight * 1.125));
    this.#flame.passesTrunk = passesTrunk;
    this.#controls = new Controls(this);
    this.element = element("div", { class: "flamegraph" }, ...this.#parts());
    this.element.style.fontSize = `${graph.fontSize}px`;
    this.element.style.fontFamily = graph.font;
    if (graph.maxWidth) this.element.style.maxWidth = `${graph.maxWidth}px`;
    this.#listen();
  }

  // What stands above the toolbar, and is made anew when the graph grows.
  #introduce() {
    const { notes, emptiness, latency } = this.graph;
    const paragraphs = notes.map((note) => element("p", {}, note));
    this.#about.replaceChildren(
      headings(this.graph),
      ...(latency ? [latencyChart(latency)] : []),
      emptiness
        ? element("div", { class: "empty" }, element("h2", {}, emptiness), ...paragraphs)
        : element("div", { class: "notes" }, ...paragraphs),
    );
  }

  #parts() {
    this.#introduce();
    if (this.graph.emptiness) return [this.#about];
    const panels = [this.#table.element, this.#lines.element];
    return [
      this.#about,
      this.#controls.toolbar,
      element("main", {}, this.#flame.element, ...panels, this.#controls.help),
      element("footer", {}, this.#status, this.#legend),
      this.#tooltip.element,
    ];
  }

  #listen() {
    const frames = this.#flame.element;
    const { signal } = this.#life;
    frames.addEventListener("mousemove", (event) => this.#hover(event));
    frames.addEventListener("wheel", (event) => this.#hover(event), { passive: true });
    frames.addEventListener("scroll", () => this.#hover(this.#pointer));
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

  get listsFunctions() {
    return this.state.functions && !this.state.lines;
  }

  /**
   * Whether there may be lines to show of that frame, or of any.
   * @param {string} [frame]
   */
  hasLines(frame) {
    const { graph } = this;
    if (frame === "") return false;
    if (this.#canFetchSource && !graph.hasAllLines) return !frame?.startsWith("[");
    if (frame === undefined) return Boolean(graph.lines?.length);
    return hotLines(graph, splitMark(frame).label).length > 0;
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
    if (differs("frames", "group", "noidle")) {
      this.#setScene(sceneOf(this.graph, state));
    } else if (differs("callers", "heavy", "change", "widths") || state.reverse !== wasReversed) {
      this.#setScene(new Scene(this.scene.graph, base, state, this.scene));
    }
    if (tree !== this.scene.tree || differs("zoom")) {
      [this.#selected, this.#hovered, this.#pointer] = [-1, -1, undefined];
    }
    this.zoom = this.scene.find(state.zoom);

    if (differs("search", "ignorecase", "frames", "group")) {
      const { search, ignorecase } = state;
      this.#search = search ? new Search(this.scene.base.frames, search, ignorecase) : undefined;
    }
    if (!keepMatches) {
      const found = this.#search?.below(this.scene, this.zoom) ?? { nodes: [], weight: 0 };
      this.matches = { ...found, top: this.zoom, at: -1 };
    }
    this.#showPanels();
    this.#tooltip.hide();
    this.#draw();
    const search = this.#search;
    if (search && differs("search", "ignorecase", "frames", "group")) {
      this.#flame.revealWidest((node) => search.matches(this.scene, node));
    }
  }

  // The focus goes on to the panel that takes the place of the one that had it.
  #showPanels() {
    const [table, lines] = [this.#table.element, this.#lines.element];
    const focused = [table, lines].find((panel) => panel.contains(document.activeElement));
    table.hidden = !this.listsFunctions;
    lines.hidden = !this.state.lines;
    if (!table.hidden) this.#table.show();
    this.#lines.show();
    const next = [table, lines].find(({ hidden }) => !hidden) ?? this.#flame.element;
    if (focused?.hidden) next.focus({ preventScroll: true });
  }

  /**
   * Shows another graph in the same state, with the same frame selected and the same scrolling.
   * Returns false, and does nothing, if that graph needs other controls and so a new viewer.
   * @param {import("./graph.js").Graph} graph
   */
  replace(graph) {
    const old = this.graph;
    const alike = !old.emptiness === !graph.emptiness && !old.difference === !graph.difference;
    if (!alike || old.chart || graph.chart) return false;
    const { state } = this;
    const selected = this.#selected >= 0 ? this.scene.address(this.#selected) : undefined;
    this.graph = graph;
    this.#setScene(sceneOf(graph, state));
    const { frames } = this.scene.base;
    if (state.search) this.#search = new Search(frames, state.search, state.ignorecase);
    this.#selected = selected === undefined ? -1 : this.scene.find(selected);
    this.#hovered = -1;
    this.#introduce();
    this.show(state);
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
    [this.#selected, this.#hovered, this.#pointer] = [node, -1, undefined];
    this.#tooltip.hide();
    this.#describe(true);
  }

  /** @param {string} label Its widest frame is scrolled to. */
  reveal(label) {
    this.#flame.revealWidest((node) => this.scene.label(node) === label);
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
    this.#controls.toggleHelp();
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
    if (event.defaultPrevented || this.graph.emptiness) return;
    // A scroll is told of only before the next paint.
    if (this.#pointer) this.#hover(this.#pointer);
    if (this.#controls.press(event)) event.preventDefault();
  }

  #draw() {
    this.#drewBlind = !this.#flame.width;
    const { scene, isDark, zoom } = this;
    const [search, colors] = [this.#search, this.#colors];
    const { theme, background } = this.graph;
    this.element.dataset.theme = isDark ? "dark" : "light";
    this.element.style.backgroundImage = isDark === (theme === "dark") ? background : "";
    if (this.graph.emptiness) return;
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
    if (this.#pointer) this.#hover(this.#pointer);
  }

  /** @param {boolean} reveal Whether to scroll to the frame. */
  #describe(reveal) {
    this.#flame.point(this.#hovered >= 0 ? this.#hovered : this.#selected, reveal);
    this.#status.replaceChildren(...statusLine(this.scene, this.subject, this.zoom));
    this.#controls.result.textContent = this.#search ? this.#searchResult(this.#search) : "";
    this.#controls.update();
  }

  /** @param {Search} search */
  #searchResult(search) {
    const { scene } = this;
    const { nodes, weight, top, at } = this.matches;
    const how = search.isLiteral ? " as plain text" : "";
    const which = scene.before ? `, ${runName(scene, scene.run)}` : "";
    const scope = zoomName(scene, top) + which;
    if (!nodes.length) return `No match${how} in ${scope}`;
    const share = `${percent(weight, scene.total(top))} of ${scope}`;
    const place = at >= 0 ? `${at + 1} of ` : "";
    const places = `${place}${nodes.length} ${nodes.length === 1 ? "place" : "places"}`;
    return `Matched${how} ${share} (${amount(scene.graph, weight / scene.run.scale)}, ${places})`;
  }

  /** @param {MouseEvent} [event] */
  #hover(event) {
    const node = event ? this.#flame.nodeAt(event) : -1;
    this.#pointer = event;
    if (node !== this.#hovered) {
      this.#hovered = node;
      this.#describe(false);
      this.#tooltip.hide();
    }
    this.#flame.element.classList.toggle("pointing", node >= 0);
    if (event && node >= 0) this.#tooltip.show(this.scene, node, this.zoom, event);
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const node = this.#flame.nodeAt(event);
    if (node < 0) return;
    const href = this.scene.graph.links[this.scene.tree.names[node]]?.href;
    if (href && (event.ctrlKey || event.metaKey)) open(href, "_blank", "noopener");
    else this.zoomTo(node);
  }
}
