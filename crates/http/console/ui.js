// Parts that several views use. A string only ever becomes text, never HTML.

import { isMeant, watch } from "./steady.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */

/** Gets `tick` a few times a second, and `fault` when something that the person did has failed. */
export const signals = new EventTarget();

/**
 * @param {unknown} error
 * @returns {string}
 */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} message empty to take the last one away */
export function showFault(message) {
  signals.dispatchEvent(new CustomEvent("fault", { detail: message }));
}

/**
 * Runs what the person has asked for, one at a time, and shows why it failed.
 * @returns {[boolean, (action: () => unknown) => Promise<void>]} whether it is busy, and the function to run with
 */
export function useAction() {
  const [isBusy, setBusy] = useState(false);
  // A second click can come before the next drawing.
  const running = useRef(false);
  const run = async (/** @type {() => unknown} */ action) => {
    if (running.current) return;
    running.current = true;
    setBusy(true);
    showFault("");
    try {
      await action();
    } catch (error) {
      showFault(messageOf(error));
    }
    running.current = false;
    setBusy(false);
    signals.dispatchEvent(new Event("tick"));
  };
  return [isBusy, run];
}

/**
 * Loads now and whenever `inputs` change, and keeps the last data meanwhile.
 * @template T
 * @param {() => Promise<T>} load
 * @param {unknown[]} inputs
 * @param {number} [everyMs] also loads this often
 * @returns {{data?: T, error?: string, reload: () => Promise<void>}}
 */
export function useData(load, inputs, everyMs) {
  const [state, setState] = useState(/** @type {{data?: T, error?: string}} */ ({}));
  const loading = useRef({ load, isBusy: false, isOutdated: false });
  loading.current.load = load;

  // One request at a time, so that an old answer never replaces a newer one.
  const reload = async () => {
    const own = loading.current;
    own.isOutdated = true;
    if (own.isBusy) return;
    own.isBusy = true;
    while (own.isOutdated) {
      own.isOutdated = false;
      try {
        setState({ data: await own.load() });
      } catch (error) {
        setState((last) => ({ data: last.data, error: messageOf(error) }));
      }
    }
    own.isBusy = false;
  };

  useEffect(() => void reload(), inputs);
  useEffect(() => {
    if (!everyMs) return undefined;
    const timer = setInterval(() => document.hidden || reload(), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return { ...state, reload };
}

/**
 * A button that does something lasting. It takes no click just after it has appeared or moved.
 * @param {{action: () => unknown, label?: string, title?: string, primary?: boolean, children?: View}} properties
 * @returns {View}
 */
export function SteadyButton({ action, label, title, primary, children }) {
  const [isBusy, run] = useAction();
  const button = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => button.current && watch(button.current), []);
  // When it goes, the focus stays in its row.
  useLayoutEffect(() => {
    const own = button.current;
    const heading = own?.closest(".beside, details")?.querySelector("summary");
    return () => document.activeElement === own && heading?.focus({ preventScroll: true });
  }, []);
  const onClick = (/** @type {MouseEvent} */ click) => isMeant(click) && run(action);
  const looks = { class: primary && "primary", "aria-label": label, "aria-busy": isBusy, title };
  return h("button", { type: "button", ref: button, onClick, ...looks }, children);
}

/**
 * A button that asks before it acts.
 * @param {{question: string, action: () => unknown, label?: string, children?: View}} properties
 * @returns {View}
 */
export function AskingButton({ question, action, label, children }) {
  return h(SteadyButton, { label, action: () => confirm(question) && action() }, children);
}

/**
 * @param {string} line
 * @returns {View}
 */
function diffLine(line) {
  const kind = { "+": "added", "-": "removed" }[line.charAt(0)];
  return h("span", { class: kind }, line);
}

/**
 * Preformatted text, with the lines of a diff coloured.
 * @param {{text: string}} properties
 * @returns {View}
 */
export function Block({ text }) {
  const isDiff = /^@@ /m.test(text);
  return h("pre", { tabIndex: 0 }, isDiff ? text.split(/(?<=\n)/).map(diffLine) : text);
}

/**
 * Output that grows. It follows the end unless the person has scrolled up.
 * @param {{text: string}} properties
 * @returns {View}
 */
export function Output({ text }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const [isFollowing, setFollowing] = useState(true);
  // The start of a long output is dropped as it grows, which would move what the person reads.
  const shown = useRef(text);
  if (isFollowing || text.startsWith(shown.current)) shown.current = text;

  useLayoutEffect(() => {
    if (box.current && isFollowing) box.current.scrollTop = box.current.scrollHeight;
  }, [text, isFollowing]);
  const onScroll = () => {
    const { scrollTop = 0, clientHeight = 0, scrollHeight = 0 } = box.current ?? {};
    setFollowing(scrollTop + clientHeight >= scrollHeight - 4);
  };
  return h("pre", { ref: box, tabIndex: 0, onScroll }, shown.current);
}

/**
 * A row that opens. What is in it is only made, and so only loaded, while it is open.
 * @param {{summary: View, opens?: boolean, content: () => View}} properties once `opens` is true, it opens by itself
 * @returns {View}
 */
export function Disclosure({ summary, opens, content }) {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => void (opens && setOpen(true)), [opens]);
  const onToggle = (/** @type {ToggleEvent} */ event) => setOpen(event.newState === "open");
  return h("details", { open: isOpen, onToggle }, h("summary", { class: "row" }, summary), isOpen && content());
}

/**
 * @param {string | undefined} text
 * @returns {View}
 */
export function note(text) {
  return text && h("p", { class: "faint" }, text);
}

/**
 * @param {unknown[]} facts
 * @returns {View} those that are there, in one line
 */
export function factsOf(facts) {
  return h("span", { class: "faint" }, facts.filter(Boolean).join(" · "));
}

/**
 * @param {(value: string) => void} set
 * @returns {(event: Event) => void}
 */
export function withValue(set) {
  return (event) => set(/** @type {HTMLInputElement} */ (event.currentTarget).value);
}

/**
 * @param {() => unknown} action
 * @returns {(event: Event) => void} a form's handler that keeps the page
 */
export function submitting(action) {
  return (event) => {
    event.preventDefault();
    action();
  };
}
