// Talking to the server.

const TOKEN = "toolrack-token";
const RECONNECT_MS = 1000;

/** Gets each of the server's events under its name, and `signed-out` and `offline`. */
const events = new EventTarget();

/**
 * @param {string} name
 * @param {(event: any) => unknown} listener
 * @param {AbortSignal} [until]
 */
export function on(name, listener, until) {
  events.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal: until });
}

/** @param {string} token */
export function signIn(token) {
  localStorage.setItem(TOKEN, token.trim());
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<Response>}
 */
function send(method, path, body) {
  const headers = { Authorization: `Bearer ${(localStorage.getItem(TOKEN) ?? "").replace(/[^!-~]/g, "")}` };
  return fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) });
}

/**
 * The answer's JSON. A refusal is thrown.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function request(method, path, body) {
  const answer = await (await send(method, path, body)).json();
  if (answer.ok === false) throw new Error(answer.text);
  return answer;
}

/** Follows the server's events until it refuses the token. EventSource cannot send one. */
export async function listen() {
  for (;;) {
    try {
      const response = await send("GET", "events");
      if (response.status === 401) break;
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      let unread = "";
      for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
        const lines = (unread + piece.value).split("\n");
        unread = lines.pop() ?? "";
        for (const line of lines.filter((line) => line.startsWith("data:"))) {
          const detail = JSON.parse(line.slice("data:".length));
          events.dispatchEvent(new CustomEvent(detail.event, { detail }));
        }
      }
    } catch {
      // The server is gone, which is said below.
    }
    events.dispatchEvent(new Event("offline"));
    await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
  }
  events.dispatchEvent(new Event("signed-out"));
}
