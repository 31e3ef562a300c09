// Going through the memory, and searching it.

import { ask } from "./api.js";
import { AskingButton, Block, Disclosure, factsOf, note, SteadyButton, submitting, useData, withValue } from "./ui.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/**
 * @typedef {object} Entry
 * @property {string} id
 * @property {string} [title]
 * @property {string} [snippet]
 * @property {string} [content]
 * @property {string} kind
 * @property {string} scope
 * @property {boolean} [pinned]
 * @property {string} updated
 */

const SHOWN_CHARACTERS = 200;

/**
 * @param {{server: Server, id: string, reloadList: () => Promise<void>}} properties
 * @returns {View}
 */
function WholeEntry({ server, id, reloadList }) {
  const { data, error, reload } = useData(() => ask(server, "GET", `memories/${id}`), []);
  if (!data) return note(error);
  const pin = async () => {
    await ask(server, "PUT", `memories/${id}`, { pinned: !data.pinned });
    await Promise.all([reload(), reloadList()]);
  };
  const forget = () => ask(server, "DELETE", `memories/${id}`).then(reloadList);
  return [
    h(Block, { text: data.content }),
    h(
      "div",
      { class: "row" },
      h(SteadyButton, { action: pin }, data.pinned ? "Unpin" : "Pin"),
      h(AskingButton, { question: "Forget this memory?", action: forget }, "Forget"),
    ),
  ];
}

/**
 * @param {Entry} entry
 * @returns {View}
 */
function headingOf({ id, title, snippet, content, kind, scope, pinned, updated }) {
  const facts = factsOf([id, kind, scope, pinned && "pinned", new Date(updated).toLocaleDateString()]);
  const start = (snippet ?? content ?? "").slice(0, SHOWN_CHARACTERS);
  return h("div", { class: "grow" }, h("strong", null, title && `${title}: `), start, h("div", null, facts));
}

/**
 * @param {{server: Server}} properties
 * @returns {View}
 */
export function Memory({ server }) {
  const [typed, setTyped] = useState("");
  // The offsets of the pages up to the one that is shown.
  const [{ search, offsets }, setPlace] = useState({ search: "", offsets: [0] });
  const path = `memories?search=${encodeURIComponent(search)}&offset=${offsets.at(-1)}`;
  const { data, error, reload } = useData(() => ask(server, "GET", path), [path, server.version]);

  const rows = (data?.entries ?? []).map((/** @type {Entry} */ entry) => {
    const content = () => h(WholeEntry, { server, id: entry.id, reloadList: reload });
    return h(Disclosure, { key: entry.id, summary: headingOf(entry), content });
  });
  const turn = (/** @type {string} */ text, /** @type {number[]} */ offsets, /** @type {boolean} */ disabled) =>
    h("button", { type: "button", disabled, onClick: () => setPlace({ search, offsets }) }, text);
  const isLastPage = !data?.next_offset;
  const searchLooks = { type: "search", class: "grow", "aria-label": "Search the memory" };
  const onSubmit = submitting(() => {
    setPlace({ search: typed, offsets: [0] });
    reload();
  });
  return [
    h(
      "form",
      { class: "row", onSubmit },
      h("input", { ...searchLooks, value: typed, onInput: withValue(setTyped) }),
      h("button", { class: "primary" }, "Search"),
    ),
    note(error),
    h("div", { class: "card" }, rows),
    data && rows.length === 0 && note("No memory is there."),
    (offsets.length > 1 || !isLastPage) &&
      h(
        "div",
        { class: "row" },
        turn("Newer", offsets.slice(0, -1), offsets.length === 1),
        turn("Older", [...offsets, data?.next_offset], isLastPage),
      ),
  ];
}
