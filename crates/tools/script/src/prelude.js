// Gives a script its globals, and returns the two functions by which the engine drives it.
/**
 * @param {(tool: string, json: string) => number} send Starts a call, and gives its id.
 * @param {(line: string) => void} log
 * @param {(ok: boolean, json: string) => void} finish Takes what the script returned or threw.
 */
(send, log, finish) => {
  // Taken now, since the script may replace them.
  const { parse, stringify } = JSON;
  // The promise of each call that has no result yet, by the call's id.
  const pendingCalls = new Map();

  // Replaces what JSON cannot hold, or would lose.
  /** @type {(key: string, value: any) => unknown} */
  const replacer = (_key, value) => {
    if (typeof value === "string") return value.toWellFormed();
    if (typeof value === "bigint") return String(value);
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return { code: Reflect.get(value, "code"), message: value.message };
    return value;
  };

  /** @type {(value: unknown) => string} */
  const toJson = (value) => stringify(value, replacer) ?? "null";

  /** @type {(value: unknown) => string} */
  const toText = (value) => {
    const isData = typeof value === "object" && !(value instanceof Error);
    return isData ? toJson(value) : String(value);
  };

  /** @type {(value: unknown) => string | undefined} */
  const ifString = (value) => (typeof value === "string" ? value : undefined);

  // A script can throw anything. The engine reads this as a `Thrown`.
  /** @type {(thrown: any) => object} */
  const describeThrown = (thrown) => ({
    code: ifString(thrown?.code),
    is_null: thrown === null,
    message: toText(thrown),
    name: thrown instanceof Error ? ifString(thrown.name) : undefined,
    stack: ifString(thrown?.stack),
  });

  /** @type {(...values: unknown[]) => void} */
  const print = (...values) => log(values.map(toText).join(" ").toWellFormed());

  /** @type {(name: unknown, args?: unknown) => Promise<unknown>} */
  const callTool = (name, args = {}) => {
    // Made here, so that its stack names the script's line.
    const failure = new Error();
    return new Promise((resolve, reject) => {
      const id = send(String(name), toJson(args));
      pendingCalls.set(id, { resolve, reject, failure });
    });
  };

  Object.assign(globalThis, {
    callTool,
    console: { log: print, info: print, warn: print, error: print, debug: print },
  });

  /** @type {(script: () => Promise<unknown>) => Promise<void>} */
  const start = (script) =>
    script()
      .then((value) => finish(true, toJson(value)))
      .catch((thrown) => finish(false, toJson(describeThrown(thrown))));

  /** @type {(id: number, ok: boolean, json: string) => void} */
  const settle = (id, ok, json) => {
    const { resolve, reject, failure } = pendingCalls.get(id);
    pendingCalls.delete(id);
    if (ok) resolve(parse(json));
    else reject(Object.assign(failure, parse(json)));
  };

  return { start, settle };
};
