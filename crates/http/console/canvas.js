// What canvas_show has shown. It runs in a frame with no origin, which can reach neither this page nor the API.

import { on, request } from "./api.js";
import { el } from "./dom.js";

/**
 * @param {AbortSignal} until
 * @param {string} wanted an id, or empty for the latest
 * @returns {Promise<Node>}
 */
export async function canvas(until, wanted) {
  const go = (/** @type {string} */ id) => location.assign(`#canvas/${id}`);
  on("canvas", (/** @type {{id: string}} */ { id }) => go(id), until);
  /** @type {{canvases: {id: string, type: string, title?: string, path: string}[]}} */
  const { canvases } = await request("GET", "canvas");
  const shown = canvases.find(({ id }) => id === wanted) ?? canvases[0];
  if (!shown) return el("p", "faint", "What an agent shows with canvas_show appears here.");

  const { html } = await request("GET", `canvas/${shown.id}`);
  const frame = el("iframe", { title: "Canvas" });
  frame.sandbox.add("allow-scripts");
  frame.src = "frame.html";
  frame.addEventListener("load", () => frame.contentWindow?.postMessage(html, "*"), { once: true });
  const options = canvases.map(({ id, type, title }) =>
    el("option", { value: id, selected: id === shown.id }, title ?? `${type} ${id}`),
  );
  const picker = el("select", { ariaLabel: "Canvas", onchange: () => go(picker.value) }, ...options);
  return el("div", "", el("p", "row", picker, el("span", "faint grow", shown.path)), frame);
}
