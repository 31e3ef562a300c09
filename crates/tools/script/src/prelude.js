// Gives a script its globals, and returns the two functions by which the engine drives it.
(send, log, finish) => {
  const waiting = new Map();
  const { parse, stringify } = JSON;
  const plain = (_, value) => {
    if (typeof value === "string") return value.toWellFormed();
    if (typeof value === "bigint") return String(value);
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return { code: value.code, message: value.message };
    return value;
  };
  const json = (value) => stringify(value, plain) ?? "null";
  const text = (value) => (typeof value === "object" && !(value instanceof Error) ? json(value) : String(value));
  const print = (...values) => log(values.map(text).join(" ").toWellFormed());

  globalThis.console = { log: print, info: print, warn: print, error: print, debug: print };
  globalThis.callTool = (name, args = {}) => {
    // Made here, so that its stack names the script's line.
    const failure = new Error();
    return new Promise((resolve, reject) => waiting.set(send(String(name), json(args)), { resolve, reject, failure }));
  };

  const settle = (id, ok, answer) => {
    const { resolve, reject, failure } = waiting.get(id);
    waiting.delete(id);
    if (ok) resolve(parse(answer));
    else reject(Object.assign(failure, parse(answer)));
  };
  const start = (script) =>
    script()
      .then((value) => finish(true, json(value)))
      .catch((error) => finish(false, json({ code: error?.code, message: text(error), stack: error?.stack })));
  return [start, settle];
};
