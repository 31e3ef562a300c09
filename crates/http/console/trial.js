// A form that tries one tool.

import { request } from "./api.js";
import { attempt, block, el } from "./dom.js";

/** @typedef {{type: string, description?: string, enum?: string[]}} Property */

const LONG_TEXTS = /content|code|text|patch|prompt|stdin/;

/**
 * Every value is sent as text, which the gate brings into its declared type.
 * @param {string} name
 * @param {Property} property
 * @param {boolean} required
 * @returns {HTMLElement}
 */
function field(name, { type, description, enum: choices }, required) {
  const options = (type === "boolean" ? ["true", "false"] : choices)?.map((choice) => el("option", "", choice));
  const isJson = type === "object" || type === "array";
  const input = options
    ? el("select", { name }, el("option", ""), ...options)
    : el(isJson || LONG_TEXTS.test(name) ? "textarea" : "input", { name, spellcheck: false });
  const hint = [required && "required", isJson && "JSON", description].filter(Boolean).join(" · ");
  return el("label", "field", el("span", "", el("code", "", name), " ", el("span", "faint", hint)), input);
}

/**
 * @param {string} tool
 * @param {string} query the channel, as the API takes it
 * @returns {Promise<HTMLElement>}
 */
export async function trial(tool, query) {
  /** @type {{inputSchema: {properties: Record<string, Property>, required?: string[]}}} */
  const {
    inputSchema: { properties, required = [] },
  } = await request("GET", `tools/${tool}${query}`);
  const fields = Object.entries(properties).map(([name, property]) => field(name, property, required.includes(name)));
  const result = el("div", { role: "status" });
  const form = el("form", "", ...fields, el("button", "primary", "Run"), result);
  form.onsubmit = attempt(async () => {
    const given = [...new FormData(form)].filter(([name, value]) => value !== "" || required.includes(name));
    result.replaceChildren("Running…");
    /** @type {{text: string, images?: {mime_type: string, data: string}[]}} */
    const { text, images = [] } = await request(
      "POST",
      `tools/${tool}/execute${query}`,
      Object.fromEntries(given),
    ).catch((/** @type {Error} */ error) => ({ text: error.message }));
    const pictures = images.map(({ mime_type, data }) =>
      el("img", { alt: "", src: `data:${mime_type};base64,${data}` }),
    );
    result.replaceChildren(block(text), ...pictures);
  });
  return form;
}
