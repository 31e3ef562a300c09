// What waits for the person, above every view.

import { on, request } from "./api.js";
import { attempt, block, button, el, part } from "./dom.js";

/**
 * @typedef {{question: string, header?: string, multi_select: boolean, options: {label: string, description?: string}[]}} Question
 * @typedef {{id: string, channel?: string, questions?: Question[], tool: string, tier: string, reason: string, details: string, lasting?: string, offers_workspace?: boolean}} Waiting
 */

/** @type {Map<string, HTMLElement>} */
const cards = new Map();
let latest = 0;

/**
 * @param {Waiting} waiting
 * @returns {HTMLElement}
 */
function approval({ id, channel, tool, tier, reason, details, lasting, offers_workspace }) {
  const answer = (/** @type {string} */ answer) => () => request("POST", `approvals/${id}`, { answer });
  return el(
    "article",
    "waiting",
    el("h2", "", `Allow ${tool} (${tier})${channel ? ` in ${channel}` : ""}?`),
    block(details),
    el("p", "faint", `Asked because ${reason}.`, lasting && ` A remembered approval covers ${lasting}.`),
    el(
      "div",
      "row",
      button("Allow once", answer("once"), { className: "primary" }),
      lasting && button("For this session", answer("session")),
      offers_workspace &&
        button("All in the workspace", answer("workspace"), {
          title: "For this session, all edits and sandboxed commands that stay in the workspace",
        }),
      lasting && button("Always", answer("always")),
      button("Deny", answer("no")),
    ),
  );
}

/**
 * @param {string} id
 * @param {Question[]} questions
 * @returns {HTMLElement}
 */
function questionnaire(id, questions) {
  const fields = questions.map(({ question, header, options, multi_select }, at) => {
    const name = String(at);
    const choices = options.map(({ label, description }) => {
      const input = el("input", { type: multi_select ? "checkbox" : "radio", name, value: label });
      return el("label", "choice", input, ` ${label} `, el("span", "faint", description));
    });
    const own = el("label", "field", el("span", "faint", "In your own words"), el("input", { name }));
    return el("fieldset", "", el("legend", "", el("strong", "", header && `${header}: `, question)), ...choices, own);
  });
  const decline = button("Decline", () => request("POST", `approvals/${id}`, { answer: "no" }));
  const form = el("form", "waiting", ...fields, el("div", "row", el("button", "primary", "Answer"), decline));
  form.onsubmit = attempt(() => {
    const answers = questions.map((_, at) => new FormData(form).getAll(String(at)).filter(Boolean));
    return request("POST", `approvals/${id}`, { answers });
  });
  return form;
}

// A card that is there stays as it is, with its focus and what was typed.
async function refresh() {
  const turn = ++latest;
  /** @type {{approvals: Waiting[]}} */
  const { approvals } = await request("GET", "approvals");
  if (turn !== latest) return;
  for (const [id, card] of cards)
    if (!approvals.some((waiting) => waiting.id === id) && cards.delete(id)) card.remove();
  for (const waiting of approvals.filter(({ id }) => !cards.has(id))) {
    const card = waiting.questions ? questionnaire(waiting.id, waiting.questions) : approval(waiting);
    cards.set(waiting.id, part("approvals").appendChild(card));
  }
  document.title = approvals.length ? `(${approvals.length}) toolrack` : "toolrack";
}

for (const name of ["hello", "missed", "approvals"]) on(name, () => attempt(refresh)());
