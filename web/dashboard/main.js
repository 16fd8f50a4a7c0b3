// Starts the dashboard: takes the token, and shows the page of the source that the URL names.
import { element } from "../dom.js";
import { access, failureOf, get } from "./api.js";
import { ArchivePage } from "./archive.js";
import { HostPage } from "./host.js";
import { loginScreen } from "./login.js";
import { place } from "./place.js";
import { theme } from "./theme.js";
import { control, failureNotice, notice, option } from "./widgets.js";

/** @type {import("./api.js").About | undefined} */
let about;
/** @type {HostPage | ArchivePage | undefined} */
let page;

const chooser = element("select", { class: "control", "aria-label": "Source", hidden: "" });
const content = element("div", { class: "content" });
const drawer = control("Jobs", "Show or hide the jobs", () => openDrawer(), "drawer");

function openDrawer(isOpen = drawer.ariaExpanded !== "true") {
  drawer.ariaExpanded = String(isOpen);
  content.classList.toggle("opened", isOpen);
}

/** @param {HTMLElement} screen */
function showAlone(screen) {
  page?.close();
  page = undefined;
  drawer.hidden = true;
  content.replaceChildren(screen);
}

/** @param {import("./api.js").Source[]} sources */
function fillChooser(sources) {
  const groups = Object.entries({ host: "Hosts", archive: "Archives" }).map(([type, label]) => {
    const names = sources.filter((source) => source.type === type).map(({ name }) => name);
    return element("optgroup", { label }, ...names.map((name) => option(name, name)));
  });
  chooser.replaceChildren(...groups.filter((group) => group.children.length));
  chooser.hidden = false;
}

function showPlace() {
  if (!about) return;
  const name = place.get("source") || about.sources[0].name;
  const source = about.sources.find((known) => known.name === name);
  chooser.value = name;
  document.title = `${name} \u00b7 pmflamegraph`;
  if (!source) {
    const remedy = "Choose another above, or start 'pmflamegraph serve' with -h or -a for it.";
    return showAlone(notice("failed", `This dashboard has no source \u201c${name}\u201d`, remedy));
  }
  place.note({ source: name });
  if (page?.source !== name) {
    page?.close();
    page = new (source.type === "host" ? HostPage : ArchivePage)(name, about);
    content.replaceChildren(...page.elements);
    drawer.hidden = false;
  }
  openDrawer(false);
  page.show();
}

async function start(token = place.get("token")) {
  about = undefined;
  place.note({ token: "" });
  showAlone(notice("loading", "Connecting"));
  try {
    if (token) await access.offer(token);
    if (!access.token) return showAlone(loginScreen(start));
    about = /** @type {import("./api.js").About} */ (await get("about", {}));
  } catch (thrown) {
    if (failureOf(thrown).kind === "denied") return;
    const retry = control("Try again", "", () => start(token));
    return showAlone(failureNotice("Cannot start", thrown, retry));
  }
  fillChooser(about.sources);
  showPlace();
}

access.onRefusal = () => {
  about = undefined;
  chooser.hidden = true;
  showAlone(loginScreen(start));
};
chooser.addEventListener("change", () => (location.hash = place.link({ source: chooser.value })));
addEventListener("hashchange", () => (place.get("token") ? start() : showPlace()));

const icon = element("img", { src: "/web/dashboard/icon.svg", alt: "" });
const switchTheme = () => (theme.name = theme.name === "dark" ? "light" : "dark");
document.body.replaceChildren(
  element(
    "header",
    { class: "top row" },
    element("span", { class: "brand row" }, icon, element("span", {}, "pmflamegraph")),
    chooser,
    drawer,
    control("\u25d0", "Switch between dark and light", switchTheme, "quiet last"),
  ),
  content,
);
start();
