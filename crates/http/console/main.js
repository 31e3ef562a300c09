// The frame around the views: which toolracks run, which one is shown, and what waits for the person.
//
// The page asks for that a few times a second. A stream for each tab would use up the browser's six connections.

import { Activity } from "./activity.js";
import { nameOf, Refusal, request } from "./api.js";
import { Approvals, NotifyButton } from "./approvals.js";
import { Canvas } from "./canvas.js";
import { Changes } from "./changes.js";
import { Jobs } from "./jobs.js";
import { Memory } from "./memory.js";
import { Remembered } from "./remembered.js";
import { returnFromProvider, SignIn, signIn } from "./sign-in.js";
import { Tools } from "./tools.js";
import { messageOf, note, SteadyButton, showFault, signals, withValue } from "./ui.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h, render } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/** @typedef {{servers: Server[], status: "connecting" | "connected" | "offline" | "signed out"}} Overview */

/** @type {Record<string, {title: string, view: (properties: {server: Server, detail: string}) => View}>} */
const VIEWS = {
  activity: { title: "Activity", view: Activity },
  jobs: { title: "Jobs", view: Jobs },
  changes: { title: "Changes", view: Changes },
  tools: { title: "Tools", view: Tools },
  remembered: { title: "Allowed", view: Remembered },
  memory: { title: "Memory", view: Memory },
  canvas: { title: "Canvas", view: Canvas },
};
/** The id of what `toolrack console` shows while no agent runs. */
const CONSOLES_OWN = "console";
const STATUS_TEXTS = {
  connecting: "Connecting…",
  offline: "The server is gone. Trying again…",
  "signed out": "Not signed in",
};

/** @returns {Overview} */
function useOverview() {
  const [overview, setOverview] = useState(/** @type {Overview} */ ({ servers: [], status: "connecting" }));
  useEffect(() => {
    let isAsking = false;
    let last = "";
    const refresh = async () => {
      if (isAsking) return;
      isAsking = true;
      try {
        const { servers } = await request("GET", "overview");
        if (JSON.stringify(servers) !== last) setOverview({ servers, status: "connected" });
        last = JSON.stringify(servers);
      } catch (error) {
        const isSignedOut = error instanceof Refusal && [401, 403].includes(error.status);
        // The views stay, with all that was typed into them.
        setOverview(({ servers }) => ({ servers, status: isSignedOut ? "signed out" : "offline" }));
        last = "";
      }
      isAsking = false;
    };
    signals.addEventListener("tick", refresh);
    refresh();
  }, []);
  return overview;
}

/**
 * @template T
 * @param {EventTarget} source
 * @param {string} name
 * @param {(event?: any) => T} read
 * @returns {T} what `read` gave at the start, or at the latest event
 */
function useLatest(source, name, read) {
  const [value, setValue] = useState(read());
  useLayoutEffect(() => source.addEventListener(name, (event) => setValue(read(event))), []);
  return value;
}

/**
 * @param {{servers: Server[], shown: Server, choose: (id: string) => void}} properties
 * @returns {View}
 */
function ServerPicker({ servers, shown, choose }) {
  if (servers.length === 1) return h("span", { title: shown.workspace }, nameOf(shown));
  const byWorkspace = Map.groupBy(servers, (server) => server.workspace);
  const groups = [...byWorkspace].map(([workspace, own]) => {
    const options = own.map((one) => h("option", { key: one.id, value: one.id }, `${nameOf(one)} (${one.pid ?? "?"})`));
    return h("optgroup", { key: workspace, label: workspace }, options);
  });
  const looks = { "aria-label": "Agent", title: shown.workspace };
  return h("select", { ...looks, value: shown.id, onChange: withValue(choose) }, groups);
}

/**
 * The toolrack that is shown. Once it has ended, only one in the same workspace takes its place, since a click on Undo
 * must never land in another.
 * @param {Server[]} servers
 * @returns {{server?: Server, ended?: Server, choose: (id: string) => void}}
 */
function useChosenServer(servers) {
  const [wantedId, setWantedId] = useState(new URLSearchParams(location.search).get("server"));
  const last = useRef(/** @type {Server | undefined} */ (undefined));
  const isAnyWelcome = !last.current || last.current.id === CONSOLES_OWN;
  const server =
    servers.find((server) => server.id === wantedId) ??
    servers.find((server) => server.id === last.current?.id) ??
    servers.find((server) => server.workspace === last.current?.workspace) ??
    (isAnyWelcome ? servers[0] : undefined);
  last.current = server ?? last.current;
  const choose = (/** @type {string} */ id) => {
    history.replaceState(null, "", `?server=${id}${location.hash}`);
    setWantedId(id);
  };
  return { server, ended: server ? undefined : last.current, choose };
}

/**
 * @param {{ended: Server, servers: Server[], choose: (id: string) => void}} properties
 * @returns {View}
 */
function Ended({ ended, servers, choose }) {
  const others = servers.map((one) =>
    h("p", { key: one.id }, h(SteadyButton, { action: () => choose(one.id) }, `Show ${one.workspace}`)),
  );
  return [note(`The toolrack in ${ended.workspace} has ended. It is shown again when one starts there.`), others];
}

/** @returns {View} */
function Console() {
  const { servers, status } = useOverview();
  const { server, ended, choose } = useChosenServer(servers);
  const fault = useLatest(signals, "fault", (event) => event?.detail ?? "");
  const [wanted = "", detail = ""] = useLatest(window, "hashchange", () => location.hash.slice(1)).split("/");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "activity";

  const links = Object.entries(VIEWS).map(([key, { title }]) =>
    h("a", { key, href: `#${key}`, "aria-current": key === name ? "page" : undefined }, title),
  );
  const state =
    status === "connected" ? server && h(ServerPicker, { servers, shown: server, choose }) : STATUS_TEXTS[status];
  const view = server
    ? h(VIEWS[name].view, { key: server.workspace, server, detail })
    : ended && h(Ended, { ended, servers, choose });
  return [
    h(
      "header",
      null,
      h("h1", null, "toolrack"),
      h("nav", { "aria-label": "Views" }, links),
      h("div", { id: "state", class: "row" }, h(NotifyButton, null), h("span", { role: "status" }, state)),
    ),
    h(
      "main",
      null,
      h(
        "div",
        { id: "pinned" },
        h("p", { id: "fault", role: "alert" }, fault),
        h(Approvals, { servers: status === "connected" ? servers : [] }),
      ),
      status === "signed out" ? h(SignIn, null) : view,
    ),
  ];
}

/** Signs in with the token in the address, and takes it out of there. */
async function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  const link = location.hash;
  history.replaceState(null, "", "#activity");
  try {
    await signIn(link);
  } catch (error) {
    showFault(messageOf(error));
  }
  signals.dispatchEvent(new Event("tick"));
}

function startTicker() {
  // The page's policy lets a worker start only from an address that a script has vouched for.
  const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("ticker", {
    createScriptURL: () => "ticker.js",
  });
  const ticker = new Worker(policy?.createScriptURL("") ?? "ticker.js");
  ticker.onmessage = () => signals.dispatchEvent(new Event("tick"));
}

addEventListener("hashchange", () => showFault(""));
addEventListener("hashchange", takeToken);
takeToken();
returnFromProvider().catch((error) => showFault(messageOf(error)));
render(h(Console, null), document.body);
startTicker();
