// Building the page. A string only ever becomes a text node, never HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties or just the class
 * @param {...(Node | string | null | undefined | false)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export const part = (id) => document.getElementById(id) ?? document.body;

/**
 * An event handler that shows why `action` failed, if it does.
 * @param {() => unknown} action
 * @returns {(event?: Event) => Promise<void>}
 */
export const attempt = (action) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  if (event) part("fault").textContent = "";
  try {
    await action();
  } catch (error) {
    part("fault").textContent = error instanceof Error ? error.message : String(error);
  }
};

/**
 * @param {string} text
 * @param {() => unknown} action
 * @param {Partial<HTMLButtonElement>} [properties]
 * @returns {HTMLButtonElement}
 */
export const button = (text, action, properties = {}) =>
  el("button", { type: "button", onclick: attempt(action), ...properties }, text);

/**
 * Preformatted text, with the lines of a diff coloured.
 * @param {string} text
 * @returns {HTMLElement}
 */
export function block(text) {
  const isDiff = text.includes("\n@@ ");
  const line = (/** @type {string} */ line) => el("span", { "+": "added", "-": "removed" }[line[0] ?? ""] ?? "", line);
  return el("pre", { tabIndex: 0 }, ...(isDiff ? text.split(/(?<=\n)/).map(line) : [text]));
}
