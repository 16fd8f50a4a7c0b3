// Starts the viewer inside the SVG that holds this script, in place of the picture.
import { STEP_KEYS, afterStep, stateFromText, stateToText } from "./state.js";
import { Viewer } from "./viewer.js";

/**
 * A move to another frame is a step in the history; other changes replace the current one.
 * @param {Viewer} viewer
 */
function keepStateInUrl(viewer) {
  const initial = viewer.state;
  const place = () => JSON.stringify(STEP_KEYS.map((key) => viewer.state[key]));
  let lastPlace = "";
  // An entry that has been shown is marked, to tell a return to it from a new link.
  const write = (url = location.href) => {
    try {
      if (place() === lastPlace) history.replaceState("shown", "", url);
      else history.pushState("shown", "", url);
    } catch {
      // A sandboxed frame may not change its URL, and works without.
    }
    lastPlace = place();
  };
  const read = (isReturn = false) => {
    // Links to flamegraph.pl's graphs carry their search as ?s=.
    const search = location.hash ? "" : (new URLSearchParams(location.search).get("s") ?? "");
    const arrived = stateFromText(location.hash.slice(1), { ...initial, search });
    viewer.show(isReturn ? afterStep(viewer.state, arrived) : arrived);
    lastPlace = place();
    write(isReturn ? `#${stateToText(viewer.state, initial)}` : undefined);
  };
  read();
  addEventListener("hashchange", () => read(history.state === "shown"));
  viewer.onChange = (state) => write(`#${stateToText(state, initial)}`);
}

/** @param {SVGSVGElement} svg */
function start(svg) {
  /** @type {import("./graph.js").Graph} */
  const graph = JSON.parse(svg.querySelector("#graph")?.textContent ?? "");
  const viewer = new Viewer(graph);
  const holder = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
  holder.setAttribute("width", "100%");
  holder.setAttribute("height", "100%");
  holder.append(viewer.element);
  svg.append(holder);
  svg.removeAttribute("viewBox");
  svg.classList.add(svg.parentElement ? "flamegraph-inline" : "flamegraph-page");

  // Pasted into a page, it leaves the URL and the keyboard to that page.
  if (svg.parentElement) return viewer.show(viewer.state);
  keepStateInUrl(viewer);
  addEventListener("keydown", (event) => viewer.press(event));
}

const owner = document.currentScript?.closest("svg");
if (owner) start(owner);
