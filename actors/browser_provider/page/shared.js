// What both the isolated world and the hook use. Each gets its own copy, and they talk through these DOM events.
// Their names and the commands' must not change: after an upgrade, a tab of the person's still has the earlier hook.

export const EVENTS = {
  command: "reins:ask", // to the hook; scripts.py sends it too
  forProvider: "reins:news",
  pendingWork: "reins:pending",
  listenerHints: "reins:habits",
  input: "reins:input", // cancelled if a guard holds that input back
  isAgentDriving: "reins:who", // from a frame's hook to its parent's; cancelled if not
  clickable: "reins:clickable", // these three are hints, sent to the element that they are about
  password: "reins:password",
  shadowHost: "reins:host",
};

export const PRESS_EVENTS = "pointerdown mousedown pointerup mouseup click auxclick dblclick contextmenu".split(" ");
export const GUARDED_EVENTS = [...PRESS_EVENTS, "submit", "keyup"];

export function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Returns a function that watches a document or shadow root for password fields that change to another type. */
export function passwordWatcher(onRevealed) {
  const observer = new MutationObserver((mutations) => {
    const revealed = mutations.filter(({ oldValue }) => /^password$/i.test(oldValue));
    if (revealed.length) onRevealed(revealed.map(({ target }) => target));
  });
  return (root) => observer.observe(root, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
}
