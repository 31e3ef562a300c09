// A toolrack that runs as a child process.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { findBinary } from "./binary.js";
import { CANCELLED, type Connection, checkOptions, type Envelope, failure, type Request } from "./connection.js";
import { type Approval, type CallOptions, type Json, type ProcessOptions, type Question, ToolError } from "./types.js";

const PROTOCOL = 1;
const KEPT_ERROR_CHARACTERS = 2000;
const CLOSING_MS = 10_000;
const VALUE_OPTIONS = ["workspace", "config", "sandbox", "channel", "model"] as const;
const OTHER_OPTIONS = ["allow", "readOnly", "roots", "only", "env", "tools", "approver", "asker"];

type OwnRequest =
  | { type: "run"; request: number; tool: string; arguments: Json }
  | { type: "approve"; request: number; approval: Approval }
  | { type: "ask"; request: number; questions: Question[] };
type Message =
  | OwnRequest
  | { type: "withdraw"; request: number }
  | { type: "result"; id: number; result: Envelope }
  | { type: "progress"; id: number; message: string };

interface Waiting {
  finish: (envelope: Envelope) => void;
  onProgress?: (message: string) => void;
}

function flagsOf(options: ProcessOptions): string[] {
  const flags = (options.allow ?? []).map((effect) => `--allow-${effect}`);
  for (const root of options.roots ?? []) flags.push(`--root=${root}`);
  for (const name of VALUE_OPTIONS) {
    if (options[name] !== undefined) flags.push(`--${name}=${options[name]}`);
  }
  if (options.readOnly) flags.push("--read-only");
  if (options.only) {
    const ownNames = (options.tools ?? []).map((own) => own.description.name);
    const names = [...options.only, ...ownNames].filter((name) => name.trim());
    // The flag would take that for all.
    if (names.length === 0) throw new TypeError("only names no tool; leave it out to have all");
    flags.push(`--tools=${names.join(",")}`);
  }
  return flags;
}

/** Half a character, as `slice` can leave, would fail a call whose function has already run. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
}

export class ProcessConnection implements Connection {
  readonly leavesApprovalsToFramework: boolean;
  readonly #options: ProcessOptions;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiting = new Map<number, Waiting>();
  readonly #answering = new Map<number, AbortController>();
  readonly #ended: Promise<void>;
  #nextId = 0;
  #errors = "";
  #whyEnded?: string;
  /** The start of a line whose end has not come yet. */
  #unread = "";

  constructor(options: ProcessOptions) {
    checkOptions(options, [...VALUE_OPTIONS, ...OTHER_OPTIONS]);
    this.#options = options;
    this.leavesApprovalsToFramework = !options.approver;

    const env = { ...process.env, ...options.env };
    this.#child = spawn(findBinary(), ["serve", "--sdk", ...flagsOf(options)], { env, windowsHide: true });
    // If the process has ended, "close" says so to all who wait.
    this.#child.stdin.on("error", () => undefined);
    this.#child.stdout.setEncoding("utf8").on("data", (text: string) => this.#read(text));
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#errors = (this.#errors + text).slice(-KEPT_ERROR_CHARACTERS);
    });
    createInterface(this.#child.stderr).on("line", (line) => process.emitWarning(line, "ToolrackWarning"));
    this.#ended = new Promise<string>((resolve) => {
      this.#child.on("error", (error) => resolve(`cannot start toolrack: ${error.message}`));
      this.#child.on("close", (code, signal) =>
        resolve(`toolrack has ended (${signal ?? code}) ${this.#errors}`.trim()),
      );
    }).then((why) => this.#failAll(why));
  }

  ready(): Promise<Envelope> {
    const { tools = [], approver, asker } = this.#options;
    return this.send({
      protocol: PROTOCOL,
      client: "TypeScript SDK",
      tools: tools.map((own) => own.description),
      has_approver: Boolean(approver),
      has_asker: Boolean(asker),
    });
  }

  send(request: Request | Json, { signal, onProgress }: CallOptions = {}): Promise<Envelope> {
    if (this.#whyEnded) return Promise.resolve(failure("unavailable", this.#whyEnded));
    if (signal?.aborted) return Promise.resolve(CANCELLED);

    return new Promise((resolve) => {
      const id = this.#nextId++;
      this.#write({ ...request, id });
      const cancel = () => this.#write({ type: "cancel", id });
      const finish = (envelope: Envelope) => {
        signal?.removeEventListener("abort", cancel);
        this.#waiting.delete(id);
        if (this.#waiting.size === 0 && !this.#whyEnded) this.#keepProgramAlive(false);
        resolve(envelope);
      };
      signal?.addEventListener("abort", cancel);
      this.#waiting.set(id, { finish, onProgress });
      this.#keepProgramAlive(true);
    });
  }

  async close(): Promise<void> {
    this.#whyEnded ??= "this Toolrack is closed";
    this.#keepProgramAlive(true);
    this.#child.stdin.end();
    const killing = setTimeout(() => this.#child.kill("SIGKILL"), CLOSING_MS);
    await this.#ended;
    clearTimeout(killing);
  }

  /** An idle toolrack must not keep a program running that has forgotten to close it. */
  #keepProgramAlive(isNeeded: boolean): void {
    const { stdout, stderr } = this.#child;
    for (const handle of [this.#child, stdout as Socket, stderr as Socket]) {
      if (isNeeded) handle.ref();
      else handle.unref();
    }
  }

  #write(message: object, replacer?: typeof wellFormed): void {
    this.#child.stdin.write(`${JSON.stringify(message, replacer)}\n`);
  }

  #read(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#unread + lines[0];
    this.#unread = lines.pop() ?? "";
    for (const line of lines) this.#take(JSON.parse(line));
  }

  #take(message: Message): void {
    if (message.type === "result") {
      this.#waiting.get(message.id)?.finish(message.result);
    } else if (message.type === "progress") {
      // If the listener throws, the other messages are still taken.
      const onProgress = this.#waiting.get(message.id)?.onProgress;
      queueMicrotask(() => onProgress?.(message.message));
    } else if (message.type === "withdraw") {
      this.#answering.get(message.request)?.abort();
    } else {
      void this.#answer(message);
    }
  }

  async #answer(message: OwnRequest): Promise<void> {
    const address = { type: "answer", request: message.request };
    const controller = new AbortController();
    this.#answering.set(message.request, controller);
    try {
      this.#write({ ...address, value: await this.#run(message, controller.signal) }, wellFormed);
    } catch (error) {
      // The model is told of a tool's error, but nobody else would hear of an approver's.
      if (message.type !== "run" && !controller.signal.aborted) process.emitWarning(String(error), "ToolrackWarning");
      const told = error instanceof ToolError ? { error: error.reason, code: error.code } : { error: String(error) };
      this.#write({ ...address, ...told }, wellFormed);
    }
    this.#answering.delete(message.request);
  }

  #run(message: OwnRequest, signal: AbortSignal): unknown {
    const { tools, approver, asker } = this.#options;
    if (message.type === "approve") return approver?.(message.approval, { signal });
    if (message.type === "ask") return asker?.(message.questions, { signal });
    return tools?.find((own) => own.description.name === message.tool)?.run(message.arguments, { signal });
  }

  #failAll(why: string): void {
    this.#whyEnded ??= why;
    for (const waiting of [...this.#waiting.values()]) waiting.finish(failure("unavailable", this.#whyEnded));
    for (const controller of this.#answering.values()) controller.abort();
  }
}
