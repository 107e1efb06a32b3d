// Waiting until what an action set off is over. The page's hook counts its timers and requests.
/* global closest, inRoots, mutationCount, roleOf, shadowRoots, tellHook */
/* exported beginAction, hasHabit, listenForActivity, nextFrame, parsed, settle */

const FRAME_WAIT_MS = 100; // a hidden or throttled frame never paints
const ANIMATION_MS_MAX = 700;
const HOOKLESS_FRAMES_MAX = 12;
const REVEALING =
  /^(opacity|visibility|display|transform|translate|scale|(max)?(height|width)|gridTemplateRows|left|top|right|bottom)$/i;
const HABITS_IN_MARKUP = {
  frames: "dialog, iframe, [onscroll], [onanimationstart], [onmessage], [autofocus]",
  keys: "[onkeydown], [onkeypress], [onkeyup], [oninput], [onbeforeinput]",
};

let earlierAnimations = new WeakSet();
let pendingWork = null; // the hook's last word; null without a hook
let onIdle = null;
let scrollCount = 0;
let throttled = false;

function nextTask() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** Resolves with the promise, or with false after `ms`. */
function within(ms, promise) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, ms, false)));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

async function nextFrame() {
  throttled = !(await within(FRAME_WAIT_MS, new Promise(requestAnimationFrame)));
  await nextTask();
}

function listenForActivity() {
  addEventListener("scroll", () => scrollCount++, { capture: true, passive: true });
  addEventListener("reins:pending", (event) => {
    pendingWork = String(event.detail);
    if (!pendingWork) onIdle?.();
  });
}

/** Whether the page may react in the next frame ("frames") or to single keys ("keys"). Without a hook, it may. */
function hasHabit(habit) {
  let habits = habit;
  const hear = (event) => (habits = String(event.detail));
  addEventListener("reins:habits", hear);
  tellHook("habits");
  removeEventListener("reins:habits", hear);
  return habits.includes(habit) || inRoots(HABITS_IN_MARKUP[habit]).length > 0;
}

function askHook() {
  pendingWork = null;
  tellHook("report");
  return pendingWork;
}

const allAnimations = () => [document, ...shadowRoots].flatMap((root) => root.getAnimations());

function beginAction() {
  earlierAnimations = new WeakSet(allAnimations());
  tellHook("begin");
}

/** New, short animations that may be showing or hiding something to read. A ripple or a tint is not one. */
function revealingAnimations() {
  return allAnimations().filter((animation) => {
    const { effect } = animation;
    if (
      earlierAnimations.has(animation) ||
      animation.playState !== "running" ||
      !effect?.target ||
      effect.pseudoElement
    )
      return false;
    if (!(effect.getComputedTiming().endTime <= ANIMATION_MS_MAX)) return false;
    if (!effect.target.textContent.trim() && !effect.target.querySelector("slot, input, button")) return false;
    if (
      closest(
        effect.target,
        (element) => element.localName === "label" || element.localName === "legend" || roleOf(element) === "button",
      )
    )
      return false;
    return effect.getKeyframes().some((frame) => Object.keys(frame).some((property) => REVEALING.test(property)));
  });
}

/** Whether the document has been parsed, and its DOMContentLoaded handlers have run, within `ms`. */
function parsed(ms) {
  if (document.readyState === "complete" || performance.getEntriesByType("navigation")[0]?.domContentLoadedEventEnd)
    return true;
  const done = new Promise((resolve) => {
    document.addEventListener("DOMContentLoaded", resolve);
    document.addEventListener("readystatechange", () => document.readyState === "complete" && resolve());
  });
  return within(
    ms,
    done.then(nextTask).then(() => true),
  );
}

/** Returns after a quiet frame, or after `ms` with what is still pending. */
async function settle(ms, frames, mayHurry) {
  if (mayHurry && !hasHabit("frames")) frames = 0;
  const end = performance.now() + ms;
  const left = () => end - performance.now();
  const result = (pending) => ({ pending, waited, throttled });
  let waited = false;
  for (let round = 0; ; round++) {
    waited ||= !!askHook();
    if (pendingWork) await within(left(), new Promise((resolve) => (onIdle = resolve)));
    const [scrollsBefore, mutationsBefore] = [scrollCount, mutationCount];
    await (frames > 0 ? nextFrame() : nextTask());
    const animations = revealingAnimations();
    if (animations.length) await within(left(), Promise.allSettled(animations.map((animation) => animation.finished)));
    const pending = askHook();
    if (left() <= 0) return result(pending ?? "");
    const mutating = pending === null && mutationCount !== mutationsBefore && round < HOOKLESS_FRAMES_MAX;
    const scrolling = scrollCount !== scrollsBefore && left() > ms - ANIMATION_MS_MAX;
    if (!pending && !animations.length && !mutating && !scrolling && round + 1 >= frames) return result("");
  }
}
