// Starts the viewer inside the SVG that holds this script, in place of the picture.
import { stateFromText, stateToText } from "./state.js";
import { Viewer } from "./viewer.js";

/**
 * A move to another frame is a step in the history; other changes replace the current one.
 * @param {Viewer} viewer
 */
function keepStateInUrl(viewer) {
  const initial = viewer.state;
  const place = () => `${viewer.state.callers}\n${viewer.state.reverse}\n${viewer.state.zoom}`;
  let lastPlace = "";
  const read = () => {
    // Links to flamegraph.pl's graphs carry their search as ?s=.
    const search = location.hash ? "" : (new URLSearchParams(location.search).get("s") ?? "");
    viewer.show(stateFromText(location.hash.slice(1), { ...initial, search }));
    lastPlace = place();
  };
  read();
  addEventListener("hashchange", read);
  viewer.onChange = (state) => {
    const url = `#${stateToText(state, initial)}`;
    try {
      if (place() === lastPlace) history.replaceState(null, "", url);
      else history.pushState(null, "", url);
    } catch {
      // A sandboxed frame may not change its URL, and works without.
    }
    lastPlace = place();
  };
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
