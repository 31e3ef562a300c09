// Runs inside pages. Each call brings this text along, so that nothing stays behind in them.
// biome-ignore-all lint/correctness/noUnusedVariables: the Rust side picks a function by its name
// biome-ignore-all lint/performance/useDomNodeTextContent: what counts is the text that is shown

/** @returns {Promise<unknown>} once the tasks that are queued now have run */
function nextTask() {
  return new Promise((resume) => setTimeout(resume));
}

/** @returns {Promise<unknown>} */
function nextFrame() {
  return new Promise((resume) => {
    requestAnimationFrame(resume);
    setTimeout(resume, 50);
  });
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
function isShown(element) {
  return element.checkVisibility({ visibilityProperty: true }) && element.getClientRects().length > 0;
}

/**
 * The document, and the open shadow roots and same-origin frames in it.
 * @param {Document | ShadowRoot} root
 * @returns {(Document | ShadowRoot)[]}
 */
function roots(root) {
  const inner = [...root.querySelectorAll("*")].map(
    (one) => one.shadowRoot ?? /** @type {HTMLIFrameElement} */ (one).contentDocument,
  );
  return [root, ...inner.flatMap((one) => (one ? roots(one) : []))];
}

/**
 * @param {string} selector
 * @returns {Element | number} the one match, preferring those that are shown; or else how many there are
 */
function query(selector) {
  const all = roots(document).flatMap((root) => [...root.querySelectorAll(selector)]);
  const found = all.some(isShown) ? all.filter(isShown) : all;
  return found.length === 1 ? found[0] : found.length;
}

/**
 * @param {string} text
 * @param {string} selector
 * @returns {boolean} whether the page shows them
 */
function shows(text, selector) {
  const within = (/** @type {Document | ShadowRoot} */ root) => [
    ...(selector ? root.querySelectorAll(selector) : root.children),
  ];
  const has = (/** @type {any} */ one) =>
    isShown(one) && (one.innerText ?? "").toLowerCase().includes(text.toLowerCase());
  return roots(document).flatMap(within).some(has);
}

/**
 * @param {Element} element
 * @returns {string}
 */
function describe(element) {
  return `<${element.localName}${element.id && ` id=${element.id}`}> ${(element.textContent ?? "").trim().replace(/\s+/g, " ").slice(0, 60)}`;
}

/**
 * Where a click would reach the element, relative to its first box; or why none would.
 * @param {any} element
 * @param {boolean} mustBeEnabled
 * @returns {Promise<string | {x: number, y: number, isFramed: boolean}>}
 */
async function aim(element, mustBeEnabled) {
  if (!element.isConnected) return "gone";
  if (!isShown(element)) return "it is not visible";
  if (mustBeEnabled && (element.matches(":disabled") || element.ariaDisabled === "true")) return "it is disabled";
  const [view, before] = [element.ownerDocument.defaultView, JSON.stringify(element.getBoundingClientRect())];
  if (element.ownerDocument.getAnimations().length || view !== view.top) await nextFrame();
  if (JSON.stringify(element.getBoundingClientRect()) !== before) return "it keeps moving";
  const boxes = [...element.getClientRects()];
  let cover;
  /** @type {[Element, {x: number, y: number, isFramed: boolean}][]} */
  const overControls = [];
  for (const [across, down] of [
    [0.5, 0.5],
    [0.15, 0.15],
    [0.85, 0.85],
    [0.15, 0.85],
    [0.85, 0.15],
  ]) {
    for (const box of boxes) {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const x = left + (Math.min(box.right, view.innerWidth) - left) * across;
      const y = top + (Math.min(box.bottom, view.innerHeight) - top) * down;
      const hit = element.getRootNode().elementFromPoint(x, y);
      /** @type {(node: any) => boolean} */
      const isOwn = (node) =>
        node &&
        (node === element || node.control === element || isOwn(node.assignedSlot ?? node.parentNode ?? node.host));
      // Text that is slotted into a component counts as its host.
      const isReached = isOwn(hit) || (hit && hit === element.getRootNode().host);
      const point = { x: x - boxes[0].left, y: y - boxes[0].top, isFramed: view !== view.top };
      const control = hit?.closest("a[href], button, input, select, textarea, [role=button], [role=link]");
      const isInner = control && control !== element && control !== element.control && element.contains(control);
      if (isReached && !isInner) return point;
      if (isReached) overControls.push([control, point]);
      cover ??= hit;
    }
  }
  // A wrapper that one control fills is that control.
  if (overControls.length >= 5 && overControls.every(([control]) => control === overControls[0][0]))
    return overControls[0][1];
  // A styled checkbox is often hidden behind its label, or far off the page.
  const label = /^(checkbox|radio)$/.test(element.type) ? element.labels?.[0] : undefined;
  const onLabel = label ? await aim(label, false) : "";
  if (typeof onLabel !== "string") {
    const [theirs, own] = [label.getClientRects()[0], element.getClientRects()[0]];
    return { ...onLabel, x: onLabel.x + theirs.left - own.left, y: onLabel.y + theirs.top - own.top };
  }
  // It may only be under a sticky header.
  element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  return cover ? `it is covered by ${describe(cover)}` : "it is outside the page";
}

/**
 * @param {number} x
 * @param {number} y
 * @returns {string} what is at this point of the top page in place of a frame, if anything
 */
function overFrame(x, y) {
  const hit = document.elementFromPoint(x, y);
  return !hit || hit.shadowRoot || "contentWindow" in hit ? "" : `it is covered by ${describe(hit)}`;
}

/**
 * Focuses a field, with all its text selected or the caret at its end.
 * @param {any} given
 * @param {"replace" | "append" | "keys"} purpose
 * @param {string} text
 * @returns {string} why it cannot be; or "set" for a field that takes no typing, and has been given `text`
 */
function prepare(given, purpose, text) {
  const element = given.control ?? given;
  if (!element.isConnected) return "gone";
  if (!isShown(element)) return "it is not visible";
  if (element.matches(":disabled") || (purpose !== "keys" && element.readOnly)) return "it is disabled or read-only";
  const isField = element.matches(
    "textarea, input:not([type=checkbox], [type=radio], [type=file], [type=submit], [type=button])",
  );
  if (purpose !== "keys" && !isField && !element.isContentEditable)
    throw `${describe(element)} takes no text; use click, select or upload`;
  if (purpose === "replace" && element.type === "number" && Number.isNaN(Number(text))) throw "it takes only a number";
  const hasFocus = () => {
    const active = element.getRootNode().activeElement;
    return active === element || (active?.isContentEditable && active.contains(element));
  };
  const hadFocus = element.getRootNode().activeElement === element;
  element.focus();
  if (!hasFocus()) return "it does not take the focus; a dialog may be over it";
  if (purpose !== "keys" && /^(date|time|month|week|color|range)/.test(element.type)) {
    const earlier = element.value;
    // Past the field's own setter, by which React tells its changes from the user's.
    Reflect.set(Object.getPrototypeOf(element), "value", text, element);
    if (element.value.toLowerCase() !== text.toLowerCase()) {
      element.value = earlier;
      const form = { range: "a step between its min and max", color: "#rrggbb" }[String(element.type)];
      throw `a ${element.type} field does not take that; write ${form ?? "a date as 2025-01-31, and a time as 13:45"}`;
    }
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
    return "set";
  }
  if (purpose === "replace" || (purpose === "append" && !hadFocus)) {
    const selection = element.ownerDocument.getSelection();
    if (isField) element.select();
    else selection.selectAllChildren(element);
    if (purpose === "append") selection.modify("move", "forward", "documentboundary");
  }
  return "";
}

/**
 * @param {HTMLSelectElement} list
 * @param {string[]} wanted labels or values
 * @returns {string} why they cannot be chosen now, if so
 */
function choose(list, wanted) {
  if (!list.isConnected) return "gone";
  if (list.localName !== "select") throw `${describe(list)} is not a <select>; click it, and then its option`;
  if (list.disabled) return "it is disabled";
  if (wanted.length > 1 && !list.multiple) throw "it takes only one option";
  const options = [...list.options].filter((option) => !option.disabled);
  const find = (/** @type {string} */ text) =>
    options.find((option) => option.label === text) ??
    options.find((option) => option.value === text || option.label.trim().toLowerCase() === text.trim().toLowerCase());
  const chosen = wanted.map(find);
  if (chosen.includes(undefined))
    return `its options are ${JSON.stringify(options.slice(0, 100).map((option) => option.label))}`;
  list.focus();
  for (const option of list.options) option.selected = chosen.includes(option);
  for (const type of ["input", "change"]) list.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  return "";
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
function takesFiles(element) {
  return element.matches("input[type=file]");
}

/** @returns {() => string} a function that gives the text which has appeared since */
function watch() {
  const changed = new Set();
  const note = (/** @type {MutationRecord[]} */ records) => {
    for (const { addedNodes, target, type, attributeName, oldValue } of records) {
      if (/style|class/.test(attributeName ?? "") && !/none|hid|invisible|collapse/.test(oldValue ?? "")) continue;
      for (const node of type === "childList" ? addedNodes : [target])
        changed.add(node.nodeType === Node.TEXT_NODE ? node.parentElement : node);
    }
  };
  const observer = new MutationObserver(note);
  observer.observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["hidden", "open", "style", "class"],
    attributeOldValue: true,
  });
  setTimeout(() => observer.disconnect(), 60_000);
  return () => {
    note(observer.takeRecords());
    observer.disconnect();
    const shown = [...changed].slice(0, 50).filter((node) => node instanceof HTMLElement && isShown(node));
    return [...new Set(shown.map((node) => node.innerText.trim().replace(/\s+/g, " ")).filter(Boolean))]
      .join(" | ")
      .slice(0, 1000);
  };
}

/**
 * A result as JSON. A function is called first.
 * @param {any} value
 * @returns {Promise<unknown>}
 */
async function plain(value) {
  const simple = (/** @type {string} */ _, /** @type {any} */ one) => {
    if (one instanceof Node) return one instanceof Element ? one.outerHTML.slice(0, 500) : one.textContent;
    if (one instanceof Map) return Object.fromEntries(one);
    if (one instanceof Error || typeof one === "bigint") return String(one);
    return one instanceof Set || one instanceof NodeList || one instanceof HTMLCollection ? [...one] : one;
  };
  return JSON.parse(JSON.stringify(await (typeof value === "function" ? value() : value), simple) ?? "null");
}

/**
 * @param {number} x
 * @param {number} y
 * @returns {Promise<string>} how far down the innermost area at this point is, once a scroll has been drawn
 */
async function position(x = 0, y = 0) {
  await nextFrame();
  await nextFrame();
  const scrolls = (/** @type {Element} */ one) =>
    one.scrollHeight > one.clientHeight && /auto|scroll/.test(getComputedStyle(one).overflowY);
  let area = document.elementFromPoint(x, y);
  while (area && !scrolls(area)) area = area.parentElement;
  const { scrollTop, scrollHeight, clientHeight } = area ?? document.scrollingElement ?? document.documentElement;
  return `${area ? "The area" : "The page"} is ${Math.round(scrollTop)} of ${scrollHeight - clientHeight} px down.`;
}
