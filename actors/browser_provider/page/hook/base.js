// The hook's tools: the browser's original functions, wrapping and listening, and messages to and from the provider.
import { EVENTS } from "../shared.js";

const UNDELIVERED_MAX = 20;

export const setTimer = setTimeout;
export const clearTimer = clearTimeout;
export const NativeEvent = CustomEvent;
export const listen = EventTarget.prototype.addEventListener;
const unlisten = EventTarget.prototype.removeEventListener;
export const dispatch = EventTarget.prototype.dispatchEvent;
const parse = JSON.parse;
const stringify = JSON.stringify;
export const now = performance.now.bind(performance);
// A page that is older than the hook may have its own `Promise`, or its own class under a browser's name.
export const NativePromise = /** @type {PromiseConstructor} */ ((async () => {})().constructor);
export const then = Function.prototype.call.bind(NativePromise.prototype.then);

export const prototypeOf = (/** @type {string} */ name) => window[name]?.prototype;

/** Wrap the methods in the space-separated `names`. A proxy keeps a function's name, length and native look. */
export function wrap(owner, names, apply) {
  for (const name of names.split(" ")) if (owner?.[name]) Reflect.set(owner, name, new Proxy(owner[name], { apply }));
}

/** Call `note(self, values)` before each call of the methods. */
export function beforeCall(owner, names, note) {
  wrap(owner, names, (native, self, values) => {
    note(self, values);
    return Reflect.apply(native, self, values);
  });
}

/** Call `note(self, result)` after each call that returns. */
export function afterCall(owner, names, note) {
  wrap(owner, names, (native, self, values) => {
    const result = Reflect.apply(native, self, values);
    note(self, result);
    return result;
  });
}

/** Send one of EVENTS, and return whether a listener cancelled it. */
export const signal = (target, type, detail = null) =>
  !dispatch.call(target, new NativeEvent(type, { detail, cancelable: true }));

const windowListeners = [];

/** Listen on the window, before the page does. */
export function listenFirst(type, hear) {
  windowListeners.push([type, hear]);
  listen.call(window, type, hear, true);
}

// Rewriting a document removes all listeners, and what is written may add the page's own at once.
const nativeWrite = Document.prototype.write;
const listenAgain = () => windowListeners.forEach(([type, hear]) => listen.call(window, type, hear, true));
afterCall(Document.prototype, "open", listenAgain);
beforeCall(Document.prototype, "write writeln", (self) => {
  if (self !== document || self.readyState === "loading") return;
  nativeWrite.call(self); // the browser decides whether this opens the document
  listenAgain();
});

/** For the browser's own events. */
export const capture = (type, hear) => listenFirst(type, (event) => event.isTrusted && hear(event));

/** For an event that is being captured: run `act` after the page's listeners, unless they prevent the default. */
export function afterPage(event, act) {
  const path = event.composedPath();
  const leave = () => path.forEach((node) => unlisten.call(node, event.type, hear));
  function hear(heard) {
    if (heard !== event || !(event.cancelBubble || event.currentTarget === window)) return;
    leave();
    if (!event.defaultPrevented) act();
  }
  for (const node of path) listen.call(node, event.type, hear);
  setTimer(leave);
}

const commands = new Map();
export const onCommand = (name, obey) => commands.set(name, [...(commands.get(name) ?? []), obey]);
listenFirst(EVENTS.command, (event) => {
  event.preventDefault();
  const [name, json] = event.detail.split("\n");
  for (const obey of commands.get(name) ?? []) obey(json && parse(json));
});

const undelivered = [];

/** Send an event to the provider. Reins never enters a hidden frame, so a parent of the same origin may carry it. */
export function sendEvent(kind, value) {
  const detail = stringify([kind, value]);
  for (let view = window; view; view = view.frameElement?.ownerDocument.defaultView) {
    if (signal(view, EVENTS.forProvider, detail)) return;
  }
  if ((kind === "prompt" || kind === "copy") && undelivered.length < UNDELIVERED_MAX) undelivered.push([kind, value]);
}

onCommand("hints again", () => {
  for (const [kind, value] of undelivered.splice(0)) sendEvent(kind, value);
});
