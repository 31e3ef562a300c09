// Talking to the server.

const TOKEN = "toolrack-token";

/**
 * One running toolrack. Its `version` grows whenever it may have something new to show.
 * @typedef {object} Server
 * @property {string} id
 * @property {string} workspace
 * @property {string} kind
 * @property {string} [client]
 * @property {"user" | "approver" | "admin"} [role] that of whoever looks
 * @property {number} [pid]
 * @property {number} [version]
 * @property {import("./approvals.js").Waiting[]} approvals
 */

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token */
export function keepToken(token) {
  localStorage.setItem(TOKEN, token);
}

/**
 * The answer's JSON. A refusal is thrown.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {string} [token] by default the one that is kept
 * @returns {Promise<any>}
 */
export async function request(method, path, body, token = localStorage.getItem(TOKEN) ?? "") {
  const headers = { Authorization: `Bearer ${token.replace(/[^!-~]/g, "")}` };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (answer.ok === false) throw new Refusal(answer.text, response.status);
  return answer;
}

/**
 * Like `request`, for one of the running toolracks.
 * @param {Server} server
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export function ask(server, method, path, body) {
  const separator = path.includes("?") ? "&" : "?";
  return request(method, `${path}${separator}server=${server.id}`, body);
}

/**
 * @param {Server} server
 * @returns {string} such as `shop · claude-code`
 */
export function nameOf(server) {
  const folder = server.workspace.split(/[\\/]/).pop();
  return [folder, server.client, server.kind === "stdio" && server.client ? "" : server.kind]
    .filter(Boolean)
    .join(" · ");
}
