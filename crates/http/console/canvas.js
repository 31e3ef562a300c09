// What canvas_show has shown. It runs in a frame with no origin, which can reach neither this page nor the API.

import { ask } from "./api.js";
import { note, useData, withValue } from "./ui.js";
import { useEffect, useRef } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */
/** @import { Server } from "./api.js" */
/** @typedef {{id: string, type: string, title?: string, path: string}} Listed */

/**
 * @param {{server: Server, id: string}} properties
 * @returns {View}
 */
function Frame({ server, id }) {
  const { data, error } = useData(() => ask(server, "GET", `canvas/${id}`), []);
  const isWritten = useRef(false);
  if (!data) return note(error);
  const onLoad = (/** @type {Event} */ event) => {
    // A later load is of whatever the canvas has gone on to.
    if (isWritten.current) return;
    isWritten.current = true;
    /** @type {HTMLIFrameElement} */ (event.currentTarget).contentWindow?.postMessage(data.html, "*");
  };
  return h("iframe", { title: "Canvas", sandbox: "allow-scripts", src: "frame.html", onLoad });
}

/** @param {string} id */
function show(id) {
  location.assign(`#canvas/${id}`);
}

/**
 * @param {{server: Server, detail: string}} properties `detail` is an id, or empty for the latest
 * @returns {View}
 */
export function Canvas({ server, detail }) {
  const { data, error } = useData(() => ask(server, "GET", "canvas"), [server.id, server.version]);
  /** @type {Listed[]} */
  const canvases = data?.canvases ?? [];

  // One that comes while this view is open is shown at once.
  const latest = useRef(/** @type {string | undefined} */ (undefined));
  useEffect(() => {
    if (!data) return;
    const id = canvases[0]?.id ?? "";
    if (latest.current !== undefined && latest.current !== id) show(id);
    latest.current = id;
  }, [data]);

  if (!data) return note(error);
  const shown = detail ? canvases.find(({ id }) => id === detail) : canvases[0];
  if (!shown && !detail) return note("What an agent shows with canvas_show appears here.");

  const options = canvases.map(({ id, type, title }) => h("option", { key: id, value: id }, title ?? `${type} ${id}`));
  const picker = h("select", { "aria-label": "Canvas", value: shown?.id ?? "", onChange: withValue(show) }, options);
  return [
    h("p", { class: "row" }, canvases.length > 0 && picker, h("span", { class: "faint grow" }, shown?.path)),
    shown
      ? h(Frame, { key: shown.id, server, id: shown.id })
      : note("That canvas was not found. Only the last 20 are kept."),
  ];
}
