// The workspace's recent changes, each with its undo.

import { on, request } from "./api.js";
import { attempt, button, el } from "./dom.js";

/** @typedef {{id: string, files: number, paths: string[], time: number, undone: boolean}} Change */

/**
 * @param {Change} change
 * @returns {HTMLElement}
 */
function row({ id, files, paths, time, undone }) {
  const more = files > paths.length ? ` and ${files - paths.length} more` : "";
  const undo = button("Undo", () => request("POST", `changes/${id}/undo`), { ariaLabel: `Undo ${id}` });
  const when = el("span", "faint", `${id} · ${new Date(time * 1000).toLocaleString()}`);
  return el(
    "div",
    "row",
    el("code", "grow", paths.join(", "), more),
    when,
    undone ? el("span", "faint", "undone") : undo,
  );
}

/**
 * @param {AbortSignal} until
 * @returns {Promise<Node>}
 */
export async function changes(until) {
  const list = el("div", "card");
  const refresh = async () => {
    /** @type {{changes: Change[]}} */
    const { changes } = await request("GET", "changes");
    list.replaceChildren(
      ...(changes.length ? changes.map(row) : [el("p", "faint", "No file tool has changed anything yet.")]),
    );
  };
  on("finished", (/** @type {{change_id?: string}} */ call) => call.change_id && attempt(refresh)(), until);
  await refresh();
  return list;
}
