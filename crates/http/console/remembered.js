// The approvals that last, each of which can be taken back.

import { ask } from "./api.js";
import { factsOf, note, SteadyButton, useData } from "./ui.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/** @typedef {{id: string, value: string, workspace?: string, list?: string, channel?: string}} Approval */

/** An answer is saved a moment after it is given, and other toolracks save theirs too. */
const REFRESH_MS = 2000;

/**
 * @param {{server: Server}} properties
 * @returns {View}
 */
export function Remembered({ server }) {
  const { data, error, reload } = useData(
    () => ask(server, "GET", "remembered"),
    [server.id, server.version],
    REFRESH_MS,
  );
  if (!data) return note(error);

  const row = (/** @type {Approval} */ { id, value, workspace, list, channel }) => {
    const action = () => ask(server, "DELETE", `remembered/${id}`).then(reload);
    return h(
      "div",
      { key: id, class: "row" },
      h("code", { class: "grow" }, value),
      factsOf([list, channel, workspace]),
      h(SteadyButton, { action, label: `Revoke ${value}` }, "Revoke"),
    );
  };
  const section = (/** @type {string} */ title, /** @type {Approval[]} */ approvals) => [
    h("h2", null, title),
    approvals.length > 0 ? h("div", { class: "card" }, approvals.map(row)) : note("None."),
  ];
  return [section("For this session", data.session), section("Always", data.saved)];
}
