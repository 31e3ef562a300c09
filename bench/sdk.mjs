// Prints the median milliseconds of a read by the SDK, and by raw MCP. sdk.py starts it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Toolrack } from "../sdk/typescript/dist/index.js";

const server = spawn(process.env.TOOLRACK_BIN, ["serve"]);
const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
let id = 0;

async function request(method, params) {
  server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params })}\n`);
  return JSON.parse((await lines.next()).value).result;
}

const clientInfo = { name: "bench", version: "1" };
await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
const rack = await Toolrack.start();
const contenders = [
  async () => (await rack.read({ path: "small.txt" })).text,
  async () => (await request("tools/call", { name: "read", arguments: { path: "small.txt" } })).content[0].text,
];

const times = [[], []];
for (let round = 0; round < Number(process.argv[2]); round++) {
  for (const [index, read] of contenders.entries()) {
    const started = performance.now();
    assert.match(await read(), /line 099/);
    times[index].push(performance.now() - started);
  }
}
server.stdin.end();
await rack.close();
console.log(JSON.stringify(times.map((all) => all.sort((a, b) => a - b)[all.length >> 1])));
