// The commands that run, and those that outlasted their calls.

import { CallOutput, FOLLOWING_MS, headingOf } from "./activity.js";
import { ask } from "./api.js";
import { Disclosure, note, SteadyButton, useData } from "./ui.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Call } from "./activity.js" */
/** @import { Server } from "./api.js" */

/**
 * @param {{server: Server, job: Call}} properties
 * @returns {View}
 */
function JobRow({ server, job }) {
  const isRunning = job.state === "running";
  const stop = { action: () => ask(server, "POST", `jobs/${job.id}/stop`), label: `Stop ${job.brief}` };
  const content = () => [
    isRunning && h("p", null, h(SteadyButton, stop, "Stop")),
    h(CallOutput, { server, call: job }),
  ];
  return h(Disclosure, { summary: headingOf(job), opens: isRunning, content });
}

/**
 * @param {{server: Server}} properties
 * @returns {View}
 */
export function Jobs({ server }) {
  const { data, error } = useData(() => ask(server, "GET", "jobs"), [server.id, server.version], FOLLOWING_MS);
  if (!data) return note(error);
  if (data.jobs.length === 0) return note("No command is running.");
  const rows = data.jobs.map((/** @type {Call} */ job) => h(JobRow, { key: `${server.id} ${job.id}`, server, job }));
  return h("div", { class: "card" }, rows);
}
