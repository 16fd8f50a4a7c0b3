// The frames that are too narrow for an element, as pixels.
import { element } from "./dom.js";

// A row is a canvas of one line, which CSS stretches. One canvas of the window's size would cost
// every zoom megabytes to fill, copy and collect.
export class Strips {
  /** @type {HTMLCanvasElement[]} */
  #canvases = [];
  #used = 0;
  #line = new ImageData(1, 1);
  #pixels = new DataView(this.#line.data.buffer);
  #isBlank = true;
  element = element("div");

  /**
   * Starts a picture. Each row is then fill()ed and put(), and end() follows the last.
   * @param {number} width In device pixels.
   */
  begin(width) {
    this.#used = 0;
    if (width === this.#line.width) return;
    this.#line = new ImageData(width, 1);
    this.#pixels = new DataView(this.#line.data.buffer);
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number} color
   * @param {boolean} isHatched
   */
  fill(left, right, color, isHatched) {
    for (let x = left; x < right; x++) {
      const opacity = isHatched && x % 4 === 0 ? 90 : 255;
      this.#pixels.setUint32(4 * x, (color << 8) | opacity);
    }
    this.#isBlank = false;
  }

  /** @param {number} top In CSS pixels. */
  put(top) {
    if (this.#isBlank) return;
    const canvas = (this.#canvases[this.#used++] ??= this.element.appendChild(
      element("canvas", { height: "1" }),
    ));
    if (canvas.width !== this.#line.width) canvas.width = this.#line.width;
    canvas.hidden = false;
    canvas.style.top = `${top}px`;
    canvas.getContext("2d")?.putImageData(this.#line, 0, 0);
    this.#line.data.fill(0);
    this.#isBlank = true;
  }

  end() {
    for (const canvas of this.#canvases.slice(this.#used)) canvas.hidden = true;
  }
}
