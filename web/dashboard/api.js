// The server's routes, which pmflamegraph-serve(1) describes.

/** @typedef {Record<string, string>} Query Empty values are left out. */
/** @typedef {{ name: string, type: "host" | "archive" }} Source */
/** @typedef {{ name: string, title: string, needs: string }} Kind */
/** @typedef {{ name: string, extension: string }} Format */
/** @typedef {{ version: string, sources: Source[], kinds: Kind[], formats: Format[] }} About */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} name
 * @property {string} state
 * @property {string} kind
 * @property {string} request
 * @property {string} target
 * @property {string} owner
 * @property {string} error
 * @property {string} notes
 * @property {string} upload Why it is not in its bucket yet.
 * @property {string | null} start
 * @property {string | null} end
 * @property {string | null} last Its end, or in an archive the time of its last record.
 * @property {number} progress
 * @property {number} samples
 * @property {import("./words.js").Range[]} [logged] What an archive has of it.
 */

// Unlike a cookie, this storage is apart for each port, and is sent by nobody but this script.
const TOKEN_KEY = "token";

export const access = {
  /** Told when the server refuses the token. */
  onRefusal: () => {},
  wasRefused: false,

  get token() {
    return localStorage.getItem(TOKEN_KEY) ?? "";
  },

  /**
   * Keeps it only if it works, so that a stranger's link cannot lock the user out.
   * @param {string} text
   */
  async offer(text) {
    const token = text.replace(/[^!-~]/g, "");
    const { ok } = await fetch("/api/v1/about", { headers: { Authorization: `Bearer ${token}` } });
    if (ok) localStorage.setItem(TOKEN_KEY, token);
    this.wasRefused = !ok;
  },
};

export class Failure extends Error {
  /** @param {{ kind: string, message: string, advice?: string }} error */
  constructor({ kind, message, advice = "" }) {
    super(message);
    this.kind = kind;
    this.advice = advice;
  }
}

/**
 * Whatever was thrown, as a Failure. The browser's own errors do not say what to do.
 * @param {unknown} thrown
 */
export function failureOf(thrown) {
  if (thrown instanceof Failure) return thrown;
  const message = "the dashboard stopped answering: check that 'pmflamegraph serve' still runs";
  return new Failure({ kind: "unreachable", message });
}

/**
 * @param {string} route
 * @param {Query} query
 * @param {RequestInit} options
 */
async function request(route, query, options) {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const headers = { Authorization: `Bearer ${access.token}` };
  const response = await fetch(`/api/v1/${route}?${parameters}`, { ...options, headers });
  if (response.status === 401) {
    access.wasRefused = true;
    access.onRefusal();
  }
  if (!response.ok) throw new Failure((await response.json()).error);
  return response;
}

/**
 * @param {string} route
 * @param {Query} query
 * @param {AbortSignal} [signal]
 */
export async function get(route, query, signal) {
  return (await request(route, query, { signal })).json();
}

/**
 * @param {string} route
 * @param {Query} query
 */
export async function post(route, query, body = "") {
  return (await request(route, query, { method: "POST", body })).json();
}

/**
 * The lines of JSON of a job that is followed, as they come.
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<{ job?: Job, mayStop?: boolean, graph?: import("../graph.js").Graph }>}
 */
export async function* follow(query, signal) {
  const { body } = await request("follow", query, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece; (piece = (await reader?.read())?.value) !== undefined;) {
    const lines = piece.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const news = JSON.parse(line);
      if (news.error) throw new Failure(news.error);
      yield news;
    }
  }
}

/**
 * @param {string} route
 * @param {Query} query
 */
export async function download(route, query) {
  const response = await request(route, query, {});
  const name = /"(.*)"/.exec(response.headers.get("Content-Disposition") ?? "")?.[1];
  // Without its type, an SVG cannot be opened as a page of this origin.
  const blob = new Blob([await response.blob()], { type: "application/octet-stream" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name ?? "profile";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
