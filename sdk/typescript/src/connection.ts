// What the client needs of the way to a toolrack.

import { type CallOptions, Image, type Json, type Result, ToolError } from "./types.js";

export type Request =
  | { type: "call"; tool: string; arguments: object; progress: boolean; approved: boolean }
  | { type: "explain"; tool: string; arguments: object }
  | { type: "definitions"; format: string; can_ask: boolean };

export type Envelope =
  | { ok: true; text: string; data: Json; images?: { mime_type: string; data: string }[] }
  | { ok: false; error: { code: string; message: string } };

export interface Connection {
  /** Whether a framework must ask for approvals, since nobody else would. */
  readonly leavesApprovalsToFramework: boolean;
  /** Settles once toolrack has started, or has answered. */
  ready(): Promise<Envelope>;
  send(request: Request, options?: CallOptions): Promise<Envelope>;
  close(): Promise<void>;
}

export function failure(code: string, message: string): Envelope {
  return { ok: false, error: { code, message } };
}

export const CANCELLED = failure("cancelled", "the call was cancelled");

/** Throws the envelope's error. */
export function resultOf<Data = Json>(envelope: Envelope): Result<Data> {
  if (!envelope.ok) throw new ToolError(envelope.error.code, envelope.error.message);
  const images = (envelope.images ?? []).map(
    ({ data, mime_type }) => new Image(Buffer.from(data, "base64"), mime_type),
  );
  const data = envelope.data as Data;
  return { ...data, text: envelope.text, data, images };
}

/** An option that is misspelt or has no effect might be one that limits the agent. */
export function checkOptions(options: object, known: string[]): void {
  for (const name of Object.keys(options)) {
    if (!known.includes(name))
      throw new TypeError(`Toolrack cannot use the option ${name} here, only ${known.join(", ")}`);
  }
}
