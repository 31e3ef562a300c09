// Signing in, and choosing the view.

import { activity } from "./activity.js";
import { listen, on, signIn } from "./api.js";
import "./approvals.js";
import { canvas } from "./canvas.js";
import { changes } from "./changes.js";
import { attempt, el, part } from "./dom.js";
import { memory } from "./memory.js";
import { tools } from "./tools.js";

/** @type {Record<string, (until: AbortSignal, detail: string) => Promise<Node> | Node>} */
const views = { activity, tools, changes, memory, canvas };
let leaving = new AbortController();

async function showView() {
  const [wanted = "", detail = ""] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(views, wanted) ? wanted : "activity";
  for (const link of document.querySelectorAll("a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  leaving.abort();
  leaving = new AbortController();
  const until = leaving.signal;
  const content = await views[name]?.(until, detail);
  if (content && !until.aborted) part("view").replaceChildren(content);
}

function askForToken() {
  const token = el("input", { type: "password", required: true, className: "grow", ariaLabel: "Token" });
  const onsubmit = attempt(() => {
    signIn(token.value);
    return listen();
  });
  part("state").textContent = "Not signed in";
  part("view").replaceChildren(
    el("p", "", "Open the link that toolrack printed when it started, or give its token."),
    el("form", { className: "row", onsubmit }, token, el("button", "primary", "Sign in")),
  );
  token.focus();
}

/** @returns {boolean} whether the address held a token, which is then taken out of it */
function takeToken() {
  if (!location.hash.startsWith("#token=")) return false;
  signIn(decodeURIComponent(location.hash.slice("#token=".length)));
  history.replaceState(null, "", "#activity");
  return true;
}

on("hello", (/** @type {{workspace: string}} */ { workspace }) => {
  Object.assign(part("state"), { textContent: workspace.split("/").pop(), title: workspace });
  part("fault").textContent = "";
  attempt(showView)();
});
on("offline", () => part("state").replaceChildren("The server is gone. Trying again…"));
on("signed-out", askForToken);
addEventListener(
  "hashchange",
  attempt(() => (takeToken() ? location.reload() : showView())),
);
takeToken();
listen();
