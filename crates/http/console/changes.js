// The workspace's recent changes, each with its diff and its undo.

import { ask } from "./api.js";
import { AskingButton, Block, Disclosure, factsOf, note, SteadyButton, useData } from "./ui.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/**
 * @typedef {object} Change
 * @property {string} id
 * @property {number} time
 * @property {string} [tool]
 * @property {string} [command]
 * @property {number} files
 * @property {string[]} paths
 * @property {string[]} created
 * @property {string[]} edited
 * @property {string[]} deleted
 * @property {string[]} moved
 * @property {string[]} not_covered
 * @property {string[]} redoes
 * @property {boolean} undone
 * @property {string} [undone_by]
 */

/** Another toolrack may work in the same folder. */
const REFRESH_MS = 3000;
const KINDS = /** @type {const} */ (["created", "edited", "deleted", "moved"]);

/**
 * @param {Change} change
 * @returns {View}
 */
function headingOf(change) {
  const lists = KINDS.filter((kind) => change[kind].length > 0).map((kind) =>
    h("div", null, h("span", { class: kind }, kind), " ", h("code", null, change[kind].join(", "))),
  );
  const more = change.files > change.paths.length && `and ${change.files - change.paths.length} more`;
  const call =
    change.redoes.length > 0
      ? `redo of ${change.redoes.join(", ")}`
      : [change.tool, change.command].filter(Boolean).join(": ");
  const facts = factsOf([change.id, call, new Date(change.time * 1000).toLocaleString()]);
  return h("div", { class: "grow" }, lists, more, h("div", null, facts));
}

/**
 * @param {{server: Server, change: Change, reload: () => Promise<void>}} properties
 * @returns {View}
 */
function Details({ server, change, reload }) {
  const { data, error } = useData(() => ask(server, "GET", `changes/${change.id}`), []);
  const rewind = {
    question: `Take back ${change.id} and every change after it?`,
    action: () => ask(server, "POST", `changes/${change.id}/rewind`).then(reload),
  };
  return [
    data ? h(Block, { text: data.diff || "No text has changed." }) : note(error),
    change.not_covered.length > 0 && note(`Undo does not cover: ${change.not_covered.join(", ")}`),
    !change.undone && h(AskingButton, rewind, "Rewind to before this"),
  ];
}

/**
 * @param {{server: Server, change: Change, redo?: Change, reload: () => Promise<void>}} properties
 * @returns {View}
 */
function ChangeRow({ server, change, redo, reload }) {
  const button = (/** @type {string} */ verb) => {
    const action = () => ask(server, "POST", `changes/${change.id}/${verb.toLowerCase()}`).then(reload);
    // With its own key, Redo is a new button, and does not get the focus that Undo had.
    return h(SteadyButton, { key: verb, action, label: `${verb} ${change.id}` }, verb);
  };
  const content = () => h(Details, { server, change, reload });
  return h(
    "div",
    { class: "beside" },
    h(Disclosure, { summary: headingOf(change), content }),
    change.undone && h("span", { class: "faint" }, redo ? `redone as ${redo.id}` : "undone"),
    change.undone ? change.undone_by && button("Redo") : button("Undo"),
  );
}

/**
 * @param {{server: Server}} properties
 * @returns {View}
 */
export function Changes({ server }) {
  const { data, error, reload } = useData(() => ask(server, "GET", "changes"), [server.version], REFRESH_MS);
  if (!data) return note(error);
  if (data.changes.length === 0) return note("No tool or command has changed anything yet.");
  /** @type {Change[]} */
  const changes = data.changes;
  const rows = changes.map((change) => {
    const redo = changes.find((later) => later.redoes.includes(change.id));
    return h(ChangeRow, { key: change.id, server, change, redo, reload });
  });
  return h("div", { class: "card" }, rows);
}
