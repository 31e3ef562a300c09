// Waiting for what an action sets off in the page.
// biome-ignore-all lint/correctness/noUnusedVariables: the Rust side picks a function by its name

/** A timer that is longer is no answer to the action. */
const LONGEST_TIMER_MS = 1000;
/** A timer that sets itself again and again is followed only so far. */
const LONGEST_TIMER_CHAIN = 3;
const LONGEST_WAIT_MS = 1200;
/** What moves for longer is a spinner or the like. */
const LONGEST_MOVEMENT_MS = 700;
/** A script's animation takes a step more often than this. */
const STILL_MS = 50;

/**
 * Follows the timers that event handlers set, and the animations that start, from now on.
 * @returns {() => Promise<boolean>} a function that waits for them to end, and says whether there were any
 */
function watchActivity() {
  const timers = followTimers();
  const oldAnimations = new Set(document.getAnimations());
  let lastRestyled = -Infinity;
  const observer = new MutationObserver(() => {
    lastRestyled = performance.now();
  });
  observer.observe(document, { subtree: true, attributeFilter: ["style"] });

  const stop = () => {
    observer.disconnect();
    timers.stop();
  };
  const isAnimating = () => {
    const isNewAndEnds = (/** @type {Animation} */ animation) =>
      !oldAnimations.has(animation) &&
      animation.playState === "running" &&
      Number(animation.effect?.getComputedTiming().endTime) <= LONGEST_MOVEMENT_MS &&
      !onlyChangesLooks(animation);
    return performance.now() - lastRestyled < STILL_MS || document.getAnimations().some(isNewAndEnds);
  };
  // The function is never called if the call is cancelled.
  setTimeout(stop, 60_000);

  return async () => {
    const started = performance.now();
    let hasWaited = false;
    for (;;) {
      const waited = performance.now() - started;
      const isBusy = timers.pending.size > 0 || (waited < LONGEST_MOVEMENT_MS && isAnimating());
      if (!isBusy || waited > LONGEST_WAIT_MS) break;
      await nextFrame();
      hasWaited = true;
    }
    stop();
    return hasWaited;
  };
}

/**
 * @param {any} animation
 * @returns {boolean} whether it is a change of colour or the like, which most buttons have
 */
function onlyChangesLooks(animation) {
  return /color|shadow|outline|border/.test(animation.transitionProperty ?? "");
}

/** @returns {{pending: Set<number>, stop: () => void}} the timers that are yet to fire, until `stop` is called */
function followTimers() {
  const view = /** @type {any} */ (window);
  const { setTimeout: realSet, clearTimeout: realClear } = view;
  const pending = new Set();
  let chainLength = 0;

  const set = (/** @type {any} */ work, /** @type {any} */ delay, /** @type {any[]} */ ...rest) => {
    const isAnswer = chainLength > 0 ? chainLength < LONGEST_TIMER_CHAIN : view.event !== undefined;
    if (!isAnswer || typeof work !== "function" || delay > LONGEST_TIMER_MS) {
      return realSet.call(view, work, delay, ...rest);
    }
    const ownLength = chainLength + 1;
    const fire = () => {
      pending.delete(id);
      chainLength = ownLength;
      try {
        work.apply(view, rest);
      } finally {
        chainLength = 0;
      }
    };
    const id = realSet.call(view, fire, delay);
    pending.add(id);
    return id;
  };
  const clear = (/** @type {number} */ id) => {
    pending.delete(id);
    realClear.call(view, id);
  };

  view.setTimeout = set;
  view.clearTimeout = clear;
  const stop = () => {
    if (view.setTimeout === set) view.setTimeout = realSet;
    if (view.clearTimeout === clear) view.clearTimeout = realClear;
  };
  return { pending, stop };
}
