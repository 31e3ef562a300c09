// The tools by group, with their switches.

import { ask } from "./api.js";
import { Trial } from "./trial.js";
import { AskingButton, messageOf, note, showFault, submitting, useAction, useData, withValue } from "./ui.js";
import { useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} group
 * @property {string} description
 * @property {string[]} effects
 * @property {string} tier
 * @property {string} max_tier
 * @property {string} [reason]
 */
/** @typedef {{id: string, label: string, disabledTools: string[]}} Channel */
/** @typedef {{inventory: Tool[], notes: string[], channels: Channel[], switches: Record<string, {enabled: boolean}>}} State */

/** The settings may also change in the file. */
const REFRESH_MS = 5000;

/**
 * @param {Server} server
 * @param {string} channelId empty for the global switches
 * @returns {Promise<State>}
 */
async function load(server, channelId) {
  const [{ inventory, notes }, { channels }, settings] = await Promise.all([
    ask(server, "GET", `tools?channel=${channelId}`),
    ask(server, "GET", "channels"),
    (server.role ?? "admin") === "admin" ? ask(server, "GET", "settings/agent") : { tools: {} },
  ]);
  return { inventory, notes, channels, switches: settings.tools };
}

/**
 * @param {Server} server
 * @param {string} channelId
 * @param {Tool} tool
 * @param {boolean} enabled
 * @returns {Promise<unknown>}
 */
async function setSwitch(server, channelId, tool, enabled) {
  if (!channelId) return ask(server, "PUT", "settings/agent", { tools: { [tool.name]: { enabled } } });

  const { inventory, channels } = await load(server, channelId);
  const disabled = new Set(channels.find(({ id }) => id === channelId)?.disabledTools);
  // To let one tool of a disabled group through, the others are named one by one.
  if (enabled && disabled.delete(`group:${tool.group}`)) {
    for (const other of inventory) if (other.group === tool.group) disabled.add(other.name);
  }
  if (enabled) disabled.delete(tool.name);
  else disabled.add(tool.name);
  return ask(server, "PUT", `channels/${channelId}`, { disabledTools: [...disabled] });
}

/**
 * @param {{server: Server, channelId: string, tool: Tool, isOnGlobally: boolean, turn: (on: boolean) => Promise<void>}} properties
 * @returns {View}
 */
function ToolRow({ server, channelId, tool, isOnGlobally, turn }) {
  const [isTrying, setTrying] = useState(false);
  // Where the person has put the switch, until the server has it there too.
  const [wanted, setWanted] = useState(/** @type {boolean | undefined} */ (undefined));
  const checked = wanted ?? (isOnGlobally && !tool.reason?.includes("disabled by channels."));
  const onChange = async () => {
    setWanted(!checked);
    await turn(!checked);
    setWanted(undefined);
  };

  const disabled = Boolean(channelId) && !isOnGlobally;
  const tiers = tool.max_tier > tool.tier ? `${tool.tier} to ${tool.max_tier}` : tool.tier;
  const about = h(
    "div",
    { class: "grow" },
    h("div", null, h("strong", null, tool.name), h("span", { class: "faint" }, ` ${tool.effects.join(", ")} ${tiers}`)),
    h("div", { class: "faint" }, tool.description.split(/(?<=\.) /)[0]),
    h("div", { class: "faint running" }, tool.reason),
  );
  const tryLooks = { type: "button", "aria-label": `Try ${tool.name}`, "aria-expanded": isTrying };
  return h(
    "div",
    null,
    h(
      "div",
      { class: "row" },
      h("input", { type: "checkbox", role: "switch", "aria-label": tool.name, checked, disabled, onChange }),
      about,
      h("button", { ...tryLooks, onClick: () => setTrying(!isTrying) }, "Try"),
    ),
    isTrying && h(Trial, { server, channelId, tool: tool.name }),
  );
}

/** @param {string} channelId */
function show(channelId) {
  location.assign(`#tools/${channelId}`);
}

/**
 * @param {{server: Server, channels: Channel[], channelId: string}} properties
 * @returns {View}
 */
function ChannelPicker({ server, channels, channelId }) {
  const [name, setName] = useState("");
  const [, run] = useAction();
  const add = async () => {
    show((await ask(server, "POST", "channels", { id: name })).id);
    setName("");
  };
  const remove = {
    question: `Delete the channel ${channelId}? That ends its calls and its commands.`,
    action: () => ask(server, "DELETE", `channels/${channelId}`).then(() => show("")),
  };
  const options = channels.map(({ id, label }) => h("option", { key: id, value: id }, label));
  const nameLooks = { placeholder: "New channel", "aria-label": "New channel", required: true, size: 12 };
  return h(
    "div",
    { class: "row" },
    h(
      "select",
      { "aria-label": "Channel", value: channelId, onChange: withValue(show) },
      h("option", { value: "" }, "Everywhere"),
      options,
    ),
    channelId && h(AskingButton, remove, "Delete channel"),
    h(
      "form",
      { class: "row", onSubmit: submitting(() => run(add)) },
      h("input", { ...nameLooks, value: name, onInput: withValue(setName) }),
      h("button", null, "Add"),
    ),
  );
}

/**
 * @param {{server: Server, detail: string}} properties `detail` is the channel's id
 * @returns {View}
 */
export function Tools({ server, detail: channelId }) {
  const { data, error, reload } = useData(() => load(server, channelId), [server.id, channelId], REFRESH_MS);
  // A channel's list is replaced whole, so each change waits for the last and starts from its outcome.
  const lastChange = useRef(Promise.resolve());
  if (!data) return note(error);

  const row = (/** @type {Tool} */ tool) => {
    const change = async (/** @type {boolean} */ enabled) => {
      await setSwitch(server, channelId, tool, enabled).catch((fault) => showFault(messageOf(fault)));
      await reload();
    };
    const turn = (/** @type {boolean} */ enabled) => {
      lastChange.current = lastChange.current.then(() => change(enabled));
      return lastChange.current;
    };
    const isOnGlobally = data.switches[tool.name]?.enabled ?? true;
    return h(ToolRow, { key: tool.name, server, channelId, tool, isOnGlobally, turn });
  };
  const groups = [...Map.groupBy(data.inventory, (tool) => tool.group)].map(([group, tools]) =>
    h("section", { key: group }, h("h2", null, group), h("div", { class: "card" }, tools.map(row))),
  );
  return [h(ChannelPicker, { server, channels: data.channels, channelId }), note(error), data.notes.map(note), groups];
}
