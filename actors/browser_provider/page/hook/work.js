// Counts the timers and requests that an action set off, and hints at click handlers, shadow roots and revealed
// passwords. That decides only how long Reins waits, where Reins looks and what more it hides.
/* global NativePromise, Signal, Weak, cancel, dispatch, later, listen, listenFirst, now, onCommand, tell, then, wrap */

const TIMER_MS_MAX = 500;
const REPEATING_MS_MAX = 700; // a loop that an action started holds it this long; a loop of a loading page less
const LOADING_LOOP_MS_MAX = 150;
const SOCKET_REPLY_MS = 250;
const SCRIPT_START_MS = 1000; // one that arrives and never runs holds a reply this long
const HINTS_MAX = 20000;
const PRESSES = new Set(["click", "mousedown", "mouseup", "pointerdown", "dblclick"]);

// These arrive with the input itself. A page that listens to nothing else has no use for a frame after it.
const IMMEDIATE =
  /^((dbl|aux)?click|contextmenu|(mouse|pointer|key|touch|focus).*|blur|(before)?input|change|submit|DOMContentLoaded|load|error)$/;
const TYPING = /^(key|input|beforeinput|textInput)/;
const FILLING = /^(focus|blur|change|select|DOMFocus)/;

const post = MessagePort.prototype.postMessage;
const timingsOf = performance.getEntriesByName.bind(performance);
const sourceOf = Function.prototype.call.bind(Function.prototype.toString);

let action = 0; // 0 is the page's own loading
let pending = new Map(); // work of this action → "timer" or "request"
let loops = new Map(); // kind of timer → how often and since when this action has set it
let stoppedLoops = new Set(); // older intervals that this action has cleared
let inBackground = false; // the running task stems from something older than this action
let awaited = false;
// "frames": it may react in the next frame; "keys": it watches typing; "fields": it watches focus and change.
// "observers": it watches sizes or visibility. A page that is older than the hook may have any listener.
const habits = new Set(document.readyState === "loading" ? [] : ["frames", "keys", "fields"]);

const afterTask = [];
const { port1, port2 } = new MessageChannel();
port1.onmessage = () => afterTask.shift()();
const nextTask = (callback) => {
  afterTask.push(callback);
  post.call(port2, null);
};

function report() {
  const kinds = [...pending.values()];
  const count = (kind) => kinds.filter((one) => one === kind).length;
  const parts = ["request", "timer"].filter(count).map((kind) => `${count(kind)} ${kind}`);
  awaited = parts.length > 0;
  dispatch.call(window, new Signal("reins:pending", { detail: parts.join() }));
}

function start(kind, counts = true) {
  const work = { action: inBackground || !counts ? -1 : action };
  if (work.action === action) pending.set(work, kind);
  return work;
}

/** What runs now was caused by `work`. */
function resume(work) {
  const background = work.action !== action;
  if (background && !inBackground) nextTask(() => (inBackground = false));
  inBackground = background;
}

function finish(work) {
  if (pending.delete(work) && !pending.size && awaited) nextTask(report);
}

function isFresh(kind, loopMs) {
  if (inBackground) return false;
  const loop = loops.get(kind) ?? { count: 0, since: now() };
  loops.set(kind, loop);
  return ++loop.count <= 2 || now() - loop.since < loopMs;
}

function wrapTimer(set, clear, timers, { repeats = false, isFrame = false } = {}) {
  wrap(window, set, (native, self, [callback, ...rest]) => {
    if (typeof callback !== "function") return Reflect.apply(native, self, [callback, ...rest]);
    const delay = isFrame ? 0 : Number(rest[0]) || 0;
    const loopMs = action || !(repeats || isFrame) ? REPEATING_MS_MAX : LOADING_LOOP_MS_MAX;
    const counts = () =>
      delay <= (repeats ? Math.min(loopMs, TIMER_MS_MAX) : TIMER_MS_MAX) && isFresh(set + delay, loopMs);
    // A component that renders again clears its interval and sets it anew. That is still the older loop.
    const loop = repeats && delay + sourceOf(callback);
    const timer = { loop, work: start("timer", !stoppedLoops.has(loop) && counts()) };
    const run = function (...values) {
      const { work } = timer;
      resume(work);
      if (repeats) timer.work = start("timer", counts());
      else timers.delete(id);
      finish(work);
      return Reflect.apply(callback, this, values);
    };
    const id = Reflect.apply(native, self, [run, ...rest]);
    timers.set(id, timer);
    return id;
  });
  wrap(window, clear, (native, self, [id]) => {
    const timer = timers.get(id);
    if (timer?.loop && timer.work.action !== action) stoppedLoops.add(timer.loop);
    finish(timer?.work);
    timers.delete(id);
    return Reflect.apply(native, self, [id]);
  });
}

const timeouts = new Map();
wrapTimer("setTimeout", "clearTimeout", timeouts);
wrapTimer("setInterval", "clearInterval", timeouts, { repeats: true });
wrapTimer("requestAnimationFrame", "cancelAnimationFrame", new Map(), { isFrame: true });

function wrapPromise(owner, name, kind) {
  wrap(owner, name, (native, self, values) => {
    const promise = Reflect.apply(native, self, values);
    if (!(promise instanceof NativePromise)) return promise;
    const work = start(kind);
    const end = () => {
      resume(work);
      finish(work);
    };
    // A new promise, so that a rejection that the page ignores is still reported as unhandled.
    return then(
      promise,
      (value) => (end(), value),
      (error) => {
        end();
        throw error;
      },
    );
  });
}

// Storage, files and cryptography answer from another thread or process, as the network does.
const PROMISED = {
  Blob: "arrayBuffer bytes text",
  Cache: "add addAll delete keys match matchAll put",
  CacheStorage: "delete has keys match open",
  Clipboard: "write writeText",
  ReadableStreamDefaultReader: "read",
  Response: "arrayBuffer blob bytes formData json text",
  SubtleCrypto:
    "decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign unwrapKey verify wrapKey",
};
for (const [kind, names] of Object.entries(PROMISED)) {
  for (const name of names.split(" ")) wrapPromise(window[kind]?.prototype, name, "request");
}
wrapPromise(window, "fetch", "request");
wrapPromise(window.Scheduler?.prototype, "yield", "timer");

/** Count a request that reports by events, until one of `ends`. Returns a function that ends it sooner. */
function follow(source, steps, ends) {
  const work = start("request");
  const listening = new AbortController();
  const on = (type, hear) => listen.call(source, type, hear, { capture: true, signal: listening.signal });
  const end = () => {
    listening.abort();
    finish(work);
  };
  for (const type of [...steps, ...ends]) on(type, () => resume(work));
  for (const type of ends) on(type, end);
  return end;
}

const untilLoadEnd = (native, source, values) => {
  const end = follow(source, ["readystatechange", "load", "error"], ["loadend"]);
  try {
    return Reflect.apply(native, source, values);
  } catch (error) {
    end();
    throw error;
  }
};
wrap(XMLHttpRequest.prototype, "send", untilLoadEnd);
for (const form of ["ArrayBuffer", "BinaryString", "DataURL", "Text"])
  wrap(FileReader.prototype, `readAs${form}`, untilLoadEnd);

const followResult = (steps, ends) => (native, self, values) => {
  const result = Reflect.apply(native, self, values);
  follow(result, steps, ends);
  return result;
};
wrap(IDBFactory.prototype, "open", followResult(["upgradeneeded"], ["success", "error", "blocked"]));
wrap(IDBDatabase.prototype, "transaction", followResult(["success"], ["complete", "abort"]));

// The update runs once the old view has been captured, which can take several frames.
wrap(Document.prototype, "startViewTransition", (native, self, [given]) => {
  const update = given?.update ?? given;
  if (typeof update !== "function") return Reflect.apply(native, self, [given]);
  const work = start("timer");
  const run = () => (resume(work), finish(work), update());
  return Reflect.apply(native, self, [update === given ? run : { update: run, types: given.types }]);
});

// A message may or may not be answered, so the wait for one is short.
const awaitReply = (native, peer, values) => {
  const result = Reflect.apply(native, peer, values);
  const work = start("request", isFresh("message", REPEATING_MS_MAX));
  if (pending.has(work)) {
    const timer = later(() => finish(work), SOCKET_REPLY_MS);
    listen.call(peer, "message", () => (cancel(timer), finish(work)), { once: true });
  }
  return result;
};
wrap(WebSocket.prototype, "send", awaitReply);
wrap(Worker.prototype, "postMessage", awaitReply);

// Frameworks schedule their rendering through message ports.
wrap(MessagePort.prototype, "postMessage", (native, port, values) => {
  const result = Reflect.apply(native, port, values);
  const work = start("timer", isFresh("port", REPEATING_MS_MAX));
  if (pending.has(work)) nextTask(() => finish(work));
  return result;
});

const hints = []; // [event type, element]
const hinted = new WeakSet();
let untold = [];
function hint(type, element) {
  if (hints.length >= HINTS_MAX) hints.splice(0, HINTS_MAX / 2);
  if (untold.length >= HINTS_MAX) untold.splice(0, HINTS_MAX / 2);
  const entry = [type, new Weak(element)];
  hints.push(entry);
  untold.push(entry);
}

function hintClickable(target) {
  if (!(target instanceof Element) || hinted.has(target) || /^(a|button|input)$/.test(target.localName)) return;
  hinted.add(target);
  hint("reins:clickable", target);
}

function tellHints() {
  untold = untold.filter(([type, reference]) => {
    const element = reference.deref();
    if (element?.isConnected) dispatch.call(element, new Signal(type, { composed: true }));
    return element && !element.isConnected;
  });
}

// The person can reveal a password in a document or shadow root that Reins has not looked at yet.
const unmasking = new MutationObserver((mutations) => {
  const revealed = mutations.filter(({ oldValue }) => /^password$/i.test(oldValue));
  for (const { target } of revealed) hint("reins:password", target);
  if (revealed.length) tellHints();
});
const watchPasswords = (root) =>
  unmasking.observe(root, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
watchPasswords(document);

function noteListener(type) {
  if (typeof type !== "string" || type.startsWith("__playwright")) return;
  if (TYPING.test(type)) habits.add("keys");
  if (FILLING.test(type)) habits.add("fields");
  if (!IMMEDIATE.test(type)) habits.add("frames");
}

function onHandlerSet(owner, type, note) {
  const property = Object.getOwnPropertyDescriptor(owner, `on${type}`);
  if (!property?.set) return;
  wrap(property, "set", (native, target, values) => {
    if (values[0]) note(target);
    return Reflect.apply(native, target, values);
  });
  Object.defineProperty(owner, `on${type}`, property);
}

const HANDLERS = "scroll close message animationstart keydown keypress keyup beforeinput input focus blur change select";
for (const owner of [window, Document.prototype, HTMLElement.prototype]) {
  for (const type of HANDLERS.split(" ")) onHandlerSet(owner, type, () => noteListener(type));
}
for (const { prototype } of [IntersectionObserver, ResizeObserver]) {
  wrap(prototype, "observe", (native, self, values) => {
    habits.add("frames").add("observers");
    return Reflect.apply(native, self, values);
  });
}

// A page that listens for `load` may render only then.
const loadListeners = new Set();
let loading = null;
function awaitLoad() {
  if (!pending.has(loading) && document.readyState === "interactive") loading = start("request");
}
listen.call(window, "load", () => ((inBackground = false), finish(loading)));

// An async script is compiled on another thread, so it can run well after its request has ended.
const allScripts = document.getElementsByTagName("script");
const scripts = new WeakMap(); // element → the wait for it, or null once it has run
function onScriptEnd({ target }) {
  if (!(target instanceof HTMLScriptElement)) return;
  finish(scripts.get(target));
  scripts.set(target, null);
}
for (const type of ["load", "error"]) listen.call(document, type, onScriptEnd, true);

function awaitArrivedScripts() {
  for (const script of allScripts) {
    if (!script.async || !script.src || scripts.has(script)) continue;
    const leftMs = timingsOf(script.src).at(-1)?.responseEnd + SCRIPT_START_MS - now();
    if (!(leftMs > 0)) continue;
    scripts.set(script, start("request"));
    later(() => finish(scripts.get(script)), leftMs);
  }
}

wrap(EventTarget.prototype, "addEventListener", (native, target, values) => {
  if (PRESSES.has(values[0])) hintClickable(target);
  else if (values[0] === "load" && (target ?? window) === window) {
    loadListeners.add(values[1]);
    if (loading) awaitLoad();
  }
  noteListener(values[0]);
  return Reflect.apply(native, target, values);
});
wrap(EventTarget.prototype, "removeEventListener", (native, target, values) => {
  if (values[0] === "load" && (target ?? window) === window) loadListeners.delete(values[1]);
  return Reflect.apply(native, target, values);
});
onHandlerSet(HTMLElement.prototype, "click", hintClickable);
wrap(Element.prototype, "attachShadow", (native, host, values) => {
  const root = Reflect.apply(native, host, values);
  hint("reins:host", host);
  watchPasswords(root);
  return root;
});

// jQuery stops listening for `load` at DOMContentLoaded, so ask after it.
listen.call(document, "DOMContentLoaded", () => {
  inBackground = false;
  awaitLoad();
  nextTask(() => loadListeners.size || window.onload || finish(loading));
});

let lastInput = "";
for (const type of "pointerover pointerdown pointerup pointermove drop dragend keydown keyup input scroll".split(" ")) {
  const onInput = (event) => {
    inBackground = false;
    if (!event.isTrusted || type === "scroll") return;
    lastInput = type;
    loops.clear(); // a debounce that each key starts anew is no loop, however long the typing takes
  };
  listenFirst(type, onInput);
}

// A dialog keeps the browser from confirming input. It proves that the input arrived only if it is the answer to it.
for (const name of ["alert", "confirm", "prompt"]) {
  wrap(window, name, (native, self, values) => {
    const isMidClick = /^pointer(over|move|down)/.test(lastInput);
    tell("dialog", !inBackground && !isMidClick && window.event?.type !== "message");
    return Reflect.apply(native, self, values);
  });
}

onCommand("begin", () => {
  action++;
  pending = new Map();
  loops = new Map();
  stoppedLoops = new Set();
  inBackground = false;
  lastInput = "";
});
onCommand("report", () => {
  awaitArrivedScripts();
  report();
});
onCommand("habits", () => dispatch.call(window, new Signal("reins:habits", { detail: [...habits].join() })));
onCommand("hints", tellHints);
onCommand("hints again", () => {
  untold = [...hints];
  tellHints();
});
