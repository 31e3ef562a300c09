// tests/test_sdk.py runs these, with a scratch home.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";
import { tools } from "../dist/ai.js";
import { Image, Toolrack, tool } from "../dist/index.js";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const forecast = tool({
  name: "forecast",
  description: "The weather in a city.",
  input: z.object({
    city: z.string().refine((city) => city !== "Atlantis", "it has sunk"),
    days: z.number().default(1),
  }),
  run: ({ city, days }) => `Rain in ${city} for ${days}`,
});

async function started(context, options = {}) {
  const workspace = mkdtempSync(join(process.env.HOME, "work-"));
  const rack = await Toolrack.start({ workspace, ...options });
  context.after(() => rack.close());
  return { rack, workspace };
}

test("typed calls, own tools, approvals and errors", async (context) => {
  const asked = [];
  const approver = (approval) => {
    asked.push([approval.tool, approval.arguments]);
    return "once";
  };
  const { rack } = await started(context, { allow: ["write"], tools: [forecast], approver });
  assert.equal((await rack.call("forecast", { city: "Oslo" })).text, "Rain in Oslo for 1");
  assert.deepEqual(asked, [["forecast", { city: "Oslo" }]]);
  await assert.rejects(rack.call("forecast", { city: "Atlantis" }), { code: "invalid_arguments", message: /sunk/ });

  const content = "é😀".repeat(40_000);
  assert.equal((await rack.write({ path: "a.txt", content })).bytes, 240_000);
  await assert.rejects(rack.read({ path: "none.txt" }), { name: "ToolError", code: "not_found" });
  assert.ok((await rack.definitions("anthropic")).some((one) => one.name === "forecast"));
  await rack.close();
  await assert.rejects(rack.read({ path: "a.txt" }), { code: "unavailable" });
});

test("an own tool gives pictures, and hears when it is given up", async (context) => {
  let stopped;
  const draw = tool({
    name: "draw",
    description: "A dot.",
    run: () => ["a dot", new Image(Buffer.from(PNG, "base64"))],
  });
  const run = (_, { signal }) => {
    stopped = once(signal, "abort");
    return stopped;
  };
  const hang = tool({ name: "hang", description: "Never ends.", timeout: 0.3, run });
  const { rack } = await started(context, { allow: ["external"], tools: [draw, hang] });
  assert.equal((await rack.call("draw")).images[0].mimeType, "image/png");
  await assert.rejects(rack.call("hang"), { code: "timeout" });
  await stopped;
});

async function followAndCancel(rack) {
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: (message) => /started/.test(message) && controller.abort() };
  await assert.rejects(rack.bash({ command: "echo started; sleep 600" }, options), { code: "cancelled" });
  assert.equal((await rack.bash({ command: "echo next" })).stdout, "next\n");
}

test("progress and cancellation", async (context) => {
  await followAndCancel((await started(context, { allow: ["process"] })).rack);
});

test("a server's url", async (context) => {
  const token = "made-up-token-for-this-test-12345";
  const cwd = mkdtempSync(join(process.env.HOME, "work-"));
  const env = { ...process.env, TOOLRACK_TOKEN: token };
  const server = spawn(process.env.TOOLRACK_BIN, ["serve", "--allow-process", "--http", "0"], { cwd, env });
  context.after(() => server.kill());
  const [url] = String(await once(createInterface(server.stderr), "line")).match(/http:\/\/[^/]+/);

  await assert.rejects(Toolrack.start({ url, token: "wrong" }), { code: "denied" });
  await assert.rejects(Toolrack.start({ only: [] }), TypeError);
  await assert.rejects(Toolrack.start({ url, token, readOnly: true }), TypeError);
  await assert.rejects(Toolrack.start({ url: `${url}/mcp?channel=none`, token }), /no channel/);
  const rack = await Toolrack.start({ url, token });
  await followAndCancel(rack);
  await rack.close();
});

test("a program that forgets to close still ends", () => {
  const script = join(mkdtempSync(join(process.env.HOME, "work-")), "main.mjs");
  const module = new URL("../dist/index.js", import.meta.url);
  writeFileSync(
    script,
    `import { Toolrack } from "${module}"; await Toolrack.start({ workspace: import.meta.dirname });`,
  );
  assert.equal(spawnSync(process.execPath, [script], { timeout: 60_000 }).status, 0);
});

function scriptedModel() {
  const call = (toolName, input) => ({
    type: "tool-call",
    toolCallId: toolName,
    toolName,
    input: JSON.stringify(input),
  });
  const turns = [call("read", { path: "missing.txt" }), call("write", { path: "a.txt", content: "hi" })];
  return new MockLanguageModelV4({
    doGenerate: async () => {
      const part = turns.shift() ?? { type: "text", text: "done" };
      const finishReason = { unified: part.type === "text" ? "stop" : "tool-calls" };
      return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
    },
  });
}

for (const approved of [true, false]) {
  test(`the AI SDK, with a failed call and an approval that is ${approved ? "given" : "refused"}`, async (context) => {
    const { rack, workspace } = await started(context);
    const settings = { model: scriptedModel(), tools: await tools(rack), stopWhen: stepCountIs(5) };
    const messages = [{ role: "user", content: "go" }];
    const paused = await generateText({ ...settings, messages });
    const told = settings.model.doGenerateCalls[1].prompt.at(-1).content[0].output;
    assert.equal(told.type, "error-text");
    assert.match(told.value, /not_found: /);
    const waiting = paused.content.find((part) => part.type === "tool-approval-request");
    assert.equal(waiting.toolCall.toolName, "write");
    assert.ok(!existsSync(join(workspace, "a.txt")));

    const answer = { type: "tool-approval-response", approvalId: waiting.approvalId, approved };
    messages.push(...paused.responseMessages, { role: "tool", content: [answer] });
    assert.equal((await generateText({ ...settings, messages })).text, "done");
    assert.equal(existsSync(join(workspace, "a.txt")), approved);
  });
}
