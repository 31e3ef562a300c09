/// <reference lib="esnext.disposable" preserve="true" />

export { Toolrack } from "./client.js";
export type * from "./methods.js";
export { type OwnTool, type StandardSchema, type ToolDefinition, tool } from "./own-tools.js";
export * from "./types.js";
