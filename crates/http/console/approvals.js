// What waits for the person, from all toolracks. It stays in view above whatever else is shown.

import { ask, nameOf } from "./api.js";
import { Block, SteadyButton, submitting, useAction, withValue } from "./ui.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/**
 * @typedef {{label: string, description?: string}} Choice
 * @typedef {{question: string, header?: string, multi_select: boolean, options: Choice[]}} Question
 * @typedef {{chosen: string[], ownWords: string}} Draft
 */
/**
 * An approval, or else `questions`.
 * @typedef {object} Waiting
 * @property {string} id
 * @property {string} [caller]
 * @property {string} [channel]
 * @property {Question[]} [questions]
 * @property {string} tool
 * @property {string} tier
 * @property {string} reason
 * @property {string} details
 * @property {string} [lasting]
 * @property {boolean} [offers_workspace]
 */
/** @typedef {{server: Server, waiting: Waiting, send: (body: object) => Promise<void>}} Prompt */

/**
 * @param {Prompt} prompt
 * @returns {View}
 */
function origin({ server, waiting }) {
  const channel = waiting.channel ? ` in ${waiting.channel}` : "";
  const name = waiting.caller && waiting.caller !== "local" ? waiting.caller : nameOf(server);
  return h("p", { class: "faint" }, `${name}${channel} · ${server.workspace}`);
}

/**
 * Says when a part is out of sight, since many systems show no scrollbar.
 * @param {{text: string}} properties
 * @returns {View}
 */
function Details({ text }) {
  const frame = useRef(/** @type {HTMLElement | null} */ (null));
  const [isCut, setCut] = useState(false);
  useLayoutEffect(() => {
    const box = frame.current?.firstElementChild;
    setCut(Boolean(box && box.scrollHeight > box.clientHeight + 4));
  });
  const warning = isCut && h("p", { class: "bad" }, "This is only a part. Scroll it to read the rest.");
  return h("div", { ref: frame }, h(Block, { text }), warning);
}

/**
 * @param {Prompt} prompt
 * @returns {View}
 */
function Approval(prompt) {
  const { tool, tier, reason, details, lasting, offers_workspace } = prompt.waiting;
  const { role } = prompt.server;
  const answering = (/** @type {string} */ answer) => ({ action: () => prompt.send({ answer }) });
  const workspaceTitle = "For this session, all edits and sandboxed commands that stay in the workspace";
  return h(
    "article",
    { class: "waiting" },
    h("h2", null, `Allow ${tool} (${tier})?`),
    origin(prompt),
    h(Details, { text: details }),
    h("p", { class: "faint" }, `Asked because ${reason}.`, lasting && ` A remembered approval covers ${lasting}.`),
    role === "user"
      ? h("p", null, "It waits for an approver.")
      : h(
          "div",
          { class: "row" },
          h(SteadyButton, { ...answering("once"), primary: true }, "Allow once"),
          lasting && h(SteadyButton, answering("session"), "For this session"),
          offers_workspace &&
            h(SteadyButton, { ...answering("workspace"), title: workspaceTitle }, "All in the workspace"),
          lasting && role !== "approver" && h(SteadyButton, answering("always"), "Always"),
          h(SteadyButton, answering("no"), "Deny"),
        ),
  );
}

/**
 * Where only one answer fits, a choice and the person's own words replace each other.
 * @param {{name: string, question: Question, draft: Draft, change: (draft: Draft) => void}} properties
 * @returns {View}
 */
function QuestionFields({ name, question, draft, change }) {
  const takesSeveral = question.multi_select;
  const choose = (/** @type {string} */ label) => {
    if (!takesSeveral) return change({ chosen: [label], ownWords: "" });
    const others = draft.chosen.filter((other) => other !== label);
    change({ ...draft, chosen: draft.chosen.includes(label) ? others : [...others, label] });
  };
  const write = (/** @type {string} */ ownWords) => change({ chosen: takesSeveral ? draft.chosen : [], ownWords });

  const choices = question.options.map(({ label, description }) => {
    const type = takesSeveral ? "checkbox" : "radio";
    const input = h("input", { type, name, checked: draft.chosen.includes(label), onChange: () => choose(label) });
    return h("label", { class: "choice" }, input, ` ${label} `, h("span", { class: "faint" }, description));
  });
  const ownWords = h("input", { value: draft.ownWords, onInput: withValue(write) });
  return h(
    "fieldset",
    null,
    h("legend", null, h("strong", null, question.header && `${question.header}: `, question.question)),
    choices,
    h("label", { class: "field" }, h("span", { class: "faint" }, "In your own words"), ownWords),
  );
}

/**
 * @param {Prompt} prompt
 * @returns {View}
 */
function Questions(prompt) {
  const questions = prompt.waiting.questions ?? [];
  const [drafts, setDrafts] = useState(/** @type {Draft[]} */ (questions.map(() => ({ chosen: [], ownWords: "" }))));
  const [missing, setMissing] = useState("");
  const [, run] = useAction();
  const form = useRef(/** @type {HTMLFormElement | null} */ (null));

  const answer = async () => {
    const answers = drafts.map((draft) => [...draft.chosen, draft.ownWords.trim()].filter(Boolean));
    const unanswered = answers.findIndex((texts) => texts.length === 0);
    if (unanswered < 0) return prompt.send({ answers });
    setMissing(`This still needs an answer: ${questions[unanswered].question}`);
    form.current?.querySelectorAll("fieldset")[unanswered].querySelector("input")?.focus();
  };
  const fields = questions.map((question, index) => {
    const change = (/** @type {Draft} */ draft) => {
      setDrafts((all) => all.with(index, draft));
      setMissing("");
    };
    return h(QuestionFields, { name: String(index), question, draft: drafts[index], change });
  });
  return h(
    "form",
    { class: "waiting", ref: form, onSubmit: submitting(() => run(answer)) },
    origin(prompt),
    fields,
    h("p", { class: "bad", role: "alert" }, missing),
    h(
      "div",
      { class: "row" },
      // Enter in a field needs a button of this kind.
      h("button", { hidden: true }),
      h(SteadyButton, { action: answer, primary: true }, "Answer"),
      h(SteadyButton, { action: () => prompt.send({ answer: "no" }) }, "Decline"),
    ),
  );
}

/** @type {Map<string, Notification | undefined>} by the ids of their prompts */
const notified = new Map();

/** @param {Prompt[]} prompts */
function notifyAbout(prompts) {
  for (const [id, notification] of notified) {
    if (prompts.some(({ waiting }) => waiting.id === id)) continue;
    notification?.close();
    notified.delete(id);
  }
  const isWanted = window.Notification?.permission === "granted" && !document.hasFocus();
  for (const { server, waiting } of prompts) {
    if (notified.has(waiting.id)) continue;
    const title = waiting.questions ? "An agent has a question" : `Allow ${waiting.tool}?`;
    // With the same tag, several tabs raise only one.
    const notification = isWanted ? new Notification(title, { body: nameOf(server), tag: waiting.id }) : undefined;
    notification?.addEventListener("click", () => window.focus());
    notified.set(waiting.id, notification);
  }
}

/** @returns {View} */
export function NotifyButton() {
  const [permission, setPermission] = useState(window.Notification?.permission);
  const onClick = async () => setPermission(await Notification.requestPermission());
  return permission === "default" && h("button", { type: "button", onClick }, "Notify me");
}

/**
 * @param {{servers: Server[]}} properties
 * @returns {View}
 */
export function Approvals({ servers }) {
  const section = useRef(/** @type {HTMLElement | null} */ (null));
  // They stay in the order in which they came here, whichever toolrack they are from.
  const order = useRef(/** @type {string[]} */ ([]));

  /** @type {Prompt[]} */
  const prompts = [];
  for (const server of servers) {
    for (const waiting of server.approvals) {
      const send = async (/** @type {object} */ body) => {
        await ask(server, "POST", `approvals/${waiting.id}`, body);
        // The focus goes to no other button, which a second key press would then answer unseen.
        section.current?.focus({ preventScroll: true });
      };
      prompts.push({ server, waiting, send });
    }
  }
  const ids = prompts.map(({ waiting }) => waiting.id);
  order.current = [...new Set([...order.current, ...ids])].filter((id) => ids.includes(id));
  prompts.sort((a, b) => order.current.indexOf(a.waiting.id) - order.current.indexOf(b.waiting.id));

  useEffect(() => {
    document.title = prompts.length > 0 ? `(${prompts.length}) toolrack` : "toolrack";
    notifyAbout(prompts);
  });
  const cards = prompts.map((prompt) =>
    h(prompt.waiting.questions ? Questions : Approval, { ...prompt, key: prompt.waiting.id }),
  );
  const looks = { id: "approvals", tabIndex: -1, "aria-label": "Waiting for you", "aria-live": "polite" };
  return [
    prompts.length > 1 && h("p", { id: "count" }, `${prompts.length} are waiting`),
    h("section", { ...looks, ref: section }, cards),
  ];
}
