// Knowing which buttons have just appeared or moved. A click on one was meant for whatever was there before.

const SETTLING_MS = 700;

/** @type {Map<HTMLElement, {place: string, since: number}>} */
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

function checkAll() {
  const now = performance.now();
  for (const [element, seen] of watched) {
    const place = placeOf(element);
    if (place !== seen.place) Object.assign(seen, { place, since: now });
    const isSettling = now - seen.since < SETTLING_MS;
    if (isSettling !== (element.ariaDisabled === "true")) element.ariaDisabled = isSettling ? "true" : null;
  }
}

/**
 * @param {HTMLElement} element
 * @returns {() => void} a function that ends the watching
 */
export function watch(element) {
  watched.set(element, { place: "", since: 0 });
  return () => watched.delete(element);
}

/**
 * @param {MouseEvent} click
 * @returns {boolean} whether the person can have meant it for this button
 */
export function isMeant(click) {
  // A key goes to the button that has the focus, wherever that is.
  if (click.detail === 0) return true;
  checkAll();
  return click.detail === 1 && /** @type {HTMLElement} */ (click.currentTarget).ariaDisabled !== "true";
}

new MutationObserver(checkAll).observe(document.body, { subtree: true, childList: true, characterData: true });
setInterval(checkAll, 100);
