// Runs in the page's own world, before its scripts. It counts the timers and requests that an action set off, and
// hints at click handlers and shadow roots. The page can tamper with it, so it decides only how long Reins waits
// and where Reins looks.
(() => {
  const TIMER_MS_MAX = 500;
  const REPEATING_MS_MAX = 700; // a loop that an action started holds it this long; a loop of a loading page less
  const LOADING_LOOP_MS_MAX = 150;
  const SOCKET_REPLY_MS = 250;
  const HINTS_MAX = 20000;
  const PRESSES = new Set(["click", "mousedown", "mouseup", "pointerdown", "dblclick"]);

  // These arrive with the input itself. A page that listens to nothing else has no use for a frame after it.
  const IMMEDIATE =
    /^((dbl|aux)?click|contextmenu|(mouse|pointer|key|touch|focus).*|blur|(before)?input|change|submit|DOMContentLoaded|load|error)$/;
  const TYPING = /^(key|input|beforeinput)/;

  const { setTimeout: later, clearTimeout: cancel, CustomEvent: Signal, WeakRef: Weak } = window;
  const { addEventListener: listen, dispatchEvent: dispatch } = EventTarget.prototype;
  const post = MessagePort.prototype.postMessage;
  const now = performance.now.bind(performance);
  const then = Function.prototype.call.bind(Promise.prototype.then);
  const sourceOf = Function.prototype.call.bind(Function.prototype.toString);
  if (!dispatch.call(window, new Signal("reins:ask", { detail: "present", cancelable: true }))) return;

  let action = 0; // 0 is the page's own loading
  let pending = new Map(); // work of this action → "timer" or "request"
  let loops = new Map(); // kind of timer → how often and since when this action has set it
  let stoppedLoops = new Set(); // older intervals that this action has cleared
  let inBackground = false; // the running task stems from something older than this action
  let awaited = false;
  const habits = new Set(); // "frames": it may react in the next frame; "keys": it watches typing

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

  // A proxy keeps the function's name, length and native look.
  function wrap(owner, name, apply) {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply });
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

  wrapPromise(window, "fetch", "request");
  for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"])
    wrapPromise(Response.prototype, name, "request");
  wrapPromise(ReadableStreamDefaultReader.prototype, "read", "request");
  wrapPromise(window.Scheduler?.prototype, "yield", "timer");

  wrap(XMLHttpRequest.prototype, "send", (native, request, values) => {
    const work = start("request");
    const listening = new AbortController();
    const end = () => {
      listening.abort();
      finish(work);
    };
    listen.call(request, "readystatechange", () => resume(work), { capture: true, signal: listening.signal });
    listen.call(request, "loadend", end, { signal: listening.signal });
    try {
      return Reflect.apply(native, request, values);
    } catch (error) {
      end();
      throw error;
    }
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

  function noteListener(type) {
    if (typeof type !== "string" || type.startsWith("__playwright")) return;
    if (TYPING.test(type)) habits.add("keys");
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

  for (const owner of [window, Document.prototype, HTMLElement.prototype]) {
    for (const type of ["scroll", "close", "message", "animationstart", "keydown", "keypress", "keyup", "input"]) {
      onHandlerSet(owner, type, () => noteListener(type));
    }
  }
  const LATER = [
    [IntersectionObserver, "observe"],
    [ResizeObserver, "observe"],
    [Document, "startViewTransition"],
    [IDBFactory, "open"],
  ];
  for (const [kind, name] of LATER) {
    wrap(kind.prototype, name, (native, self, values) => (habits.add("frames"), Reflect.apply(native, self, values)));
  }

  let waitsForLoad = false;
  wrap(EventTarget.prototype, "addEventListener", (native, target, values) => {
    if (PRESSES.has(values[0])) hintClickable(target);
    else if (values[0] === "load" && (target ?? window) === window) waitsForLoad = true;
    noteListener(values[0]);
    return Reflect.apply(native, target, values);
  });
  onHandlerSet(HTMLElement.prototype, "click", hintClickable);
  wrap(Element.prototype, "attachShadow", (native, host, values) => {
    const root = Reflect.apply(native, host, values);
    hint("reins:host", host);
    return root;
  });

  // A page that listens for `load` may render only then.
  listen.call(document, "DOMContentLoaded", () => {
    if (!waitsForLoad && !window.onload) return;
    inBackground = false;
    const work = start("request");
    listen.call(window, "load", () => ((inBackground = false), finish(work)));
  });

  for (const type of ["pointerdown", "pointerup", "pointermove", "keydown", "keyup", "input", "scroll"]) {
    const onInput = (event) => {
      inBackground = false;
      // A debounce that each key starts anew is no loop, however long the typing takes.
      if (event.isTrusted && type !== "scroll") loops.clear();
    };
    listen.call(window, type, onInput, { capture: true, passive: true });
  }

  listen.call(window, "reins:ask", (event) => {
    event.preventDefault();
    if (event.detail === "begin") {
      action++;
      pending = new Map();
      loops = new Map();
      stoppedLoops = new Set();
      inBackground = false;
    }
    if (event.detail === "report") report();
    if (event.detail === "habits") dispatch.call(window, new Signal("reins:habits", { detail: [...habits].join() }));
    if (event.detail === "hints again") untold = [...hints];
    if (event.detail.startsWith("hints")) tellHints();
  });
})();
