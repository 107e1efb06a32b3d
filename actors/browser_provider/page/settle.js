// Waiting until what an action set off is over. The page's hook counts its timers and requests.
import { changeLog, mutationCount, watchDocument } from "./change-log.js";
import { closest, inRoots, isRendered, shadowRoots } from "./dom.js";
import { commandHook } from "./events.js";
import { roleOf } from "./roles.js";
import { EVENTS } from "./shared.js";
import { isUnseen } from "./text.js";

const FRAME_WAIT_MS = 100; // a hidden or throttled frame never paints
const LATE_FRAME_WAIT_MS = 1500; // one that should paint is only held up, as on a busy machine
const ANIMATION_MS_MAX = 700;
const ICON_SIDE_MAX_PX = 48;
const HOOKLESS_FRAMES_MAX = 12;
const REVEALING = /^(opacity|visibility|display|transform|translate|scale|gridTemplateRows)$/i;
const MOVING = /^((max)?(height|width)|left|top|right|bottom)$/i;
const VANISHED = /^(0(px)?$|hidden|none|scale\w*\(0[,)])/;
const INLINE_HANDLERS = {
  frames: "dialog, iframe, [onscroll], [onanimationstart], [onmessage], [autofocus]",
  keys: "[onkeydown], [onkeypress], [onkeyup], [oninput], [onbeforeinput]",
  fields: "[onfocus], [onfocusin], [onblur], [onfocusout], [onchange], [onselect]",
};

let earlierAnimations = new WeakSet();
let pendingWork = null; // the hook's last report; null without a hook
let onIdle = null;
let scrollCount = 0;
let throttled = false;
let hasStoppedPainting = false; // even the longer wait was in vain, so it is not repeated until a frame comes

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

/** The page's intersection observers hear of a frame in a later task, and so does this one. */
function intersectionsReported() {
  if (!document.documentElement) return null;
  return new Promise((resolve) =>
    new IntersectionObserver((_, observer) => resolve(observer.disconnect())).observe(document.documentElement),
  );
}

/** A frame inside the page may be out of sight, where it does not paint, so by default it gets no longer wait. */
export async function nextFrame(lateMs = window === top ? LATE_FRAME_WAIT_MS : 0) {
  const frame = Promise.all([new Promise(requestAnimationFrame), intersectionsReported()]);
  frame.then(() => (hasStoppedPainting = false));
  throttled = !(await within(FRAME_WAIT_MS, frame));
  if (throttled && lateMs > 0 && !document.hidden && !hasStoppedPainting)
    hasStoppedPainting = !(await within(lateMs, frame));
  await nextTask();
}

export function listenForActivity() {
  addEventListener("scroll", () => scrollCount++, { capture: true, passive: true });
  addEventListener(EVENTS.pendingWork, (/** @type {any} */ event) => {
    pendingWork = String(event.detail);
    if (!pendingWork) onIdle?.();
  });
}

/** Whether the page may have listeners of this kind, by the hook's listener hints. Without a hook, it may. */
export function mayListenFor(kind) {
  let kinds = kind;
  const hear = (event) => (kinds = String(event.detail));
  addEventListener(EVENTS.listenerHints, hear);
  commandHook("habits");
  removeEventListener(EVENTS.listenerHints, hear);
  return kinds.includes(kind) || (kind in INLINE_HANDLERS && inRoots(INLINE_HANDLERS[kind]).length > 0);
}

function askPendingWork() {
  pendingWork = null;
  commandHook("report");
  return pendingWork;
}

const allAnimations = () => [document, ...shadowRoots].flatMap((root) => root.getAnimations());

export function beginAction() {
  earlierAnimations = new WeakSet(allAnimations());
  commandHook("begin");
}

const canReveal = (property) => REVEALING.test(property) || MOVING.test(property);
const isLabelOrButton = (element) => ["label", "legend"].includes(element.localName) || roleOf(element) === "button";

/** New, short animations that may be showing or hiding something to read. A ripple or a tint is not one. */
function revealingAnimations() {
  return allAnimations().filter((animation) => {
    const { effect } = animation;
    if (earlierAnimations.has(animation) || animation.playState !== "running") return false;
    if (!effect?.target || effect.pseudoElement) return false;
    if (!(effect.getComputedTiming().endTime <= ANIMATION_MS_MAX)) return false;
    if (!effect.target.textContent.trim() && !effect.target.querySelector("slot, input, button")) return false;
    if (closest(effect.target, isLabelOrButton)) return false;
    return effect.getKeyframes().some((frame) => Object.keys(frame).some((property) => canReveal(property)));
  });
}

/** Whether a script is taking the element away, which can be reported only once it has gone. */
function isDismissal({ effect }) {
  const end = Object.entries(effect.getKeyframes().at(-1));
  const vanishes = end.some(([property, value]) => canReveal(property) && VANISHED.test(value));
  return vanishes && !!closest(effect.target, (element) => changeLog.restyled.has(element));
}

/** An icon that slides in as the mouse passes can be read from its first frames. Anything else has to arrive. */
async function untilShown(animation) {
  const { target } = animation.effect;
  const isSmall = Math.max(target.offsetWidth, target.offsetHeight) <= ICON_SIDE_MAX_PX;
  const isIcon = isSmall && !target.textContent.trim() && !target.querySelector("slot, input");
  const startsAtOnce = animation instanceof CSSTransition && !animation.effect.getTiming().delay;
  if (!isIcon || !startsAtOnce || isDismissal(animation)) return animation.finished;
  earlierAnimations.add(animation);
  await nextFrame();
  do await nextFrame();
  while (animation.playState === "running" && (!isRendered(target) || isUnseen(target, getComputedStyle(target))));
}

export const navigationTiming = () => performance.getEntriesByType("navigation")[0];

/** Whether the document has been parsed, and its DOMContentLoaded handlers have run, within `ms`. */
export function parsed(ms) {
  if (document.readyState === "complete" || navigationTiming()?.domContentLoadedEventEnd) return true;
  const done = new Promise((resolve) => {
    document.addEventListener("DOMContentLoaded", resolve);
    document.addEventListener("readystatechange", () => document.readyState === "complete" && resolve());
  });
  return within(ms, done.then(nextTask).then(() => true));
}

/** Returns after a quiet frame, or after `ms` with what is still pending. */
export async function settle(ms, frames, mayHurry = false) {
  // Where no frame is asked for, as in a new document, an observer's first report still comes only with one.
  const reactsInFrame = () =>
    frames ? !mayHurry || mayListenFor("frames") : window === top && mayListenFor("observers");
  let needsFrame = reactsInFrame();
  const end = performance.now() + ms;
  const left = () => end - performance.now();
  const result = (pending) => ({ pending, waited, throttled, quietFrom });
  let waited = false;
  let quietFrom; // tasks that were queued by then have had their turn
  for (let round = 0; ; round++) {
    waited ||= !!askPendingWork();
    if (pendingWork === null) watchDocument(); // without a hook, mutations are the only sign of work
    if (pendingWork) await within(left(), new Promise((resolve) => (onIdle = resolve)));
    const [scrollsBefore, mutationsBefore] = [scrollCount, mutationCount];
    quietFrom = performance.now();
    await (needsFrame ? nextFrame(Math.min(left() - FRAME_WAIT_MS, LATE_FRAME_WAIT_MS)) : nextTask());
    const animations = revealingAnimations();
    if (animations.length) await within(left(), Promise.allSettled(animations.map(untilShown)));
    const pending = askPendingWork();
    if (left() <= 0) return result(pending ?? "");
    const mutating = pending === null && mutationCount !== mutationsBefore && round < HOOKLESS_FRAMES_MAX;
    const scrolling = scrollCount !== scrollsBefore && left() > ms - ANIMATION_MS_MAX;
    if (pending || animations.length || mutating || scrolling || round + 1 < frames) continue;
    // The work that was waited for may have given the page a way to react in a frame.
    if (needsFrame || !waited || !reactsInFrame()) return result("");
    needsFrame = true;
  }
}
