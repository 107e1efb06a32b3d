// Holding back input that would do the wrong thing: a press that misses its target, and an Enter that would submit a
// value which the page has just changed.
import { elementAt, reaches } from "./aim.js";
import { sendEvent } from "./events.js";
import { differences } from "./fields.js";
import { EVENTS, GUARDED_EVENTS, PRESS_EVENTS, swallow } from "./shared.js";
import { isRecycled } from "./stale-refs.js";

const GUARD_MS = 3000;

/** @type {{target: Element, element: Element, until: number, miss: string} | null} */
let press = null;
/** @type {{fields: Element[], until: number, hasChanged: boolean, isStopped: boolean} | null} */
let submit = null;

/** The page can move between aiming and the press. */
export function guardPress(target, element) {
  press = { target, element, until: performance.now() + GUARD_MS, miss: "unseen" };
}

/** "" for a hit. "swallowed": the page heard nothing. "heard": it may have. "unseen": this document got no press. */
export function endGuard() {
  const miss = press?.miss ?? "";
  press = null;
  return miss;
}

function stopsPress(type, x, y, isFirst) {
  if (!press || !PRESS_EVENTS.includes(type)) return false;
  if (type === "pointerdown" && press.miss === "unseen") {
    const isHit = reaches(elementAt(x, y), press.target) && !isRecycled(press.element);
    if (isHit || performance.now() > press.until) press = null;
    else press.miss = isFirst ? "swallowed" : "heard";
  }
  return !!press && press.miss !== "unseen" && performance.now() < press.until;
}

/** Enter makes a field report its change just before the form is submitted, and a page may correct the value then. */
export function guardSubmit(fields) {
  submit = fields.length ? { fields, until: performance.now() + GUARD_MS, hasChanged: false, isStopped: false } : null;
}

function onChange({ isTrusted }) {
  if (submit && isTrusted) submit.hasChanged = !differences(submit.fields).length;
}

function stopsSubmit(type) {
  if (!submit || performance.now() > submit.until || !["click", "submit", "keyup"].includes(type)) return false;
  // A page that takes the text for itself empties the field. From here on it may also encode it for sending.
  const found = submit.hasChanged ? differences(submit.fields.filter((field) => field.value)) : [];
  if (found.length) sendEvent("unsubmitted", { differences: found, isSure: type !== "keyup" });
  const isStopped = submit.isStopped || found.length > 0;
  submit = isStopped && type !== "keyup" ? { ...submit, hasChanged: false, isStopped } : null;
  return isStopped;
}

const stops = (type, x, y, isFirst) => stopsPress(type, x, y, isFirst) || stopsSubmit(type);

/** The hook asks before the page's listeners run. */
function onAsked(event) {
  const [type, x, y] = String(event.detail).split(" ");
  if (stops(type, Number(x), Number(y), true)) event.preventDefault();
}

/** For a document without the hook, or older than it. */
function onInput(event) {
  if (event.isTrusted && stops(event.type, event.clientX, event.clientY, false)) swallow(event);
}

export function listenForInput() {
  addEventListener(EVENTS.input, onAsked);
  addEventListener("change", onChange, true);
  for (const type of GUARDED_EVENTS) addEventListener(type, onInput, true);
}
