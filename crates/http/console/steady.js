// Knowing which buttons have just appeared or moved. A click on one was meant for whatever was there before.

const SETTLING_MS = 700;

/** @type {Map<HTMLElement, {place: string, onScreen: number, since: number}>} */
const watched = new Map();

/**
 * @param {HTMLElement} element
 * @returns {string} where it is in the page, which scrolling does not change
 */
function placeOf(element) {
  let left = 0;
  let top = 0;
  for (let box = element; box; box = /** @type {HTMLElement} */ (box.offsetParent)) {
    // The panel that stays in view has a new offset with each scroll.
    if (box.id === "pinned") break;
    left += box.offsetLeft;
    top += box.offsetTop;
  }
  return `${left},${top}`;
}

/** @param {boolean} hasPageChanged if not, a button has moved on the screen only by the person's scrolling */
function checkAll(hasPageChanged) {
  const now = performance.now();
  for (const [element, seen] of watched) {
    const place = placeOf(element);
    const onScreen = Math.round(element.getBoundingClientRect().top);
    // A list that is scrolled to its end slides down when it gets shorter.
    const hasSlid = hasPageChanged && onScreen !== seen.onScreen;
    if (place !== seen.place || hasSlid) seen.since = now;
    Object.assign(seen, { place, onScreen });
    const isSettling = now - seen.since < SETTLING_MS;
    if (isSettling !== (element.ariaDisabled === "true")) element.ariaDisabled = isSettling ? "true" : null;
  }
}

/**
 * @param {HTMLElement} element
 * @returns {() => void} a function that ends the watching
 */
export function watch(element) {
  watched.set(element, { place: "", onScreen: 0, since: 0 });
  return () => watched.delete(element);
}

/**
 * @param {MouseEvent} click
 * @returns {boolean} whether the person can have meant it for this button
 */
export function isMeant(click) {
  // A key goes to the button that has the focus, wherever that is.
  if (click.detail === 0) return true;
  checkAll(false);
  return click.detail === 1 && /** @type {HTMLElement} */ (click.currentTarget).ariaDisabled !== "true";
}

const changes = { subtree: true, childList: true, characterData: true };
new MutationObserver(() => checkAll(true)).observe(document.body, changes);
addEventListener("scroll", () => checkAll(false), { capture: true });
setInterval(() => checkAll(false), 100);
