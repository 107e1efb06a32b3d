// The files of this folder run as one function in the page's own world, before its scripts. They talk to the isolated
// world by events. A page can tamper with them, so they are given nothing that the page may not have.
/* exported NativePromise, Signal, Weak, afterPage, cancel, capture, dispatch, later, listen, listenFirst, now,
   onCommand, swallow, tell, then, wrap */

const UNHEARD_MAX = 20;

const { setTimeout: later, clearTimeout: cancel, CustomEvent: Signal, WeakRef: Weak } = window;
const { addEventListener: listen, removeEventListener: unlisten, dispatchEvent: dispatch } = EventTarget.prototype;
const { parse, stringify } = JSON;
const now = performance.now.bind(performance);
// A page that is older than the hook may have its own `Promise`, or its own class under a browser's name.
const NativePromise = (async () => {})().constructor;
const then = Function.prototype.call.bind(NativePromise.prototype.then);

// A proxy keeps the function's name, length and native look.
function wrap(owner, name, apply) {
  if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply });
}

const lasting = [];

/** Listen on the window, before the page does. */
function listenFirst(type, hear) {
  lasting.push([type, hear]);
  listen.call(window, type, hear, true);
}

// Rewriting a document removes all listeners, and what is written may add the page's own at once.
const { write } = Document.prototype;
const listenAgain = () => lasting.forEach(([type, hear]) => listen.call(window, type, hear, true));
wrap(Document.prototype, "open", (native, self, values) => {
  const opened = Reflect.apply(native, self, values);
  listenAgain();
  return opened;
});
for (const name of ["write", "writeln"]) {
  wrap(Document.prototype, name, (native, self, values) => {
    if (self === document && self.readyState !== "loading") {
      write.call(self); // the browser decides whether this opens the document
      listenAgain();
    }
    return Reflect.apply(native, self, values);
  });
}

/** For the browser's own events. */
const capture = (type, hear) => listenFirst(type, (event) => event.isTrusted && hear(event));

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** For an event that is being captured: run `act` after the page's listeners, unless they have prevented the default. */
function afterPage(event, act) {
  const path = event.composedPath();
  const leave = () => path.forEach((node) => unlisten.call(node, event.type, hear));
  function hear(heard) {
    if (heard !== event || !(event.cancelBubble || event.currentTarget === window)) return;
    leave();
    if (!event.defaultPrevented) act();
  }
  for (const node of path) listen.call(node, event.type, hear);
  later(leave);
}

const commands = new Map();
const onCommand = (name, obey) => commands.set(name, [...(commands.get(name) ?? []), obey]);
listenFirst("reins:ask", (event) => {
  event.preventDefault();
  const [name, json] = event.detail.split("\n");
  for (const obey of commands.get(name) ?? []) obey(json && parse(json));
});

let unheard = [];

/** Pass news to the provider. Reins never enters a hidden frame, so a parent of the same origin may carry it. */
function tell(kind, value) {
  const detail = stringify([kind, value]);
  for (let view = window; view; view = view.frameElement?.ownerDocument.defaultView) {
    if (!dispatch.call(view, new Signal("reins:news", { detail, cancelable: true }))) return;
  }
  if ((kind === "prompt" || kind === "copy") && unheard.length < UNHEARD_MAX) unheard.push([kind, value]);
}

onCommand("hints again", () => {
  const waiting = unheard;
  unheard = [];
  for (const news of waiting) tell(...news);
});
