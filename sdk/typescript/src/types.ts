// Results, errors, approvals and options.

import type { OwnTool } from "./own-tools.js";

export type Answer = "no" | "once" | "session" | "workspace" | "always";
export type Effect = "read" | "internal" | "write" | "process" | "external";
export type Tier = "T0" | "T1" | "T2" | "T3" | "T4";
export type Format = "mcp" | "openai" | "openai-strict" | "anthropic" | "gemini";
export type Json = Record<string, unknown>;

/** A call has failed. Its `message` is what a model should read, and says how to fix the call. */
export class ToolError extends Error {
  override name = "ToolError";

  constructor(
    readonly code: string,
    readonly reason: string,
  ) {
    super(`${code}: ${reason}`);
  }
}

/** A PNG, JPEG, GIF or WebP. A tool of your own may return one. */
export class Image {
  constructor(
    readonly data: Uint8Array,
    readonly mimeType = "",
  ) {}

  get base64(): string {
    return Buffer.from(this.data).toString("base64");
  }
}

/** What a call gave: `text` for a model, and `data` for a program. The keys of `data` are its own too. */
export type Result<Data = Json> = Data & { text: string; data: Data; images: Image[] };

/** A call that waits for a person. */
export interface Approval {
  tool: string;
  /** Null if the question is not about the call itself, but about a host that its command contacts. */
  arguments: Json | null;
  tier: Tier;
  effects: Effect[];
  reason: string;
  /** The command, the diff, or else the arguments. */
  details: string;
  diff: string | null;
  /** What the answers "session" and "always" would cover. */
  lasting: string | null;
  /** Those to offer. */
  answers: Answer[];
  /** The whole question, ready to show. */
  message: string;
}

/** What a model asks with `ask_user`. */
export interface Question {
  question: string;
  header: string | null;
  options: { label: string; description: string | null }[];
  multi_select: boolean;
}

/** What the gate would say to a call. */
export interface Explanation {
  verdict: "allow" | "ask" | "deny";
  tier: Tier | null;
  effects: Effect[];
  reason: string;
}

/** `signal` fires when nobody waits for the function any more. */
export interface CallContext {
  signal: AbortSignal;
}

export interface CallOptions {
  /** Cancels the call, and ends its commands. */
  signal?: AbortSignal;
  onProgress?: (message: string) => void;
}

export interface ProcessOptions {
  /** The folder that relative paths are in. By default the current one. */
  workspace?: string;
  /** The effects that need no approval. */
  allow?: ("write" | "process" | "external" | "mcp" | "agents")[];
  readOnly?: boolean;
  /** More folders that tools may work in. */
  roots?: string[];
  /** The only tools, or `group:NAME`, besides your own. */
  only?: string[];
  /** A settings file, in place of the user's. */
  config?: string;
  sandbox?: "auto" | "native" | "container" | "off";
  channel?: string;
  /** For sub-agents, as `PROVIDER/NAME`. */
  model?: string;
  /** Added to the variables that the binary gets. */
  env?: Record<string, string>;
  tools?: OwnTool[];
  approver?: (approval: Approval, context: CallContext) => Answer | Promise<Answer>;
  /** Answers `ask_user`, with a list of texts for each question. */
  asker?: (questions: Question[], context: CallContext) => string[][] | null | Promise<string[][] | null>;
}

export interface ServerOptions {
  /** A running `toolrack serve --http`. */
  url: string;
  token?: string;
  channel?: string;
}

export type Options = ProcessOptions | ServerOptions;
