// Runs inside pages. Each call brings this text along, so that nothing stays behind in them.
// biome-ignore-all lint/correctness/noUnusedVariables: the Rust side picks a function by its name
// biome-ignore-all lint/performance/useDomNodeTextContent: what counts is the text that is shown

/** @typedef {{x: number, y: number, isInFrame: boolean}} ClickPoint */
/** @typedef {"replace" | "append" | "keys"} FocusPurpose */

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

// Aiming the mouse

/** The spots of a box that a click is tried at, as shares of its width and height. */
const CLICK_SPOTS = [
  [0.5, 0.5],
  [0.15, 0.15],
  [0.85, 0.85],
  [0.15, 0.85],
  [0.85, 0.15],
];

/**
 * Where a click would reach the element, relative to its first box; or why none would.
 * @param {any} element
 * @param {boolean} mustBeEnabled
 * @returns {Promise<string | ClickPoint>}
 */
async function findClickPoint(element, mustBeEnabled) {
  if (!element.isConnected) return "gone";
  if (!isShown(element)) return "it is not visible";
  if (mustBeEnabled && (element.matches(":disabled") || element.ariaDisabled === "true")) return "it is disabled";
  if (await isMoving(element)) return "it keeps moving";

  const { point, cover } = testSpots(element);
  if (point) return point;

  const pointOnLabel = await findPointOnLabel(element);
  if (pointOnLabel) return pointOnLabel;

  // It may only be under a sticky header, so move it away from the edges for the next try.
  element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  return cover ? `it is covered by ${describe(cover)}` : "it is outside the page";
}

/**
 * @param {any} element
 * @returns {boolean}
 */
function isInFrame(element) {
  const view = element.ownerDocument.defaultView;
  return view !== view.top;
}

/**
 * @param {Element} element
 * @returns {Promise<boolean>}
 */
async function isMoving(element) {
  const before = JSON.stringify(element.getBoundingClientRect());
  const couldMove = element.ownerDocument.getAnimations().length > 0 || isInFrame(element);
  if (couldMove) await nextFrame();
  return JSON.stringify(element.getBoundingClientRect()) !== before;
}

/**
 * Tests what a click would hit at each spot of each of the element's boxes.
 * @param {any} element
 * @returns {{point?: ClickPoint, cover?: Element}} a spot that reaches it, or else the first thing that was hit
 */
function testSpots(element) {
  const view = element.ownerDocument.defaultView;
  const boxes = [...element.getClientRects()];
  /** @type {{control: Element, point: ClickPoint}[]} */
  const innerHits = [];
  let cover;

  for (const [across, down] of CLICK_SPOTS) {
    for (const box of boxes) {
      // Only the part of the box that is in the viewport can be hit.
      const left = Math.max(box.left, 0);
      const top = Math.max(box.top, 0);
      const x = left + (Math.min(box.right, view.innerWidth) - left) * across;
      const y = top + (Math.min(box.bottom, view.innerHeight) - top) * down;

      const hit = element.getRootNode().elementFromPoint(x, y);
      cover ??= hit;
      if (!clickReaches(hit, element)) continue;

      const point = { x: x - boxes[0].left, y: y - boxes[0].top, isInFrame: isInFrame(element) };
      const control = innerControlAt(hit, element);
      if (!control) return { point };
      innerHits.push({ control, point });
    }
  }

  // A wrapper that one control fills is that control.
  const isFilled = innerHits.length >= CLICK_SPOTS.length;
  if (isFilled && innerHits.every(({ control }) => control === innerHits[0].control)) {
    return { point: innerHits[0].point };
  }
  return { cover };
}

/**
 * @param {any} hit
 * @param {any} element
 * @returns {boolean} whether a click on `hit` gets to `element`
 */
function clickReaches(hit, element) {
  if (!hit) return false;
  // Text that is slotted into a component counts as its host.
  return isWithin(hit, element) || hit === builtIn(element.getRootNode(), "host");
}

/**
 * @param {any} node
 * @param {Element} element
 * @returns {boolean} whether `node` is in `element` or in its label, as the page is drawn
 */
function isWithin(node, element) {
  if (!node) return false;
  if (node === element || builtIn(node, "control") === element) return true;
  const parent = builtIn(node, "assignedSlot") ?? builtIn(node, "parentNode") ?? builtIn(node, "host");
  return isWithin(parent, element);
}

/**
 * @param {Element} hit
 * @param {any} element
 * @returns {Element | undefined} another control inside `element` that would take a click on `hit`
 */
function innerControlAt(hit, element) {
  const control = hit.closest("a[href], button, input, select, textarea, [role=button], [role=link]");
  if (!control || control === element || control === element.control) return undefined;
  return element.contains(control) ? control : undefined;
}

/**
 * A styled checkbox is often hidden behind its label, or far off the page.
 * @param {any} element
 * @returns {Promise<ClickPoint | undefined>} a point on its label, relative to the element's own first box
 */
async function findPointOnLabel(element) {
  if (element.type !== "checkbox" && element.type !== "radio") return undefined;
  const label = element.labels?.[0];
  if (!label) return undefined;

  const point = await findClickPoint(label, false);
  if (typeof point === "string") return undefined;

  const labelBox = label.getClientRects()[0];
  const ownBox = element.getClientRects()[0];
  return { ...point, x: point.x + labelBox.left - ownBox.left, y: point.y + labelBox.top - ownBox.top };
}

/**
 * @param {number} x
 * @param {number} y
 * @returns {string} what is at this point of the top page in place of a frame, if anything
 */
function whyFrameIsCovered(x, y) {
  const hit = document.elementFromPoint(x, y);
  const couldBeFrame = !hit || hit.shadowRoot || "contentWindow" in hit;
  return couldBeFrame ? "" : `it is covered by ${describe(hit)}`;
}

// Form fields

const TEXT_FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=file], [type=submit], [type=button])";
/** The types of input that take no typing. */
const PICKER_TYPES = /^(date|time|month|week|color|range)/;

/**
 * Focuses a field, with all its text selected or the caret at its end.
 * @param {any} fieldOrLabel
 * @param {FocusPurpose} purpose
 * @param {string} text
 * @returns {string} why it cannot be; or "picker" for a field that takes no typing
 */
function focusField(fieldOrLabel, purpose, text) {
  const field = fieldOrLabel.control ?? fieldOrLabel;
  const entersText = purpose !== "keys";
  if (!field.isConnected) return "gone";
  if (!isShown(field)) return "it is not visible";
  if (field.matches(":disabled") || (entersText && field.readOnly)) return "it is disabled or read-only";

  const isTextField = field.matches(TEXT_FIELDS);
  if (entersText && !isTextField && !field.isContentEditable) {
    throw `${describe(field)} takes no text; use click, select or upload`;
  }
  if (purpose === "replace" && field.type === "number" && Number.isNaN(Number(text))) throw "it takes only a number";

  const hadFocus = field.getRootNode().activeElement === field;
  field.focus();
  if (!hasFocus(field)) return "it does not take the focus; a dialog may be over it";

  if (entersText && PICKER_TYPES.test(field.type)) return "picker";

  if (purpose === "replace" || (purpose === "append" && !hadFocus)) {
    const selection = field.ownerDocument.getSelection();
    if (isTextField) field.select();
    else selection.selectAllChildren(field);
    if (purpose === "append") selection.modify("move", "forward", "documentboundary");
  }
  return "";
}

/**
 * @param {any} field
 * @returns {boolean} whether it has the focus, or is part of an editor that has
 */
function hasFocus(field) {
  const active = field.getRootNode().activeElement;
  return active === field || (active?.isContentEditable && active.contains(field));
}

/**
 * Gives a date, colour or range input its value. It throws if the input does not take that.
 * @param {any} fieldOrLabel
 * @param {string} text
 */
function setPickerValue(fieldOrLabel, text) {
  const field = fieldOrLabel.control ?? fieldOrLabel;
  const oldValue = field.value;
  // This goes past the field's own setter, by which React tells its changes from the user's.
  Reflect.set(Object.getPrototypeOf(field), "value", text, field);

  if (field.value.toLowerCase() !== text.toLowerCase()) {
    field.value = oldValue;
    throw `a ${field.type} field does not take that; write ${expectedFormat(field.type)}`;
  }
  announceChange(field);
}

/**
 * @param {string} inputType
 * @returns {string}
 */
function expectedFormat(inputType) {
  if (inputType === "range") return "a step between its min and max";
  if (inputType === "color") return "#rrggbb";
  return "a date as 2025-01-31, and a time as 13:45";
}

/**
 * Fires the events that a person's change would.
 * @param {Element} field
 */
function announceChange(field) {
  for (const type of ["input", "change"]) {
    field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }
}

/**
 * @param {HTMLSelectElement} list
 * @param {string[]} wanted labels or values
 * @returns {string} why they cannot be chosen now, if so
 */
function selectOptions(list, wanted) {
  if (!list.isConnected) return "gone";
  if (list.localName !== "select") throw `${describe(list)} is not a <select>; click it, and then its option`;
  if (list.disabled) return "it is disabled";
  if (wanted.length > 1 && !list.multiple) throw "it takes only one option";

  const options = [...list.options].filter((option) => !option.disabled);
  const chosen = wanted.map((text) => findOption(options, text));
  if (chosen.includes(undefined)) {
    const labels = options.slice(0, 100).map((option) => option.label);
    return `its options are ${JSON.stringify(labels)}`;
  }

  list.focus();
  for (const option of list.options) option.selected = chosen.includes(option);
  announceChange(list);
  return "";
}

/**
 * @param {HTMLOptionElement[]} options
 * @param {string} text
 * @returns {HTMLOptionElement | undefined} the one with exactly this label, or else with this value or a like label
 */
function findOption(options, text) {
  const exact = options.find((option) => option.label === text);
  if (exact) return exact;

  const looseText = text.trim().toLowerCase();
  return options.find((option) => option.value === text || option.label.trim().toLowerCase() === looseText);
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
function isFileInput(element) {
  return element.matches("input[type=file]");
}

// Reporting results

/** @returns {() => string} a function that gives the text which has appeared since */
function watchForNewText() {
  const changed = new Set();
  const observer = new MutationObserver((records) => addChangedElements(records, changed));
  observer.observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["hidden", "open", "style", "class"],
    attributeOldValue: true,
  });
  // The function is never called if the action fails.
  setTimeout(() => observer.disconnect(), 60_000);

  return () => {
    addChangedElements(observer.takeRecords(), changed);
    observer.disconnect();

    const shown = [...changed].slice(0, 50).filter((node) => node instanceof HTMLElement && isShown(node));
    const texts = shown.map((element) => collapseSpaces(element.innerText)).filter(Boolean);
    return [...new Set(texts)].join(" | ").slice(0, 1000);
  };
}

/**
 * @param {MutationRecord[]} records
 * @param {Set<Node | null>} changed
 */
function addChangedElements(records, changed) {
  for (const record of records) {
    // A new style or class only counts if the old one seems to have hidden the element.
    const isRestyled = record.attributeName === "style" || record.attributeName === "class";
    const wasHidden = /none|hid|invisible|collapse/.test(record.oldValue ?? "");
    if (isRestyled && !wasHidden) continue;

    const nodes = record.type === "childList" ? record.addedNodes : [record.target];
    for (const node of nodes) {
      changed.add(node.nodeType === Node.TEXT_NODE ? node.parentElement : node);
    }
  }
}

/**
 * A result as JSON. A function is called first.
 * @param {any} value
 * @returns {Promise<unknown>}
 */
async function asJson(value) {
  const result = await (typeof value === "function" ? value() : value);
  const json = JSON.stringify(result, (_key, part) => simplifyForJson(part));
  return JSON.parse(json ?? "null");
}

/**
 * @param {any} value
 * @returns {unknown} a stand-in for a value that `JSON.stringify` would refuse, or show as `{}`
 */
function simplifyForJson(value) {
  if (value instanceof Element) return value.outerHTML.slice(0, 500);
  if (value instanceof Node) return value.textContent;
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Error || typeof value === "bigint") return String(value);
  if (value instanceof Set || value instanceof NodeList || value instanceof HTMLCollection) return [...value];
  return value;
}

/**
 * @param {number} x
 * @param {number} y
 * @returns {Promise<string>} how far down the innermost area at this point is, once a scroll has been drawn
 */
async function scrollPosition(x = 0, y = 0) {
  await nextFrame();
  await nextFrame();

  let area = document.elementFromPoint(x, y);
  while (area && !scrollsVertically(area)) area = builtIn(area, "parentElement");

  const { scrollTop, scrollHeight, clientHeight } = area ?? document.scrollingElement ?? document.documentElement;
  const subject = area ? "The area" : "The page";
  return `${subject} is ${Math.round(scrollTop)} of ${scrollHeight - clientHeight} px down.`;
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
function scrollsVertically(element) {
  const overflows = element.scrollHeight > element.clientHeight;
  return overflows && /auto|scroll/.test(getComputedStyle(element).overflowY);
}
