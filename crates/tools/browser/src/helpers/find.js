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
      const shown = /** @type {HTMLElement} */ (element).innerText ?? "";
      if (shown.toLowerCase().includes(wanted)) return true;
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

const CONTROLS =
  "a[href], button, input, select, textarea, summary, [role=button], [role=link], [role=option], [role=tab]";

/**
 * The element that shows just this text, or the control that shows it beside a sign or a count, as in `Inbox (3)`.
 * @param {string} text
 * @returns {Element | number} the one match; or else how many there are
 */
function queryText(text) {
  const wanted = collapseSpaces(text).toLowerCase();
  const holders = innermostShowing(text);
  const controls = new Set();
  const exact = new Set();
  for (const holder of holders) {
    const control = holder.closest("label")?.control ?? holder.closest(CONTROLS);
    if (control && hasNoOtherWords(shownText(holder).toLowerCase(), wanted)) controls.add(control);
    if (shownText(holder).toLowerCase() === wanted) exact.add(control ?? holder);
  }
  return onlyOne([...(exact.size > 0 ? exact : controls)]);
}

/**
 * One more word, or one more letter, can turn a meaning around: "Subscribe" must not find "Unsubscribe".
 * @param {string} whole
 * @param {string} part
 * @returns {boolean}
 */
function hasNoOtherWords(whole, part) {
  const start = whole.indexOf(part);
  const [before, after] = [whole.slice(0, start), whole.slice(start + part.length)];
  const extendsNumber = /\p{N}[.,]?$/u.test(before) || /^[.,]?\p{N}/u.test(after);
  return !extendsNumber && !/\p{L}/u.test(before + after);
}

/**
 * @param {string} text
 * @returns {Element | number} the one element that has it in its text; or else how many there are
 */
function queryPassage(text) {
  return onlyOne(innermostShowing(text));
}

/**
 * @param {Element[]} elements
 * @returns {Element | number}
 */
function onlyOne(elements) {
  return elements.length === 1 ? elements[0] : elements.length;
}

/**
 * @param {any} element
 * @returns {string}
 */
function shownText(element) {
  return collapseSpaces(element.innerText ?? element.textContent);
}

/**
 * @param {string} text
 * @returns {Element[]} the elements that show it, whatever its case, and hold no other that does
 */
function innermostShowing(text) {
  const wanted = collapseSpaces(text).toLowerCase();
  /** @type {{element: Element, isForScreenReaders: boolean}[]} */
  const found = [];
  for (const root of searchRoots(document)) {
    for (const element of root.querySelectorAll("*")) {
      // The first test is quick, but counts scripts and hidden text too.
      if (!collapseSpaces(element.textContent).toLowerCase().includes(wanted) || !isShown(element)) continue;
      const isForScreenReaders = element.closest("[aria-live], [role=status]")?.getBoundingClientRect().width === 1;
      if (shownText(element).toLowerCase().includes(wanted)) found.push({ element, isForScreenReaders });
    }
  }
  const innermost = found.filter(({ element }, index) => !element.contains(found[index + 1]?.element ?? null));
  return innermost.filter((one) => !one.isForScreenReaders).map((one) => one.element);
}
