// Searching the memory.

import { request } from "./api.js";
import { attempt, el } from "./dom.js";

/** @typedef {{id: string, title?: string, snippet?: string, content?: string, kind: string, scope: string, updated: string}} Entry */

/**
 * @param {Entry} entry
 * @returns {HTMLElement}
 */
function row({ id, title, snippet, content, kind, scope, updated }) {
  const facts = [id, kind, scope, new Date(updated).toLocaleDateString()].join(" · ");
  return el("div", "grow", el("strong", "", title && `${title}: `), snippet ?? content, el("div", "faint", facts));
}

/** @returns {Promise<Node>} */
export async function memory() {
  const query = el("input", { type: "search", className: "grow", ariaLabel: "Search the memory" });
  const list = el("div", "card");
  const search = async () => {
    const [tool, given] = query.value.trim()
      ? ["memory_search", { query: query.value, limit: 30 }]
      : ["memory_browse", {}];
    /** @type {{data: {results?: Entry[], entries?: Entry[]}, text: string}} */
    const { data, text } = await request("POST", `tools/${tool}/execute`, given);
    const entries = data.results ?? data.entries ?? [];
    list.replaceChildren(...(entries.length ? entries.map(row) : [el("p", "faint", text)]));
  };
  await attempt(search)();
  return el(
    "div",
    "",
    el("form", { className: "row", onsubmit: attempt(search) }, query, el("button", "primary", "Search")),
    list,
  );
}
