// While the agent drives, the person's keys are kept out of the page, and nothing takes their pointer or focus.
import { EVENTS, GUARDED_EVENTS, swallow } from "../shared.js";
import { afterPage, capture, listenFirst, now, onCommand, sendEvent, signal, wrap } from "./base.js";

const ACTING_MS_MAX = 3000; // in case an action's end is never reported, as when the link is cut
const MODIFIERS = new Set(["Alt", "Control", "Meta", "Shift"]);

let isHeld = false; // the session is stopped or taken over
let wasTouched = false; // in their own browser, the person has used the page since the agent did
let actingUntil = 0;
let expectedKeys = [];
let mayJoinLate = false; // the focus may come to this frame in the middle of them, as in a card form
const swallowedKeys = new Set();

const isActing = () => now() < actingUntil;

/** A frame that the page has just made, as for printing, goes by its parent. */
export function isAgentDriving() {
  if (isHeld || wasTouched) return false;
  return isActing() || !window.frameElement || !signal(parent, EVENTS.isAgentDriving);
}

listenFirst(EVENTS.isAgentDriving, (event) => isAgentDriving() || event.preventDefault());
onCommand("held", (held) => (isHeld = held));
onCommand("touched", () => (wasTouched = !settings.isPrivate));
onCommand("acting", () => {
  isHeld = wasTouched = false;
  actingUntil = now() + ACTING_MS_MAX;
});
onCommand("acted", () => {
  actingUntil = 0;
  expectedKeys = [];
});
onCommand("keys", (keys) => {
  expectedKeys = keys;
  mayJoinLate = !document.hasFocus();
});

function noteTouch() {
  if (wasTouched || settings.isPrivate || !settings.hasWindow || isActing()) return;
  wasTouched = true;
  sendEvent("touched", true);
}

/** The browser does not say who pressed a key, so the provider announces the agent's, in order. */
function isAgentsKey({ key, code, shiftKey }) {
  const place = expectedKeys.findIndex((one) => one === key || one === code || (one === "shifted" && shiftKey));
  if (place < 0 || (place > 0 && !mayJoinLate)) return false;
  expectedKeys.splice(0, place + 1);
  mayJoinLate = false;
  actingUntil = now() + ACTING_MS_MAX;
  return true;
}

capture("pointerdown", noteTouch);
if (settings.hasWindow) {
  capture("keydown", (event) => {
    noteTouch();
    swallowedKeys.delete(event.code);
    if (MODIFIERS.has(event.key) || isAgentsKey(event) || !isAgentDriving()) return;
    swallowedKeys.add(event.code);
    swallow(event);
  });
  capture("keyup", (event) => swallowedKeys.delete(event.code) && swallow(event));

  // What the browser would open for these holds the person's pointer until they click it away.
  const withoutPopup = (type, opens, popup = "picker") =>
    capture(type, (event) => {
      const [target] = event.composedPath();
      if (!isAgentDriving() || !opens(target, event)) return;
      afterPage(event, () => {
        event.preventDefault();
        if (type === "mousedown") target.focus();
        sendEvent("prompt", popup);
      });
    });
  const hasList = (target) => target.localName === "select" && !target.multiple && target.size <= 1;
  const hasPicker = (target) => target.localName === "input" && /^(color|date|month|time|week)/.test(target.type);
  const opens = ({ key, altKey }) => key === " " || key === "F4" || (altKey && key.startsWith("Arrow"));
  withoutPopup("contextmenu", () => true, "menu");
  withoutPopup("mousedown", hasList);
  withoutPopup("click", hasPicker);
  withoutPopup("keydown", (target, event) =>
    hasList(target) ? opens(event) || event.key === "Enter" : hasPicker(target) && opens(event),
  );
  for (const { prototype } of [HTMLInputElement, HTMLSelectElement]) {
    wrap(prototype, "showPicker", (native, self, values) =>
      isAgentDriving() && self.type !== "file" ? sendEvent("prompt", "picker") : Reflect.apply(native, self, values),
    );
  }

  // A new window would take the focus before anything could stop it. A new tab has the same opener, and does not.
  wrap(window, "open", (native, self, [url, name, features = ""]) => {
    const kept = isAgentDriving() ? (String(features).match(/no(opener|referrer)[^,]*/gi) ?? []).join() : features;
    return Reflect.apply(native, self, [url, name, kept]);
  });
}

// The isolated world's guards listen later than the page does. Asked from here, they come first.
if (document.readyState === "loading") {
  for (const type of GUARDED_EVENTS) {
    capture(type, (event) => {
      if (signal(window, EVENTS.input, `${type} ${event.clientX} ${event.clientY}`)) swallow(event);
    });
  }
}
