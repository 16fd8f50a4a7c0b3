// Work in the background that ends when its result is no longer wanted.

// Runs one task at a time: a new one aborts the one before.
export class Latest {
  #controller = new AbortController();
  #key = "";

  /**
   * The signal for a new task; or none if the current one is for the same thing.
   * @param {unknown} subject
   */
  begin(subject) {
    const key = JSON.stringify(subject);
    if (key === this.#key) return undefined;
    this.end();
    this.#key = key;
    return this.#controller.signal;
  }

  end() {
    this.#controller.abort();
    this.#controller = new AbortController();
    this.#key = "";
  }
}

/**
 * A hidden tab asks for nothing: a browser gives all its tabs six connections to one server.
 * @param {boolean} hidden
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function untilHidden(hidden, signal) {
  return new Promise((resolve) => {
    const check = () => document.hidden === hidden && resolve();
    document.addEventListener("visibilitychange", check, { signal });
    check();
  });
}

/**
 * Runs `step` now, and again after each pause, until the signal.
 * @param {number} pauseMs
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 */
export async function repeat(pauseMs, signal, step) {
  while (!signal.aborted) {
    await step();
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    if (document.hidden) await untilHidden(false, signal);
  }
}
