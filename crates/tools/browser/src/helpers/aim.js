// Aiming the mouse.
// biome-ignore-all lint/correctness/noUnusedVariables: the Rust side picks a function by its name

/** @typedef {{x: number, y: number, isInFrame: boolean}} ClickPoint */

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
 * A styled checkbox is often hidden, and drawn by its label or by what is around it.
 * @param {any} element
 * @returns {Element} what a person would click for it
 */
function mouseTarget(element) {
  if (!element.matches?.("input[type=checkbox], input[type=radio]") || element.disabled) return element;
  const box = element.getBoundingClientRect();
  if (box.width > 1 && box.height > 1 && isShown(element) && testSpots(element).point) return element;

  const wrapper = element.parentElement;
  const isOwnWrapper = wrapper !== element.ownerDocument.body && wrapper?.querySelectorAll("input").length === 1;
  const standIns = [...element.labels];
  if (isOwnWrapper) standIns.push(element.nextElementSibling, wrapper);

  for (const standIn of standIns) {
    if (!standIn || standIn.matches("a, button") || !isShown(standIn)) continue;
    const { width, height } = standIn.getBoundingClientRect();
    if (width > 1 && height > 1) return standIn;
  }
  return element;
}

const CLICK_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "auxclick",
  "dblclick",
  "contextmenu",
];

/**
 * The page can change between aiming and clicking. A click that would start elsewhere is kept from the page.
 * @param {any} element
 * @returns {() => {missed?: string, slipped?: string}} a function that tells what else the click has hit
 */
function watchClick(element) {
  const view = element.ownerDocument.defaultView;
  /** @type {{missed?: string, slipped?: string}} */
  const outcome = {};
  let hasStarted = false;
  let hasEnded = false;

  /** @param {any} event */
  const judge = (event) => {
    if (!event.isTrusted || !element.isConnected) return;
    // From here, the event's path stops outside a closed shadow root.
    const root = element.getRootNode();
    const hit = root.host ? root.elementFromPoint(event.clientX, event.clientY) : event.composedPath()[0];
    const other = clickReaches(hit, element) ? undefined : describe(hit ?? event.target);
    if (event.type === "pointerdown" && !hasStarted) {
      hasStarted = true;
      outcome.missed = other;
    } else if (event.type === "pointerup" && !hasEnded) {
      hasEnded = true;
      outcome.slipped = other;
    }
    if (outcome.missed) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  const stop = () => {
    for (const type of CLICK_EVENTS) view.removeEventListener(type, judge, true);
    return outcome;
  };

  for (const type of CLICK_EVENTS) view.addEventListener(type, judge, true);
  // The function is never called if the click opens a dialog.
  setTimeout(stop, 5000);
  return stop;
}

/**
 * @param {number} x
 * @param {number} y
 * @returns {string} what is at this point of the top page
 */
function describeAt(x, y) {
  const hit = document.elementFromPoint(x, y);
  return hit ? describe(hit).trim() : "nothing";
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
