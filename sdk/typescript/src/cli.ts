#!/usr/bin/env node
// `npx toolrack` runs the binary.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { findBinary } from "./binary.js";

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
// At a terminal the binary gets Ctrl-C itself, and a second one would mean something else.
process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
