// Finding the toolrack binary, which comes in a package for each platform.

import { createRequire } from "node:module";
import { ToolError } from "./types.js";

function platformName(): string {
  const name = `${process.platform}-${process.arch}`;
  if (process.platform !== "linux") return name;
  const report = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return report.header.glibcVersionRuntime ? name : `${name}-musl`;
}

export function findBinary(): string {
  if (process.env.TOOLRACK_BIN) return process.env.TOOLRACK_BIN;
  const name = `toolrack-${platformName()}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/toolrack${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    throw new ToolError("unavailable", `there is no toolrack binary; install ${name}, or set TOOLRACK_BIN`);
  }
}
