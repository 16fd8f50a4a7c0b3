// Choosing a range of time on a chart, by dragging or with the arrow keys.

/** @typedef {import("./words.js").Range} Range */

/**
 * @typedef {object} Surface
 * @property {HTMLElement} element
 * @property {(x: number, y: number) => Range} cellAt The least range at a point; both run from 0 to 1.
 * @property {(key: string) => number} stepOf How far a key moves, or 0.
 * @property {() => Range} extent
 * @property {() => Range | undefined} selection
 * @property {(range: Range | undefined) => void} outline Shows a range, or else the selection.
 * @property {(cell: Range | undefined) => void} point Tells what the pointer is over.
 * @property {(range: Range, click?: MouseEvent) => void} choose
 */

const CLICK_PIXELS = 3;

/**
 * @param {number} number
 * @param {number} least
 * @param {number} most
 */
export const clamp = (number, least, most) => Math.max(least, Math.min(number, most));

/**
 * @param {Surface} surface
 * @param {PointerEvent} event
 */
function cellUnder(surface, { clientX, clientY }) {
  const { left, top, width, height } = surface.element.getBoundingClientRect();
  const inside = (/** @type {number} */ share) => clamp(share, 0, 1 - 1e-9);
  return surface.cellAt(inside((clientX - left) / width), inside((clientY - top) / height));
}

/** @param {Surface} surface */
function followPointer(surface) {
  const { element } = surface;
  /** @type {PointerEvent | undefined} */
  let press;
  /** @type {(a: PointerEvent, b: PointerEvent) => Range} */
  const between = (a, b) => {
    const [first, second] = [cellUnder(surface, a), cellUnder(surface, b)];
    return { from: Math.min(first.from, second.from), to: Math.max(first.to, second.to) };
  };
  const cancel = () => {
    press = undefined;
    surface.outline(undefined);
  };
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = event;
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (press) surface.outline(between(press, event));
    else surface.point(cellUnder(surface, event));
  });
  element.addEventListener("pointerup", (event) => {
    if (!press) return;
    const moved = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
    const range = between(press, event);
    cancel();
    surface.choose(range, moved < CLICK_PIXELS ? event : undefined);
  });
  element.addEventListener("pointercancel", cancel);
  element.addEventListener("pointerleave", () => surface.point(undefined));
  element.addEventListener("keydown", (event) => {
    if (!press || event.key !== "Escape") return;
    event.preventDefault();
    cancel();
  });
}

/**
 * An arrow key moves the range, or with Shift its end. The range is chosen when the key is let go.
 * @param {Surface} surface
 */
function followKeys(surface) {
  /** @type {Range | undefined} */
  let moving;
  surface.element.addEventListener("keydown", (event) => {
    const step = surface.stepOf(event.key);
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const extent = surface.extent();
    const least = Math.abs(step);
    const { from, to } = moving ?? surface.selection() ?? { ...extent, to: extent.from + least };
    if (event.shiftKey) {
      moving = { from, to: to + step > from ? Math.min(to + step, Math.max(to, extent.to)) : to };
    } else {
      const start = clamp(from + step, extent.from, extent.to - (to - from));
      moving = { from: start, to: start + (to - from) };
    }
    surface.outline(moving);
  });
  const finish = () => {
    if (moving) surface.choose(moving);
    moving = undefined;
  };
  surface.element.addEventListener("keyup", finish);
  surface.element.addEventListener("blur", finish);
}

/** @param {Surface} surface */
export function brush(surface) {
  followPointer(surface);
  followKeys(surface);
}
