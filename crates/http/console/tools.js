// The tools by group, with their switches.

import { on, request } from "./api.js";
import { attempt, button, el } from "./dom.js";
import { trial } from "./trial.js";

/**
 * @typedef {{name: string, group: string, description: string, effects: string[], tier: string, reason?: string}} Tool
 * @typedef {{id: string, label: string, disabledTools: string[]}} Channel
 */

/**
 * @param {Tool} tool
 * @param {string} query the channel, as the API takes it
 * @param {(on: boolean) => Promise<unknown>} turn
 */
function toolRow(tool, query, turn) {
  const toggle = el("input", { type: "checkbox", role: "switch", ariaLabel: tool.name });
  toggle.onchange = attempt(() =>
    turn(toggle.checked).catch((/** @type {Error} */ error) => {
      toggle.checked = !toggle.checked;
      throw error;
    }),
  );
  const [reason, form] = [el("div", "faint running"), el("div", "")];
  const open = async () => form.replaceChildren(...(form.firstChild ? [] : [await trial(tool.name, query)]));
  const name = el(
    "div",
    "",
    el("strong", "", tool.name),
    el("span", "faint", ` ${tool.effects.join(", ")} ${tool.tier}`),
  );
  const about = el("div", "grow", name, el("div", "faint", tool.description.split(/(?<=\.) /)[0]), reason);
  const row = el(
    "div",
    "",
    el("div", "row", toggle, about, button("Try", open, { ariaLabel: `Try ${tool.name}` })),
    form,
  );
  return { row, toggle, reason };
}

/**
 * @param {Channel[]} channels
 * @param {Channel | undefined} current
 * @returns {HTMLElement}
 */
function channelPicker(channels, current) {
  const options = channels.map(({ id, label }) => el("option", { value: id, selected: id === current?.id }, label));
  const picker = el("select", { ariaLabel: "Channel" }, el("option", { value: "" }, "Everywhere"), ...options);
  const go = (/** @type {string} */ id) => location.assign(`#tools/${encodeURIComponent(id)}`);
  picker.onchange = () => go(picker.value);
  const name = el("input", { placeholder: "New channel", ariaLabel: "New channel", required: true, size: 12 });
  const onsubmit = attempt(async () => go((await request("POST", "channels", { id: name.value })).id));
  const remove = () => request("DELETE", `channels/${encodeURIComponent(current?.id ?? "")}`).then(() => go(""));
  const adding = el("form", { className: "row", onsubmit }, name, el("button", "", "Add"));
  return el("div", "row", picker, current && button("Delete channel", remove), adding);
}

/**
 * @param {AbortSignal} until
 * @param {string} channelId encoded, or empty for the global switches
 * @returns {Promise<Node>}
 */
export async function tools(until, channelId) {
  const query = channelId && `?channel=${channelId}`;
  const load = async () => {
    /** @type {[{inventory: Tool[], notes: string[]}, {channels: Channel[]}, {tools: Record<string, {enabled: boolean}>}]} */
    const [{ inventory, notes }, { channels }, settings] = await Promise.all([
      request("GET", `tools${query}`),
      request("GET", "channels"),
      request("GET", "settings/agent"),
    ]);
    return {
      inventory,
      notes,
      channels,
      settings,
      channel: channels.find(({ id }) => encodeURIComponent(id) === channelId),
    };
  };
  let state = await load();
  /** @type {Promise<unknown>} */
  let earlier = Promise.resolve();

  // A channel's list is replaced whole, so each change waits for the last and starts from its outcome.
  const turn = (/** @type {Tool} */ { name, group }, /** @type {boolean} */ enabled) => {
    const change = async () => {
      if (!state.channel) return request("PUT", "settings/agent", { tools: { [name]: { enabled } } });
      const members = state.inventory.filter((tool) => tool.group === group).map((tool) => tool.name);
      const { channel } = await load();
      const spelt = (channel?.disabledTools ?? []).flatMap((one) =>
        enabled && one === `group:${group}` ? members : one,
      );
      const disabledTools = spelt.filter((one) => one !== name).concat(enabled ? [] : name);
      return request("PUT", `channels/${channelId}`, { disabledTools });
    };
    earlier = earlier.then(change, change);
    return earlier;
  };
  const rows = new Map(
    state.inventory.map((tool) => [tool.name, toolRow(tool, query, (enabled) => turn(tool, enabled))]),
  );
  const update = () => {
    for (const { name, reason } of state.inventory) {
      const [row, isOn] = [rows.get(name), state.settings.tools[name]?.enabled ?? true];
      if (!row) continue;
      row.toggle.checked = isOn && !reason?.includes("disabled by channels.");
      row.toggle.disabled = Boolean(state.channel) && !isOn;
      row.reason.textContent = reason ?? "";
    }
  };
  update();
  const refresh = async () => {
    state = await load();
    update();
  };
  on("settings", () => refresh().catch(() => undefined), until);

  const view = el(
    "div",
    "",
    channelPicker(state.channels, state.channel),
    ...state.notes.map((note) => el("p", "faint", note)),
  );
  for (const group of new Set(state.inventory.map((tool) => tool.group))) {
    const members = state.inventory.filter((tool) => tool.group === group).map((tool) => rows.get(tool.name)?.row);
    view.append(el("h2", "", group), el("div", "card", ...members));
  }
  return view;
}
