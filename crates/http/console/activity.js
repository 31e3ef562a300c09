// Calls as they happen, the latest first.

import { on, request } from "./api.js";
import { attempt, el } from "./dom.js";

const MAX_CALLS = 200;
const MAX_OUTPUT = 20_000;

/**
 * A line of the audit log. A live call also has `id`, `brief` and `text`.
 * @typedef {object} Call
 * @property {number} [id]
 * @property {string} tool
 * @property {string} time
 * @property {string} [brief]
 * @property {string} [text]
 * @property {string} [channel]
 * @property {string} [verdict]
 * @property {string} [approval]
 * @property {string} [reason]
 * @property {string} [error]
 * @property {boolean} [ok]
 * @property {number} [duration_ms]
 * @property {string[]} [paths]
 * @property {string[]} [commands]
 * @property {string[]} [hosts]
 */

const list = el("div", "card");
/** @type {Map<number | undefined, {row: HTMLDetailsElement, output: HTMLElement, brief?: string}>} */
const running = new Map();

/**
 * @param {Call} call
 * @returns {Node[]}
 */
function heading(call) {
  const [style, outcome] =
    call.ok === undefined ? ["running", "running"] : call.ok ? ["ok", "ok"] : ["bad", call.error];
  const subject = call.brief || [call.commands, call.hosts, call.paths].find(Boolean)?.join(", ").slice(0, 120);
  const verdict = call.approval ? `asked: ${call.approval}` : call.verdict;
  const duration = call.duration_ms === undefined ? "" : `${Math.round(call.duration_ms)} ms`;
  const facts = [call.channel, verdict, duration, new Date(call.time).toLocaleTimeString()];
  return [
    el("span", `badge ${style}`, outcome),
    el("span", "grow", el("strong", "", call.tool), " ", el("code", "", subject)),
    el("span", "faint", facts.filter(Boolean).join(" · ")),
  ];
}

/**
 * @param {Call} call
 * @returns {{row: HTMLDetailsElement, output: HTMLElement}}
 */
function add(call) {
  const output = el("pre", { tabIndex: 0 }, call.text ?? call.reason);
  const row = el("details", "", el("summary", "row", ...heading(call)), output);
  list.prepend(row);
  while (list.childElementCount > MAX_CALLS) list.lastElementChild?.remove();
  return { row, output };
}

async function reload() {
  /** @type {{calls: Call[]}} */
  const { calls } = await request("GET", "log");
  list.replaceChildren();
  calls.forEach(add);
  for (const { row } of running.values()) list.prepend(row);
}

for (const gap of ["hello", "missed"]) {
  on(gap, () => {
    running.clear();
    return attempt(reload)();
  });
}
on("started", (/** @type {Call} */ call) => running.set(call.id, { ...add(call), brief: call.brief }));
on("progress", (/** @type {{id: number, message: string}} */ { id, message }) => {
  const call = running.get(id);
  if (!call) return;
  call.row.open ||= !call.output.textContent;
  call.output.textContent = `${call.output.textContent}${message.replace(/\n?$/, "\n")}`.slice(-MAX_OUTPUT);
  call.output.scrollTop = call.output.scrollHeight;
});
on("finished", (/** @type {Call} */ call) => {
  const { row, output, brief } = { brief: "", ...(running.get(call.id) ?? add(call)) };
  running.delete(call.id);
  row.firstElementChild?.replaceChildren(...heading({ ...call, brief }));
  output.textContent = call.text ?? "";
});

/** @returns {Node} */
export const activity = () =>
  el("div", "", el("p", "faint", "Calls appear here as they run. Open one for its result."), list);
