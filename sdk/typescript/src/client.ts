// The client.

import { type Connection, resultOf } from "./connection.js";
import { HttpConnection } from "./http.js";
import { Methods } from "./methods.js";
import { ProcessConnection } from "./process.js";
import type { CallOptions, Explanation, Format, Json, Options, Result } from "./types.js";

/** For the adapters of this package. */
export const connectionOf = new WeakMap<Toolrack, Connection>();

/** The tools, for one session. Close it, or declare it with `await using`. */
export class Toolrack extends Methods {
  readonly #connection: Connection;

  private constructor(connection: Connection) {
    super();
    this.#connection = connection;
    connectionOf.set(this, connection);
  }

  /** Starts the binary or, with `url`, connects to a server. */
  static async start(options: Options = {}): Promise<Toolrack> {
    const connection = "url" in options ? new HttpConnection(options) : new ProcessConnection(options);
    try {
      resultOf(await connection.ready());
    } catch (error) {
      await connection.close();
      throw error;
    }
    return new Toolrack(connection);
  }

  /** Calls any tool by its name. A failure throws a `ToolError`. */
  async call<Data = Json>(tool: string, args: object = {}, options: CallOptions = {}): Promise<Result<Data>> {
    const progress = Boolean(options.onProgress);
    return resultOf(
      await this.#connection.send({ type: "call", tool, arguments: args, progress, approved: false }, options),
    );
  }

  /** What the gate would say to a call. Nothing runs. */
  async explain(tool: string, args: object = {}): Promise<Explanation> {
    return resultOf<Explanation>(await this.#connection.send({ type: "explain", tool, arguments: args })).data;
  }

  /** The tools to offer a model, as its provider takes them. */
  async definitions(format: Format = "mcp"): Promise<Json[]> {
    return resultOf<{ tools: Json[] }>(await this.#connection.send({ type: "definitions", format, can_ask: false }))
      .tools;
  }

  /** Ends the calls that run, and all that they have started. */
  close(): Promise<void> {
    return this.#connection.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
