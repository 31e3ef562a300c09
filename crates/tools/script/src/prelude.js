// Gives a script its globals, and returns the two functions by which the engine drives it.
/**
 * @param {(tool: string, json: string) => number} send
 * @param {(line: string) => void} log
 * @param {(ok: boolean, json: string) => void} finish
 */
(send, log, finish) => {
  const waiting = new Map();
  const { parse, stringify } = JSON;
  /** @type {(key: string, value: any) => unknown} */
  const plain = (_, value) => {
    if (typeof value === "string") return value.toWellFormed();
    if (typeof value === "bigint") return String(value);
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return { code: Reflect.get(value, "code"), message: value.message };
    return value;
  };
  /** @type {(value: unknown) => string} */
  const json = (value) => stringify(value, plain) ?? "null";
  /** @type {(value: unknown) => string} */
  const text = (value) => (typeof value === "object" && !(value instanceof Error) ? json(value) : String(value));
  /** @type {(...values: unknown[]) => void} */
  const print = (...values) => log(values.map(text).join(" ").toWellFormed());

  /** @type {(name: unknown, args?: unknown) => Promise<unknown>} */
  const callTool = (name, args = {}) => {
    // Made here, so that its stack names the script's line.
    const failure = new Error();
    return new Promise((resolve, reject) => waiting.set(send(String(name), json(args)), { resolve, reject, failure }));
  };

  Object.assign(globalThis, {
    callTool,
    console: { log: print, info: print, warn: print, error: print, debug: print },
  });

  /** @type {(id: number, ok: boolean, answer: string) => void} */
  const settle = (id, ok, answer) => {
    const { resolve, reject, failure } = waiting.get(id);
    waiting.delete(id);
    if (ok) resolve(parse(answer));
    else reject(Object.assign(failure, parse(answer)));
  };
  /** @type {(script: () => Promise<unknown>) => Promise<void>} */
  const start = (script) =>
    script()
      .then((value) => finish(true, json(value)))
      .catch((error) => finish(false, json({ code: error?.code, message: text(error), stack: error?.stack })));
  return [start, settle];
};
