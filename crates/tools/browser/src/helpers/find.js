// Finding elements. The files of this folder run inside pages as one script, which each call brings along.
// biome-ignore-all lint/correctness/noUnusedVariables: the Rust side picks a function by its name
// biome-ignore-all lint/performance/useDomNodeTextContent: what counts is the text that is shown

/** @returns {Promise<unknown>} once the tasks that are queued now have run */
function nextTask() {
  return new Promise((resume) => setTimeout(resume));
}

/** @returns {Promise<unknown>} at the next drawing, or soon if the page is not being drawn */
function nextFrame() {
  return new Promise((resume) => {
    requestAnimationFrame(resume);
    setTimeout(resume, 50);
  });
}

/**
 * A named element hides the property of that name on its form or document, as `<form name=host>` does.
 * This reads the real one.
 * @param {Node} node
 * @param {string} name
 * @returns {any}
 */
function builtIn(node, name) {
  return Reflect.get(Object.getPrototypeOf(node), name, node);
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
function searchRoots(root) {
  const found = [root];
  for (const element of root.querySelectorAll("*")) {
    const inner = element.shadowRoot ?? /** @type {HTMLIFrameElement} */ (element).contentDocument;
    if (inner) found.push(...searchRoots(inner));
  }
  return found;
}

/**
 * @param {string} selector
 * @returns {Element | number} the one match, preferring those that are shown; or else how many there are
 */
function query(selector) {
  const all = searchRoots(document).flatMap((root) => [...root.querySelectorAll(selector)]);
  const shown = all.filter(isShown);
  const candidates = shown.length > 0 ? shown : all;
  return candidates.length === 1 ? candidates[0] : candidates.length;
}

/**
 * @param {string} text
 * @param {string} selector
 * @returns {boolean} whether the page shows them
 */
function shows(text, selector) {
  const wanted = text.toLowerCase();
  for (const root of searchRoots(document)) {
    const elements = selector ? root.querySelectorAll(selector) : root.children;
    for (const element of elements) {
      if (!isShown(element)) continue;
      const shownText = /** @type {HTMLElement} */ (element).innerText ?? "";
      if (shownText.toLowerCase().includes(wanted)) return true;
    }
  }
  return false;
}

/**
 * @param {string} text
 * @returns {string}
 */
function collapseSpaces(text) {
  return text.trim().replace(/\s+/g, " ");
}

/**
 * @param {Element} element
 * @returns {string} such as `<div id=veil> Cookies?`
 */
function describe(element) {
  const id = element.id ? ` id=${element.id}` : "";
  const text = collapseSpaces(element.textContent ?? "").slice(0, 60);
  return `<${element.localName}${id}> ${text}`;
}

const CONTROLS = "a[href], button, input, select, textarea, summary, [role], [contenteditable], [onclick]";

/**
 * The element that shows this text, or has it as its label. A whole text counts for more than a part of one.
 * @param {string} text
 * @returns {Element | number} the one best match; or else how many there are
 */
function queryText(text) {
  const wanted = collapseSpaces(text);
  const lowercase = wanted.toLowerCase();
  /** @type {((name: string) => boolean)[]} */
  const tests = [
    (name) => name === wanted,
    (name) => name.toLowerCase().replace(/\s*[:*]+$/, "") === lowercase,
    (name) => name.toLowerCase().includes(lowercase),
  ];

  const named = [];
  for (const root of searchRoots(document)) {
    for (const element of root.querySelectorAll("*")) {
      const names = namesOf(element).filter(tests[2]);
      if (names.length > 0 && isShown(element)) named.push({ element, names });
    }
  }

  for (const test of tests) {
    const matches = named.filter(({ names }) => names.some(test)).map(({ element }) => element);
    const found = preferControls(innermost(matches));
    if (found.length > 0) return found.length === 1 ? found[0] : found.length;
  }
  return 0;
}

/**
 * @param {any} element
 * @returns {string[]} all that a person could call it by
 */
function namesOf(element) {
  const names = ["aria-label", "placeholder", "title", "alt"].map((name) => element.getAttribute(name) ?? "");
  if (element.matches("input[type=submit], input[type=button], input[type=reset]")) names.push(element.value);
  if (element.matches("label")) {
    // A drop-down list in it would add all its options.
    const ownNodes = [...element.childNodes].filter((node) => !node.matches?.("select, textarea"));
    names.push(ownNodes.map((node) => node.textContent).join(""));
  } else if (!element.matches("select, textarea")) {
    names.push(element.textContent);
  }
  return names.map(collapseSpaces);
}

/**
 * @param {Element[]} elements in document order
 * @returns {Element[]} those that hold none of the others
 */
function innermost(elements) {
  return elements.filter((element, index) => !element.contains(elements[index + 1] ?? null));
}

/**
 * @param {any[]} elements
 * @returns {Element[]} the controls that they label or are in; or all of them, if there are no such controls
 */
function preferControls(elements) {
  const controls = new Set();
  for (const element of elements) {
    const control = element.closest("label")?.control ?? element.closest(CONTROLS);
    const isRegion = control && !control.matches("a, button") && control.childElementCount > 2;
    if (control && (control.matches("select") || !isRegion)) controls.add(control);
  }
  return controls.size > 0 ? [...controls] : elements;
}
