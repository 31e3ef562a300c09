// Calls as they happen, the latest first.

import { ask } from "./api.js";
import { Block, Disclosure, factsOf, note, Output, useData, withValue } from "./ui.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/**
 * A line of the audit log. A call that its toolrack still knows also has `id`, `brief` and `state`.
 * @typedef {object} Call
 * @property {number} [id]
 * @property {string} tool
 * @property {string} time
 * @property {string} [brief]
 * @property {"running" | "waiting" | "ok" | "failed"} [state]
 * @property {string} [job_id]
 * @property {boolean} [stopped]
 * @property {string} [caller]
 * @property {string} [channel]
 * @property {boolean} [by_person]
 * @property {string} [verdict]
 * @property {string} [approval]
 * @property {string} [reason]
 * @property {string} [error]
 * @property {boolean} [ok]
 * @property {number} [exit_code]
 * @property {boolean} [timed_out]
 * @property {number} [duration_ms]
 * @property {string[]} [paths]
 * @property {string[]} [commands]
 * @property {string[]} [hosts]
 */

export const FOLLOWING_MS = 400;
const COMMAND_TOOLS = ["bash", "powershell", "run_process", "code_exec"];
const FILTERS = {
  all: "All calls",
  running: "Running",
  waiting: "Waiting",
  failed: "Failed",
  asked: "Asked",
  ok: "Succeeded",
};

/**
 * @param {Call} call
 * @returns {"running" | "waiting" | "started" | "ok" | "failed"}
 */
function stateOf(call) {
  if (call.state === "running" && call.tool === "ask_user") return "waiting";
  if (call.state) return call.state;
  if (!call.ok || call.exit_code || call.timed_out) return "failed";
  // The log has no line for the end of a job.
  return COMMAND_TOOLS.includes(call.tool) && call.exit_code === undefined ? "started" : "ok";
}

/**
 * @param {Call} call
 * @returns {string}
 */
function outcomeOf(call) {
  const state = stateOf(call);
  if (state !== "failed") return state;
  if (call.timed_out) return "timed out";
  if (call.stopped) return "stopped";
  return call.error ?? (call.exit_code ? `failed: exit ${call.exit_code}` : "failed");
}

/**
 * @param {Call} call
 * @returns {string}
 */
function subjectOf(call) {
  return call.brief || (call.commands ?? call.hosts ?? call.paths ?? []).join(", ").slice(0, 120);
}

/**
 * @param {Call} call
 * @returns {View}
 */
export function headingOf(call) {
  const state = stateOf(call);
  const verdict = call.approval ? `asked: ${call.approval}` : call.verdict;
  const hasDuration = !call.job_id && (state === "ok" || state === "failed");
  const duration = hasDuration && `${Math.round(call.duration_ms ?? 0)} ms`;
  const caller = call.by_person ? "by a person" : call.caller !== "local" && call.caller;
  return [
    h("span", { class: `badge ${state}` }, outcomeOf(call)),
    h("span", { class: "grow" }, h("strong", null, call.tool), " ", h("code", null, subjectOf(call))),
    factsOf([call.job_id, caller, call.channel, verdict, duration, new Date(call.time).toLocaleTimeString()]),
  ];
}

/**
 * @param {{server: Server, call: Call}} properties
 * @returns {View}
 */
export function CallOutput({ server, call }) {
  const load = () => ask(server, "GET", `calls/${call.id}`);
  const { data, error } = useData(load, [call.state], call.state === "running" ? FOLLOWING_MS : undefined);
  return data ? h(Output, { text: data.output }) : note(error);
}

/**
 * @param {{server: Server, call: Call}} properties
 * @returns {View}
 */
function CallRow({ server, call }) {
  const content = () => {
    const commands = call.commands?.join("\n") ?? "";
    const whole = commands !== subjectOf(call) && h(Block, { text: commands });
    if (call.id !== undefined) return [whole, h(CallOutput, { server, call })];
    const denial = call.verdict === "deny" ? ` It was denied: ${call.reason}.` : "";
    return [whole, note(`This call is from the audit log, which keeps no results.${denial}`)];
  };
  return h(Disclosure, { summary: headingOf(call), opens: stateOf(call) === "running", content });
}

/**
 * @param {Call} call
 * @param {string} filter
 * @param {string} search
 * @returns {boolean}
 */
function isWanted(call, filter, search) {
  const passes = filter === "all" || (filter === "asked" ? Boolean(call.approval) : stateOf(call) === filter);
  const facts = [call.tool, call.brief, call.commands, call.paths, call.hosts, call.error, call.caller, call.channel];
  return passes && facts.flat().join(" ").toLowerCase().includes(search.trim().toLowerCase());
}

/**
 * @param {{server: Server}} properties
 * @returns {View}
 */
export function Activity({ server }) {
  const [filter, setFilter] = useState("all");
  const [search, setSearch] = useState("");
  // A job ends without a call.
  const live = useData(() => ask(server, "GET", "calls"), [server.id, server.version], 2 * FOLLOWING_MS);
  const logged = useData(
    () => ask(server, "GET", `log?search=${encodeURIComponent(search.trim())}&show=${filter}`),
    [server.id, search, filter],
  );

  /** @type {Call[]} */
  const calls = [...(live.data?.calls ?? [])];
  const known = new Set(calls.map((call) => call.time));
  for (const call of logged.data?.calls.toReversed() ?? []) {
    const isOnlyLogged = call.time < live.data?.since && !known.has(call.time);
    if (call.by_person || isOnlyLogged) calls.push(call);
  }
  calls.sort((a, b) => b.time.localeCompare(a.time));

  const rows = calls
    .filter((call) => isWanted(call, filter, search))
    .map((call) => h(CallRow, { key: `${call.id} ${call.time}`, server, call }));
  const options = Object.entries(FILTERS).map(([value, text]) => h("option", { value }, text));
  const searchLooks = { type: "search", class: "grow", placeholder: "Search", "aria-label": "Search the calls" };
  const ifNone =
    calls.length > 0 || search ? "No call matches." : "Calls appear here as they run. Open one for its result.";
  return [
    h(
      "div",
      { class: "row" },
      h("input", { ...searchLooks, value: search, onInput: withValue(setSearch) }),
      h("select", { "aria-label": "Show", value: filter, onChange: withValue(setFilter) }, options),
    ),
    h("div", { class: "card" }, rows),
    live.data && rows.length === 0 && note(ifNone),
  ];
}
