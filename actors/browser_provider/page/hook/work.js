// Counts the timers and requests that an action set off. That decides only how long Reins waits.
import { EVENTS } from "../shared.js";
import { NativePromise, afterCall, beforeCall, clearTimer, listen, listenFirst, now, onCommand, prototypeOf, sendEvent,
  setTimer, signal, then, wrap } from "./base.js";

const TIMER_MS_MAX = 500;
const REPEATING_MS_MAX = 700; // a loop that an action started holds it this long; a loop of a loading page less
const LOADING_LOOP_MS_MAX = 150;
const SOCKET_REPLY_MS = 250;
const SCRIPT_START_MS = 1000; // one that arrives and never runs holds a reply this long

const post = MessagePort.prototype.postMessage;
const timingsOf = performance.getEntriesByName.bind(performance);
const sourceOf = Function.prototype.call.bind(Function.prototype.toString);

let action = 0; // 0 is the page's own loading
const pending = new Map(); // work of this action → "timer" or "request"
const loops = new Map(); // kind of timer → how often and since when this action has set it
const stoppedLoops = new Set(); // older intervals that this action has cleared
let inBackground = false; // the running task stems from something older than this action
let isReportAwaited = false;

const afterTask = [];
const taskChannel = new MessageChannel();
taskChannel.port1.onmessage = () => afterTask.shift()();
const nextTask = (callback) => {
  afterTask.push(callback);
  post.call(taskChannel.port2, null);
};

function report() {
  const kinds = [...pending.values()];
  const count = (kind) => kinds.filter((one) => one === kind).length;
  const parts = ["request", "timer"].filter(count).map((kind) => `${count(kind)} ${kind}`);
  isReportAwaited = parts.length > 0;
  signal(window, EVENTS.pendingWork, parts.join());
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
  if (pending.delete(work) && !pending.size && isReportAwaited) nextTask(report);
}

function isYoungLoop(kind, loopMs) {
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
      delay <= (repeats ? Math.min(loopMs, TIMER_MS_MAX) : TIMER_MS_MAX) && isYoungLoop(set + delay, loopMs);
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

function wrapPromise(owner, names, kind) {
  wrap(owner, names, (native, self, values) => {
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
for (const [kind, names] of Object.entries(PROMISED)) wrapPromise(prototypeOf(kind), names, "request");
wrapPromise(window, "fetch", "request");
wrapPromise(prototypeOf("Scheduler"), "yield", "timer");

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
wrap(FileReader.prototype, "readAsArrayBuffer readAsBinaryString readAsDataURL readAsText", untilLoadEnd);

afterCall(IDBFactory.prototype, "open", (_, open) => follow(open, ["upgradeneeded"], ["success", "error", "blocked"]));
afterCall(IDBDatabase.prototype, "transaction", (_, begun) => follow(begun, ["success"], ["complete", "abort"]));

// The update runs once the old view has been captured, which can take several frames.
wrap(Document.prototype, "startViewTransition", (native, self, [given]) => {
  const update = given?.update ?? given;
  if (typeof update !== "function") return Reflect.apply(native, self, [given]);
  const work = start("timer");
  const run = () => (resume(work), finish(work), update());
  return Reflect.apply(native, self, [update === given ? run : { update: run, types: given.types }]);
});

// A message may or may not be answered, so the wait for one is short.
function awaitReply(peer) {
  const work = start("request", isYoungLoop("message", REPEATING_MS_MAX));
  if (!pending.has(work)) return;
  const timer = setTimer(() => finish(work), SOCKET_REPLY_MS);
  listen.call(peer, "message", () => (clearTimer(timer), finish(work)), { once: true });
}
afterCall(WebSocket.prototype, "send", awaitReply);
afterCall(Worker.prototype, "postMessage", awaitReply);

// Frameworks schedule their rendering through message ports.
afterCall(MessagePort.prototype, "postMessage", () => {
  const work = start("timer", isYoungLoop("port", REPEATING_MS_MAX));
  if (pending.has(work)) nextTask(() => finish(work));
});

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
    setTimer(() => finish(scripts.get(script)), leftMs);
  }
}

const isWindowLoad = (target, type) => type === "load" && (target ?? window) === window;

export function noteLoadListener(target, type, listener) {
  if (!isWindowLoad(target, type)) return;
  loadListeners.add(listener);
  if (loading) awaitLoad();
}
beforeCall(EventTarget.prototype, "removeEventListener", (target, values) => {
  if (isWindowLoad(target, values[0])) loadListeners.delete(values[1]);
});

// jQuery stops listening for `load` at DOMContentLoaded, so ask after it.
listen.call(document, "DOMContentLoaded", () => {
  inBackground = false;
  awaitLoad();
  nextTask(() => loadListeners.size || window.onload || finish(loading));
});

let lastInput = "";
for (const type of "pointerover pointerdown pointerup pointermove drop dragend keydown keyup input scroll".split(" ")) {
  listenFirst(type, (event) => {
    inBackground = false;
    if (!event.isTrusted || type === "scroll") return;
    lastInput = type;
    loops.clear(); // a debounce that each key starts anew is no loop, however long the typing takes
  });
}

// A dialog keeps the browser from confirming input. It proves that the input arrived only if it is the answer to it.
beforeCall(window, "alert confirm prompt", () => {
  const isMidClick = /^pointer(over|move|down)/.test(lastInput);
  sendEvent("dialog", !inBackground && !isMidClick && window.event?.type !== "message");
});

onCommand("begin", () => {
  action++;
  for (const ofLastAction of [pending, loops, stoppedLoops]) ofLastAction.clear();
  inBackground = false;
  lastInput = "";
});
onCommand("report", () => {
  awaitArrivedScripts();
  report();
});
