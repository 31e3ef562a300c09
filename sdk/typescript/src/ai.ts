// The tools for Vercel's AI SDK: `generateText({ model, tools: await tools(rack), prompt })`.

import { jsonSchema, type ModelMessage, type Tool, tool } from "ai";
import { connectionOf, type Toolrack } from "./client.js";
import { type Connection, resultOf } from "./connection.js";
import type { Json } from "./types.js";

interface Listed {
  name: string;
  description: string;
  input_schema: Json;
}

/** It is plain JSON, since the framework stores it and sends it to a browser. */
interface Output {
  text: string;
  images: { data: string; mediaType: string }[];
}

/** A call that needs an approval ends the step with a request for it. A failed call gives the model its error. */
export async function tools(rack: Toolrack): Promise<Record<string, Tool<Json, Output>>> {
  const connection = connectionOf.get(rack);
  if (!connection) throw new TypeError("tools takes what Toolrack.start gave");
  const listing = await connection.send({ type: "definitions", format: "anthropic", can_ask: true });
  const listed = resultOf<{ tools: Listed[] }>(listing).tools;
  return Object.fromEntries(listed.map((one) => [one.name, adapted(one, rack, connection)]));
}

function adapted(
  { name, description, input_schema }: Listed,
  rack: Toolrack,
  connection: Connection,
): Tool<Json, Output> {
  return tool({
    description,
    inputSchema: jsonSchema<Json>(input_schema),
    needsApproval: async (input) =>
      connection.leavesApprovalsToFramework && (await rack.explain(name, input)).verdict === "ask",
    execute: async (input, { toolCallId, messages, abortSignal }): Promise<Output> => {
      const approved = connection.leavesApprovalsToFramework && isApproved(toolCallId, messages);
      const request = { type: "call", tool: name, arguments: input, progress: false, approved } as const;
      const { text, images } = resultOf(await connection.send(request, { signal: abortSignal }));
      return { text, images: images.map((image) => ({ data: image.base64, mediaType: image.mimeType })) };
    },
    toModelOutput: ({ output: { text, images } }) => {
      if (images.length === 0) return { type: "text", value: text };
      const pictures = images.map((image) => ({ type: "image-data" as const, ...image }));
      return { type: "content", value: [{ type: "text", text }, ...pictures] };
    },
  });
}

/** Only an answer in the last message counts, since a model may use an earlier call's id again. */
function isApproved(toolCallId: string, messages: ModelMessage[]): boolean {
  const approvalIds = new Set<string>();
  for (const { role, content } of messages) {
    if (role !== "assistant" || typeof content === "string") continue;
    for (const part of content) {
      if (part.type === "tool-approval-request" && part.toolCallId === toolCallId) approvalIds.add(part.approvalId);
    }
  }
  const last = messages.at(-1);
  if (last?.role !== "tool") return false;
  return last.content.some(
    (part) => part.type === "tool-approval-response" && part.approved && approvalIds.has(part.approvalId),
  );
}
