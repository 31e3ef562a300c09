// Form fields.
// biome-ignore-all lint/correctness/noUnusedVariables: the Rust side picks a function by its name

/** @typedef {"replace" | "append" | "keys"} FocusPurpose */

const TEXT_FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=file], [type=submit], [type=button])";
/** The types of input that take no typing. */
const PICKER_TYPES = /^(date|time|month|week|color|range)/;

/**
 * Focuses a field, with all its text selected or the caret at its end.
 * @param {any} fieldOrLabel
 * @param {FocusPurpose} purpose
 * @param {string} text
 * @returns {string} why it cannot be; or "picker" for a field that takes no typing
 */
function focusField(fieldOrLabel, purpose, text) {
  const field = fieldOrLabel.control ?? fieldOrLabel;
  const entersText = purpose !== "keys";
  if (!field.isConnected) return "gone";
  if (!isShown(field)) return "it is not visible";
  if (field.matches(":disabled")) return "it is disabled";
  if (entersText && field.readOnly) return "it is read-only; a click may open its picker";

  const isTextField = field.matches(TEXT_FIELDS);
  if (entersText && !isTextField && !field.isContentEditable) {
    throw `${describe(field)} takes no text; give the ref_id of a field, or use click, press, drag or upload`;
  }
  if (purpose === "replace" && field.type === "number" && Number.isNaN(Number(text))) throw "it takes only a number";

  const hadFocus = field.getRootNode().activeElement === field;
  field.focus();
  if (field.matches(":disabled")) return "it is disabled as soon as it has the focus";
  if (!hasFocus(field)) return "it does not take the focus; a dialog may be over it";

  if (entersText && PICKER_TYPES.test(field.type)) return "picker";

  if (purpose === "replace" || (purpose === "append" && !hadFocus)) {
    const selection = field.ownerDocument.getSelection();
    if (isTextField) field.select();
    else selection.selectAllChildren(field);
    if (purpose === "append") selection.modify("move", "forward", "documentboundary");
  }
  return "";
}

/**
 * @param {any} field
 * @returns {boolean} whether it has the focus, or is part of an editor that has
 */
function hasFocus(field) {
  const active = field.getRootNode().activeElement;
  return active === field || (active?.isContentEditable && active.contains(field));
}

/**
 * Gives a date, colour or range input its value. It throws if the input does not take that.
 * @param {any} fieldOrLabel
 * @param {string} text
 */
function setPickerValue(fieldOrLabel, text) {
  const field = fieldOrLabel.control ?? fieldOrLabel;
  const oldValue = field.value;
  // This goes past the field's own setter, by which React tells its changes from the user's.
  Reflect.set(Object.getPrototypeOf(field), "value", text, field);

  if (field.value.toLowerCase() !== text.toLowerCase()) {
    field.value = oldValue;
    throw `a ${field.type} field does not take that; write ${expectedFormat(field.type)}`;
  }
  announceChange(field);
}

/**
 * @param {string} inputType
 * @returns {string}
 */
function expectedFormat(inputType) {
  if (inputType === "range") return "a step between its min and max";
  if (inputType === "color") return "#rrggbb";
  return "a date as 2025-01-31, and a time as 13:45";
}

/**
 * Fires the events that a person's change would.
 * @param {Element} field
 */
function announceChange(field) {
  for (const type of ["input", "change"]) {
    field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }
}

/**
 * @param {HTMLSelectElement} list
 * @param {string[]} wanted labels or values
 * @returns {string} why they cannot be chosen now, if so
 */
function selectOptions(list, wanted) {
  if (!list.isConnected) return "gone";
  if (list.localName !== "select") throw `${describe(list)} is not a <select>; click it, and then its option`;
  if (list.matches(":disabled")) return "it is disabled";
  if (wanted.length > 1 && !list.multiple) throw "it takes only one option";

  const options = [...list.options].filter((option) => !option.matches(":disabled"));
  const chosen = wanted.map((text) => findOption(options, text));
  if (chosen.includes(undefined)) {
    const labels = options.slice(0, 100).map((option) => option.label);
    return `it has no such option, only ${JSON.stringify(labels)}`;
  }

  list.focus();
  if (isShown(list) && !hasFocus(list)) return "it does not take the focus; a dialog may be over it";
  for (const option of list.options) option.selected = chosen.includes(option);
  announceChange(list);
  return "";
}

/**
 * @param {HTMLOptionElement[]} options
 * @param {string} text
 * @returns {HTMLOptionElement | undefined} the one with exactly this label, or else with this value or a like label
 */
function findOption(options, text) {
  const exact = options.find((option) => option.label === text);
  if (exact) return exact;

  const looseText = text.trim().toLowerCase();
  return options.find((option) => option.value === text || option.label.trim().toLowerCase() === looseText);
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
function isFileInput(element) {
  return element.matches("input[type=file]");
}

/**
 * @param {any} element
 * @returns {"list" | "checked" | "unchecked" | "mixed" | "text"} how it is filled in, and for a box its state
 */
function kindOfField(element) {
  const field = element.control ?? element;
  if (field.localName === "select") return "list";
  if (field.matches("input[type=checkbox]:indeterminate, [role=checkbox][aria-checked=mixed]")) return "mixed";
  if (field.matches("input[type=checkbox], input[type=radio]")) return field.checked ? "checked" : "unchecked";
  if (field.matches("[role=checkbox], [role=radio], [role=switch]")) {
    return field.ariaChecked === "true" ? "checked" : "unchecked";
  }
  return "text";
}

/**
 * Selects the first place where the element shows `text`, or else all of its text.
 * @param {any} element
 * @param {string} text
 * @returns {string} why it cannot, if so
 */
function selectText(element, text) {
  if (!element.isConnected) return "gone";
  if (!isShown(element)) return "it is not visible";
  const missing = "it does not have that text";

  if (element.matches(TEXT_FIELDS)) {
    const start = element.value.indexOf(text);
    if (start < 0) return missing;
    element.focus();
    if (text) element.setSelectionRange(start, start + text.length);
    else element.select();
    return "";
  }

  const range = text ? rangeOfText(element, text) : element.ownerDocument.createRange();
  if (!range) return missing;
  if (!text) range.selectNodeContents(element);
  if (element.isContentEditable) element.closest("[contenteditable]")?.focus();
  const selection = element.ownerDocument.getSelection();
  selection.removeAllRanges();
  selection.addRange(range);
  // Pages look at the selection when the button comes up.
  element.dispatchEvent(new MouseEvent("mouseup", { bubbles: true, composed: true }));
  return "";
}

/**
 * @param {Element} element
 * @param {string} text
 * @returns {Range | undefined} its first place, which may run over several nodes
 */
function rangeOfText(element, text) {
  const words = text.trim().split(/\s+/);
  const pattern = words.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const match = new RegExp(pattern.join("\\s+")).exec(element.textContent);
  if (!match) return undefined;

  const range = element.ownerDocument.createRange();
  const end = match.index + match[0].length;
  const walker = element.ownerDocument.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let before = 0;
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const after = before + (node.nodeValue ?? "").length;
    if (before <= match.index && match.index < after) range.setStart(node, match.index - before);
    if (before < end && end <= after) range.setEnd(node, end - before);
    before = after;
  }
  return range;
}

/**
 * @param {any} element
 * @returns {boolean}
 */
function isPasswordField(element) {
  return (element.control ?? element).type === "password";
}

/**
 * @param {any} element
 * @returns {string} what a field holds, or for a list a line for each chosen label and value
 */
function contentOfField(element) {
  const field = element.control ?? element;
  if (field.localName === "select") {
    return [...field.selectedOptions].flatMap((option) => [option.label, option.value]).join("\n");
  }
  return String(field.value ?? field.textContent);
}

/** @returns {Element | null} the field that has the focus, if it is in this document or one that it can see into */
function focusedField() {
  /** @type {any} */
  let active = document.activeElement;
  while (active) {
    const inner = (active.shadowRoot ?? active.contentDocument)?.activeElement;
    if (!inner) break;
    active = inner;
  }
  return active?.matches(TEXT_FIELDS) || active?.isContentEditable ? active : null;
}
