// Hints for the isolated world: the kinds of listener that the page has, and which elements have click handlers, shadow
// roots or revealed passwords. They decide only how long Reins waits, where it looks and what more it hides.
import { EVENTS, passwordWatcher } from "../shared.js";
import { NativeEvent, afterCall, beforeCall, dispatch, onCommand, signal } from "./base.js";
import { noteLoadListener } from "./work.js";

const HINTS_MAX = 20000;
const PRESSES = new Set(["click", "mousedown", "mouseup", "pointerdown", "dblclick"]);

// These two kinds do not wait for a frame. A page that listens to nothing else has no use for one after input.
const INPUT_EVENTS = /^((dbl|aux)?click|contextmenu|(mouse|pointer|key|touch|focus).*|blur|(before)?input|change)$/;
const PAGE_EVENTS = /^(submit|DOMContentLoaded|load|error)$/;
const TYPING = /^(key|input|beforeinput|textInput)/;
const FILLING = /^(focus|blur|change|select|DOMFocus)/;
const HANDLED = "scroll close message animationstart keydown keypress keyup beforeinput input focus blur change select";

// "frames": it may react in the next frame; "keys": it watches typing; "fields": it watches focus and change.
// "observers": it watches sizes or visibility. A page that is older than the hook may have any listener.
const listenerHints = new Set(document.readyState === "loading" ? [] : ["frames", "keys", "fields"]);

const NativeWeakRef = WeakRef;
const hints = []; // [event type, element]
const hinted = new WeakSet();
let unsent = [];

function hint(type, element) {
  const entry = [type, new NativeWeakRef(element)];
  for (const list of [hints, unsent]) {
    if (list.length >= HINTS_MAX) list.splice(0, HINTS_MAX / 2);
    list.push(entry);
  }
}

function hintClickable(target) {
  if (!(target instanceof Element) || hinted.has(target) || /^(a|button|input)$/.test(target.localName)) return;
  hinted.add(target);
  hint(EVENTS.clickable, target);
}

function sendHints() {
  unsent = unsent.filter(([type, reference]) => {
    const element = reference.deref();
    if (element?.isConnected) dispatch.call(element, new NativeEvent(type, { composed: true }));
    return element && !element.isConnected;
  });
}

// The person can reveal a password in a document or shadow root that Reins has not looked at yet.
const watchPasswords = passwordWatcher((fields) => {
  for (const field of fields) hint(EVENTS.password, field);
  sendHints();
});
watchPasswords(document);

afterCall(Element.prototype, "attachShadow", (host, root) => {
  hint(EVENTS.shadowHost, host);
  watchPasswords(root);
});

function noteListener(type) {
  if (typeof type !== "string" || type.startsWith("__playwright")) return;
  if (TYPING.test(type)) listenerHints.add("keys");
  if (FILLING.test(type)) listenerHints.add("fields");
  if (!INPUT_EVENTS.test(type) && !PAGE_EVENTS.test(type)) listenerHints.add("frames");
}

function onHandlerSet(owner, type, note) {
  const property = Object.getOwnPropertyDescriptor(owner, `on${type}`);
  if (!property?.set) return;
  beforeCall(property, "set", (target, values) => values[0] && note(target));
  Object.defineProperty(owner, `on${type}`, property);
}

for (const owner of [window, Document.prototype, HTMLElement.prototype]) {
  for (const type of HANDLED.split(" ")) onHandlerSet(owner, type, () => noteListener(type));
}
onHandlerSet(HTMLElement.prototype, "click", hintClickable);
for (const { prototype } of [IntersectionObserver, ResizeObserver]) {
  beforeCall(prototype, "observe", () => listenerHints.add("frames").add("observers"));
}
beforeCall(EventTarget.prototype, "addEventListener", (target, values) => {
  if (PRESSES.has(values[0])) hintClickable(target);
  else noteLoadListener(target, values[0], values[1]);
  noteListener(values[0]);
});

onCommand("habits", () => signal(window, EVENTS.listenerHints, [...listenerHints].join()));
onCommand("hints", sendHints);
onCommand("hints again", () => {
  unsent = [...hints];
  sendHints();
});
