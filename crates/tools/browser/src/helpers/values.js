// Copying values out of the page.
// biome-ignore-all lint/correctness/noUnusedVariables: the Rust side picks a function by its name

/**
 * A result as JSON. A function is called first.
 * @param {any} value
 * @returns {Promise<unknown>}
 */
async function asJson(value) {
  const result = await (typeof value === "function" ? value() : value);
  const json = JSON.stringify(result, (_key, part) => simplifyForJson(part));
  return JSON.parse(json ?? "null");
}

/**
 * @param {any} value
 * @returns {unknown} a stand-in for a value that `JSON.stringify` would refuse, or show as `{}`
 */
function simplifyForJson(value) {
  if (value instanceof Element) return value.outerHTML.slice(0, 500);
  if (value instanceof Node) return value.textContent;
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Error || typeof value === "bigint") return String(value);
  if (value instanceof Set || value instanceof NodeList || value instanceof HTMLCollection) return [...value];
  return value;
}

const MAX_SHOWN_DEPTH = 4;
const MAX_SHOWN_ITEMS = 20;

/**
 * A value as a console prints it. It runs no getter, and ends on a value that holds itself.
 * @param {any} value
 * @param {number} depth
 * @returns {string}
 */
function printValue(value, depth = 0) {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 200));
  if (typeof value === "function") return `function ${value.name}`;
  if (value === null || typeof value !== "object") return String(value);
  if (value instanceof Element) return describe(value).trim();
  if (value instanceof Date) return value.toJSON();
  if (value instanceof Error || value instanceof RegExp || value instanceof URL) return String(value);

  if (value instanceof Headers || value instanceof FormData || value instanceof URLSearchParams) {
    return printValue(Object.fromEntries(value), depth);
  }

  const isList = Array.isArray(value) || value instanceof Set;
  if (depth >= MAX_SHOWN_DEPTH) return isList ? "[…]" : "{…}";

  const parts = [];
  if (isList || value instanceof Map) {
    for (const item of value) {
      if (parts.push(printValue(item, depth + 1)) > MAX_SHOWN_ITEMS) break;
    }
  } else {
    for (const key of Object.keys(value).slice(0, MAX_SHOWN_ITEMS + 1)) {
      parts.push(`${key}: ${printValue(Object.getOwnPropertyDescriptor(value, key)?.value, depth + 1)}`);
    }
  }
  if (parts.length > MAX_SHOWN_ITEMS) parts[MAX_SHOWN_ITEMS] = Array.isArray(value) ? `… ${value.length} in all` : "…";
  return isList ? `[${parts.join(", ")}]` : `{${parts.join(", ")}}`;
}
