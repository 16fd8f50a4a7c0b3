// Small parts that the screens share.
import { button, element } from "../dom.js";
import { failureOf } from "./api.js";
import { sentence } from "./words.js";

/**
 * @param {string} text
 * @param {string} title
 * @param {(event: MouseEvent) => void} action
 */
export function control(text, title, action, look = "") {
  const made = button(text, title, action);
  made.className = `control ${look}`;
  return made;
}

/**
 * A control that changes something on a host. A double click does that once, even if its second
 * half falls on another such control that has taken the place.
 * @param {string} text
 * @param {string} title
 * @param {() => Promise<unknown>} action
 */
export function commitControl(text, title, action) {
  const made = control(text, title, async ({ detail }) => {
    if (detail > 1 || made.ariaBusy === "true") return;
    made.ariaBusy = "true";
    await action();
    made.ariaBusy = "false";
  });
  return made;
}

/**
 * @param {string} label
 * @param {string} placeholder
 */
export function field(label, placeholder, type = "text") {
  const plain = { spellcheck: "false", autocomplete: "off", autocapitalize: "off" };
  return element("input", { class: "control", type, "aria-label": label, placeholder, ...plain });
}

/**
 * @param {string} value
 * @param {string} text
 */
export function option(value, text) {
  return element("option", { value }, text);
}

/**
 * Stands in for what is empty, loading or has failed.
 * @param {"" | "loading" | "failed"} look
 * @param {string} heading
 * @param {(Node | string)[]} more
 */
export function notice(look, heading, ...more) {
  const parts = more.filter(Boolean).map((it) => (it instanceof Node ? it : element("p", {}, it)));
  const role = look === "failed" ? "alert" : "status";
  return element("div", { class: `notice ${look}`, role }, element("h2", {}, heading), ...parts);
}

/**
 * @param {string} heading
 * @param {unknown} thrown
 * @param {(Node | string)[]} more
 */
export function failureNotice(heading, thrown, ...more) {
  const { message, advice } = failureOf(thrown);
  return notice(
    "failed",
    heading,
    sentence(message),
    advice && element("pre", {}, advice),
    ...more,
  );
}

/**
 * Like replaceChildren(), but a child that stays keeps the focus, and a click unless it moves.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  const focused = parent.contains(document.activeElement) && document.activeElement;
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}
