// Making HTML, in an SVG document too. Text is only ever added as text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (made);
}

/**
 * @param {string} text
 * @param {string} title
 * @param {(event: MouseEvent) => void} action
 */
export function button(text, title, action) {
  const made = element("button", { type: "button", title }, text);
  made.addEventListener("click", action);
  return made;
}

/**
 * Like replaceChildren(). The focus goes to the new element that has the same title as the one
 * that had it, or else to the parent.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function refill(parent, ...children) {
  const old = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(...children);
  if (!(old instanceof HTMLElement) || old.isConnected) return;
  const twin = [...parent.querySelectorAll("button")].find(({ title }) => title === old.title);
  (twin ?? parent).focus({ preventScroll: true });
}
