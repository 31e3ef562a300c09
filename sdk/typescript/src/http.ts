// A toolrack that serves HTTP.

import http from "node:http";
import https from "node:https";
import { CANCELLED, type Connection, checkOptions, type Envelope, failure, type Request } from "./connection.js";
import type { CallOptions, ServerOptions } from "./types.js";

const MAX_REQUEST_BYTES = 32 << 20;

export class HttpConnection implements Connection {
  readonly leavesApprovalsToFramework = false;
  readonly #options: ServerOptions;
  readonly #client: typeof http | typeof https;
  /** `fetch` would give up on a call that waits five minutes for a person. */
  readonly #agent: http.Agent;

  constructor(options: ServerOptions) {
    checkOptions(options, ["url", "token", "channel"]);
    const channelInUrl = new URL(options.url).searchParams.get("channel");
    if (channelInUrl && options.channel && channelInUrl !== options.channel) {
      throw new TypeError("url and channel name different channels");
    }
    this.#options = options;
    this.#client = new URL(options.url).protocol === "https:" ? https : http;
    this.#agent = new this.#client.Agent({ keepAlive: true });
  }

  ready(): Promise<Envelope> {
    return this.send({ type: "definitions", format: "mcp", can_ask: false });
  }

  async send(request: Request, { signal, onProgress }: CallOptions = {}): Promise<Envelope> {
    const body = request.type === "definitions" ? undefined : JSON.stringify(request.arguments);
    // The server would hang up before it has all of it.
    if (Buffer.byteLength(body ?? "") > MAX_REQUEST_BYTES) {
      return failure("too_large", "the call is over 32 MiB; send less in one call");
    }
    try {
      let unread = "";
      for await (const text of await this.#open(this.#urlOf(request), body, signal)) {
        const lines = (text as string).split("\n");
        lines[0] = unread + lines[0];
        unread = lines.pop() ?? "";
        for (const line of lines) {
          const { progress } = line.startsWith('{"progress"') ? JSON.parse(line) : { progress: undefined };
          if (progress === undefined) unread = line;
          else onProgress?.(progress);
        }
      }
      const answer = JSON.parse(unread);
      return "ok" in answer ? answer : { ok: true, text: "", data: answer };
    } catch (error) {
      return signal?.aborted ? CANCELLED : failure("unavailable", `no answer from ${this.#options.url}: ${error}`);
    }
  }

  async close(): Promise<void> {
    this.#agent.destroy();
  }

  #urlOf(request: Request): URL {
    const route =
      request.type === "definitions"
        ? `definitions/${encodeURIComponent(request.format)}`
        : `tools/${encodeURIComponent(request.tool)}/${request.type === "call" ? "execute" : "explain"}`;
    const url = new URL(this.#options.url);
    url.pathname = `${url.pathname.replace(/(\/mcp)?\/?$/, "")}/api/${route}`;
    if (this.#options.channel) url.searchParams.set("channel", this.#options.channel);
    return url;
  }

  #open(url: URL, body: string | undefined, signal?: AbortSignal): Promise<http.IncomingMessage> {
    const token = (this.#options.token ?? process.env.TOOLRACK_TOKEN ?? "").trim();
    const headers = { authorization: `Bearer ${token}`, accept: "application/x-ndjson" };
    const options = { method: body === undefined ? "GET" : "POST", headers, signal, agent: this.#agent };
    return new Promise((resolve, reject) => {
      const sending = this.#client.request(url, options, (response) => resolve(response.setEncoding("utf8")));
      sending.on("error", reject).end(body);
    });
  }
}
