// The table of a host's processes, containers or pods, busiest first, from which a target is picked.
import { element } from "../dom.js";
import { failureOf, get } from "./api.js";
import { repeat } from "./tasks.js";
import { arrange, control, failureNotice, field, notice } from "./widgets.js";
import { counted, size } from "./words.js";

/**
 * @typedef {object} Process
 * @property {number} pid
 * @property {number} cpu Percent of one CPU.
 * @property {number} memory
 * @property {string} name
 * @property {string} command
 * @property {string} user
 * @property {string} container
 */
/**
 * @typedef {object} Listing
 * @property {Process[]} processes
 * @property {number} total
 * @property {Record<string, string>} containerNames By id.
 * @property {Record<string, string>} podContainers NAMESPACE/POD/NAME, by short id.
 */
/** @typedef {{ target: string, cpu: number, cells: string[] }} Row */

const MAX_SHOWN = 200;
const PAUSE_MS = 2000;
const SHORT_ID = 12;

/** @param {string} container An id, or a name of LXC's or systemd-nspawn's. */
const shortened = (container) =>
  /^[0-9a-f]{64}$/.test(container) ? container.slice(0, SHORT_ID) : container;

/** @type {(names: Record<string, string>, key: string) => string | undefined} */
const lookUp = (names, key) => (Object.hasOwn(names, key) ? names[key] : undefined);

/** @type {(listing: Listing, id: string) => string} */
const containerName = (listing, id) =>
  lookUp(listing.podContainers, shortened(id)) ??
  lookUp(listing.containerNames, id) ??
  shortened(id);

/** @type {(listing: Listing, process: Process, depth: number) => string | undefined} */
const podPath = (listing, { container }, depth) =>
  lookUp(listing.podContainers, shortened(container))?.split("/", depth).join("/");

/**
 * A row for each group of processes, busiest first.
 * @param {Listing} listing
 * @param {(process: Process) => string | undefined} groupOf
 * @param {(group: string) => [target: string, name: string]} describe
 * @returns {Row[]}
 */
function groupRows(listing, groupOf, describe) {
  /** @type {Map<string, Process[]>} */
  const groups = new Map();
  for (const process of listing.processes) {
    const group = groupOf(process);
    if (group) groups.set(group, [...(groups.get(group) ?? []), process]);
  }
  const rows = [...groups].map(([group, members]) => {
    const sum = (/** @type {"cpu" | "memory"} */ key) =>
      members.reduce((total, member) => total + member[key], 0);
    const names = [...new Set(members.map(({ name }) => name))].join(", ");
    const [target, name] = describe(group);
    const cells = [name, String(members.length), members[0].user, size(sum("memory")), names];
    return { target, cpu: sum("cpu"), cells };
  });
  return rows.sort((a, b) => b.cpu - a.cpu);
}

/** @type {(head: string, key: string, depth: number) => typeof VIEWS.Containers} */
const kubernetesView = (head, key, depth) => ({
  heads: [head, "Count", "User", "Memory", "Processes"],
  ifNone: "No pod runs on this host.",
  rows: (listing) =>
    groupRows(
      listing,
      (process) => podPath(listing, process, depth),
      (path) => [`${key}=${path}`, path],
    ),
});

const VIEWS = {
  Processes: {
    heads: ["Process", "PID", "User", "Memory", "Command"],
    ifNone: "The proc agent lists no process.",
    /** @type {(listing: Listing) => Row[]} */
    rows: (listing) =>
      listing.processes.map(({ pid, cpu, name, user, memory, command, container }) => {
        const where = container && `[${containerName(listing, container)}] `;
        const cells = [name, String(pid), user, size(memory), where + command];
        return { target: `pid=${pid}`, cpu, cells };
      }),
  },
  Containers: {
    heads: ["Container", "Count", "User", "Memory", "Processes"],
    ifNone: "No process of this host runs in a container.",
    /** @type {(listing: Listing) => Row[]} */
    rows: (listing) =>
      groupRows(
        listing,
        ({ container }) => container,
        (id) => [`container=${shortened(id)}`, containerName(listing, id)],
      ),
  },
};

/** Their tabs show only on a node of Kubernetes. */
const KUBERNETES_VIEWS = {
  Pods: kubernetesView("Pod", "pod", 2),
  Namespaces: kubernetesView("Namespace", "namespace", 1),
};

export class TargetTable {
  /** @type {Listing | undefined} */
  #listing;
  #view = VIEWS.Processes;
  #picked = "";
  /** @type {Map<string, HTMLTableRowElement>} By target, in the order shown. */
  #rows = new Map();
  #onPick;
  #tabs = Object.entries({ ...VIEWS, ...KUBERNETES_VIEWS }).map(([name, view]) => {
    const tab = control(name, "", () => {
      this.#view = view;
      this.#draw();
    });
    return { tab, view };
  });
  #head = element("tr");
  #body = element("tbody");
  #table = element("table", { id: "targets", role: "grid" }, element("thead", {}, this.#head));
  #box = element("div", { class: "targets" }, notice("loading", "Listing the processes"));
  #count = element("span", { class: "remark last" });
  filter = field("Filter; the arrow keys pick", "Filter, then \u2193 and Enter", "search");

  /** @param {(target: string, isFinal: boolean) => void} onPick */
  constructor(onPick) {
    this.#onPick = onPick;
    this.#table.append(this.#body);
    const tabs = element("div", { class: "tabs" }, ...this.#tabs.map(({ tab }) => tab));
    this.elements = [element("div", { class: "row" }, tabs, this.filter, this.#count), this.#box];
    this.filter.setAttribute("aria-controls", "targets");
    this.filter.addEventListener("input", () => this.#draw());
    this.filter.addEventListener("keydown", (event) => this.#press(event));
    this.#draw();
  }

  /**
   * Keeps the table fresh until the signal.
   * @param {string} source
   * @param {AbortSignal} signal
   */
  watch(source, signal) {
    repeat(PAUSE_MS, signal, async () => {
      try {
        this.#listing = await get("processes", { source }, signal);
        // Rows must not move away from under the pointer.
        this.#draw(this.#body.matches(":hover"));
      } catch (thrown) {
        if (signal.aborted) return;
        this.#listing = undefined;
        this.#rows.clear();
        this.#count.textContent = "";
        const remedy = "A target can still be typed below: pid=1234, comm=nginx or container=web.";
        const isDown = ["failed", "unreachable"].includes(failureOf(thrown).kind);
        this.#box.replaceChildren(
          isDown
            ? failureNotice("No answer", thrown, "Trying again\u2026")
            : failureNotice("No list of processes", thrown, remedy),
        );
      }
    });
  }

  /** @param {string} target */
  mark(target) {
    this.#picked = target;
    for (const [key, row] of this.#rows) row.ariaSelected = String(key === target);
    this.filter.setAttribute("aria-activedescendant", this.#rows.get(target)?.id ?? "");
  }

  #draw(keepOrder = false) {
    const hasPods = Object.keys(this.#listing?.podContainers ?? {}).length > 0;
    for (const { tab, view } of this.#tabs) {
      tab.ariaPressed = String(view === this.#view);
      tab.hidden =
        !hasPods && view !== this.#view && Object.values(KUBERNETES_VIEWS).includes(view);
    }
    if (!this.#listing) return;
    const all = this.#view.rows(this.#listing);
    const wanted = this.filter.value.trim().toLowerCase();
    const matching = all.filter(({ cells }) => cells.join(" ").toLowerCase().includes(wanted));
    const shown = matching.slice(0, MAX_SHOWN);
    const old = [...this.#rows.keys()];
    const rank = (/** @type {Row} */ row) => old.indexOf(row.target) + 1 || MAX_SHOWN + 1;
    if (keepOrder) shown.sort((a, b) => rank(a) - rank(b));

    this.#head.replaceChildren(...["CPU", ...this.#view.heads].map((it) => element("th", {}, it)));
    this.#rows = new Map(shown.map((row) => [row.target, this.#row(row)]));
    arrange(this.#body, [...this.#rows.values()]);
    this.mark(this.#picked);
    const total = this.#view === VIEWS.Processes ? this.#listing.total : all.length;
    this.#count.textContent = shown.length < total ? `${shown.length} of ${total}` : "";
    const remedy = all.length ? `None of the ${counted(total, "row")} matches.` : this.#view.ifNone;
    arrange(this.#box, [shown.length ? this.#table : notice("", "Nothing to pick", remedy)]);
  }

  /** @param {Row} row */
  #row({ target, cpu, cells }) {
    let row = this.#rows.get(target);
    if (!row) {
      row = element("tr", { id: target }, ...["", ...cells].map(() => element("td")));
      row.addEventListener("click", () => this.#onPick(target, false));
      row.addEventListener("dblclick", () => this.#onPick(target, true));
    }
    for (const [i, text] of [`${cpu.toFixed(0)}%`, ...cells].entries()) {
      row.cells[i].textContent = text;
    }
    row.title = cells[cells.length - 1];
    row.style.setProperty("--share", `${Math.min(cpu, 100)}%`);
    return row;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const targets = [...this.#rows.keys()];
    const at = targets.indexOf(this.#picked);
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const target = targets[Math.max(0, Math.min(at + step, targets.length - 1))];
    if (!target) return;
    this.#rows.get(target)?.scrollIntoView({ block: "nearest" });
    this.#onPick(target, step === 0 && at >= 0);
  }
}
