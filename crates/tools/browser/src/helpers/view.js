// Scrolling and pictures.
// biome-ignore-all lint/correctness/noUnusedVariables: the Rust side picks a function by its name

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

/** @returns {number} how many pixels the largest area that scrolls, if it fills much of the window, keeps from view */
function hiddenHeight() {
  let most = 0;
  for (const root of searchRoots(document)) {
    for (const element of root.querySelectorAll("*")) {
      const isLarge = element.clientWidth * element.clientHeight * 4 > innerWidth * innerHeight;
      if (isLarge && element !== document.scrollingElement && scrollsVertically(element)) {
        most = Math.max(most, element.scrollHeight - element.clientHeight);
      }
    }
  }
  return most;
}

/**
 * Draws a label at each of these places of a frame.
 * @param {Node} _inFrame any node of that frame, which makes this run there
 * @param {{label: string, x: number, y: number, width: number, height: number}[]} marks
 * @returns {Promise<Element>} the layer that holds them
 */
async function drawMarks(_inFrame, marks) {
  const layer = document.createElement("div");
  layer.popover = "manual";
  layer.style.cssText = "all:initial;position:absolute;left:0;top:0;pointer-events:none";
  for (const { label, x, y, width, height } of marks) {
    const frame = layer.appendChild(document.createElement("div"));
    frame.style.cssText = `all:initial;position:absolute;left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
    frame.style.outline = "1px solid #c00";
    const tag = frame.appendChild(document.createElement("div"));
    tag.style.cssText = "all:initial;position:absolute;background:#c00;color:#fff;font:bold 10px/11px sans-serif";
    tag.style.top = y >= 11 ? "-11px" : "0";
    tag.textContent = label;
  }
  document.documentElement.append(layer);
  // This puts it over an open dialog too.
  layer.showPopover();
  await painted();
  return layer;
}

/** @param {Element} layer */
async function removeMarks(layer) {
  layer.remove();
  await painted();
}

/** A screenshot does not wait for a frame of another site, which has its own process. */
async function painted() {
  await nextFrame();
  await nextFrame();
}
