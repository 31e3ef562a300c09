// The fields of a form, made from a JSON Schema. A draft holds what was typed, and is `undefined` for what is left out.

import { withValue } from "./ui.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/**
 * @typedef {object} Schema
 * @property {string} [type]
 * @property {string} [description]
 * @property {unknown[]} [enum]
 * @property {Schema} [items]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 */
/** @typedef {{name: string, schema: Schema, required: boolean, draft: any, change: (draft: any) => void}} Field */

const LONG_TEXTS = /content|code|text|patch|prompt|stdin|command/;

/**
 * @param {Schema} schema
 * @returns {boolean}
 */
function hasOwnFields(schema) {
  return Object.keys(schema.properties ?? {}).length > 0;
}

/**
 * @param {Field} field
 * @returns {View}
 */
function captionOf({ name, schema, required }) {
  const isJson = schema.type === "object" && !hasOwnFields(schema);
  const hint = [required && "required", isJson && 'JSON, such as {"name": "value"}', schema.description];
  return h("span", null, h("code", null, name), " ", h("span", { class: "faint" }, hint.filter(Boolean).join(" · ")));
}

/**
 * @param {Field} field
 * @returns {View}
 */
function SimpleField(field) {
  const { name, schema, required, draft, change } = field;
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  const onInput = withValue((text) => change(text === "" ? undefined : text));
  const shared = { name, value: draft ?? "", required: required && draft !== "", spellcheck: false, onInput };

  let input;
  if (choices) {
    input = h(
      "select",
      shared,
      h("option", null, ""),
      choices.map((choice) => h("option", null, String(choice))),
    );
  } else if (schema.type === "integer" || schema.type === "number") {
    input = h("input", { ...shared, type: "number", step: schema.type === "integer" ? 1 : "any" });
  } else {
    input = h(schema.type === "object" || LONG_TEXTS.test(name) ? "textarea" : "input", shared);
  }

  // A blank field means that the argument is left out.
  const canBeEmpty = schema.type === "string" && !choices && !draft;
  const onChange = () => change(draft === "" ? undefined : "");
  const emptyBox = h("input", {
    type: "checkbox",
    checked: draft === "",
    "aria-label": `Send ${name} empty`,
    onChange,
  });
  return h(
    "div",
    { class: "field" },
    h("label", { class: "field" }, captionOf(field), input),
    h("label", { class: "faint", hidden: !canBeEmpty }, emptyBox, " Send empty text"),
  );
}

/**
 * @param {Field} field
 * @returns {View}
 */
function ListField(field) {
  const { name, schema, draft = [], change } = field;
  const items = draft.map((/** @type {unknown} */ item, /** @type {number} */ index) => {
    const own = { name: `${name} ${index + 1}`, schema: schema.items ?? {}, required: true, draft: item };
    const remove = () => change(draft.length > 1 ? draft.toSpliced(index, 1) : undefined);
    return h(
      "div",
      null,
      h(AnyField, { ...own, change: (next) => change(draft.with(index, next)) }),
      h("button", { type: "button", "aria-label": `Remove ${own.name}`, onClick: remove }, "Remove"),
    );
  });
  const add = h("button", { type: "button", onClick: () => change([...draft, undefined]) }, `Add to ${name}`);
  return h("fieldset", { class: "nested" }, h("legend", null, captionOf(field)), items, h("p", null, add));
}

/**
 * @param {{schema: Schema, isUsed: boolean, draft: any, change: (draft: any) => void}} properties
 * @returns {View}
 */
export function MemberFields({ schema, isUsed, draft = {}, change }) {
  return Object.entries(schema.properties ?? {}).map(([name, own]) => {
    const changeMember = (/** @type {unknown} */ next) => {
      const changed = { ...draft, [name]: next };
      change(Object.values(changed).some((value) => value !== undefined) ? changed : undefined);
    };
    const required = isUsed && Boolean(schema.required?.includes(name));
    return h(AnyField, { key: name, name, schema: own, required, draft: draft[name], change: changeMember });
  });
}

/**
 * @param {Field} field
 * @returns {View}
 */
function AnyField(field) {
  const { schema, required, draft, change } = field;
  if (schema.type === "array") return h(ListField, field);
  if (!hasOwnFields(schema)) return h(SimpleField, field);
  const members = h(MemberFields, { schema, isUsed: required || draft !== undefined, draft, change });
  return h("fieldset", { class: "nested" }, h("legend", null, captionOf(field)), members);
}

/**
 * The JSON that a draft stands for. It throws if something is missing that no field could ask for.
 * @param {string} name
 * @param {Schema} schema
 * @param {any} draft
 * @returns {unknown}
 */
export function jsonOf(name, schema, draft) {
  if (schema.type === "array") {
    return (draft ?? []).map((/** @type {unknown} */ item) => jsonOf(name, schema.items ?? {}, item));
  }
  if (hasOwnFields(schema)) {
    /** @type {Record<string, unknown>} */
    const members = {};
    for (const [key, own] of Object.entries(schema.properties ?? {})) {
      const isRequired = schema.required?.includes(key);
      if (isRequired && own.type === "array" && !draft?.[key]) throw new Error(`Add at least one to ${key}.`);
      if (isRequired || draft?.[key] !== undefined) members[key] = jsonOf(key, own, draft?.[key]);
    }
    return members;
  }
  if (schema.type === "boolean") return draft === "true";
  if (schema.type === "integer" || schema.type === "number") return Number(draft);
  if (schema.type !== "object") return draft;
  try {
    return JSON.parse(draft ?? "{}");
  } catch (error) {
    throw new Error(`${name} is not JSON.`, { cause: error });
  }
}
