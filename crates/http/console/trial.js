// A form that tries one tool.

import { ask } from "./api.js";
import { jsonOf, MemberFields } from "./fields.js";
import { Block, messageOf, note, submitting, useAction, useData } from "./ui.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/** @typedef {{text: string, images?: {mime_type: string, data: string}[]}} Result */

/** @type {Map<string, unknown>} What was typed, by tool. It outlasts the form. */
const drafts = new Map();

/**
 * @param {{server: Server, channelId: string, tool: string}} properties
 * @returns {View}
 */
export function Trial({ server, channelId, tool }) {
  const { data, error } = useData(() => ask(server, "GET", `tools/${tool}?channel=${channelId}`), []);
  const [draft, setDraft] = useState(drafts.get(tool));
  const [result, setResult] = useState(/** @type {Result | undefined} */ (undefined));
  const [isBusy, run] = useAction();
  if (!data) return note(error);

  const change = (/** @type {unknown} */ next) => {
    drafts.set(tool, next);
    setDraft(next);
  };
  const execute = async () => {
    try {
      const given = jsonOf(tool, data.inputSchema, draft);
      setResult({ text: "Running…" });
      setResult(await ask(server, "POST", `tools/${tool}/execute?channel=${channelId}`, given));
    } catch (fault) {
      setResult({ text: messageOf(fault) });
    }
  };
  // A quick call has ended before the second click of a double click comes.
  const onClick = (/** @type {MouseEvent} */ click) => click.detail > 1 && click.preventDefault();
  const pictures = result?.images?.map(({ mime_type, data }) =>
    h("img", { alt: "", src: `data:${mime_type};base64,${data}` }),
  );
  return h(
    "form",
    { onSubmit: submitting(() => run(execute)) },
    h(MemberFields, { schema: data.inputSchema, isUsed: true, draft, change }),
    h("button", { class: "primary", "aria-busy": isBusy, onClick }, "Run"),
    h("div", { role: "status" }, result && h(Block, { text: result.text }), pictures),
  );
}
