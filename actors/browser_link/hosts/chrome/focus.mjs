// Keeps the keyboard where the person has it. Chrome takes it for a mouse press in a window's front tab, for a
// dialog there, and for a page's new tab or window.

const POPUP_WITHIN_MS = 5000; // for this long after input, a page may open one
const SAMPLE_EVERY_MS = 100;
const RAISING_MS = 300; // the window manager has acted by then
const RAISING_POLL_MS = 10;
const PRESS_MS = 200; // a press that opens a dialog is not confirmed

// On Linux a window that gives up the focus does not pass it on, and the person's keys would go nowhere.
const UNFOCUS = navigator.userAgentData.platform === "Linux" ? { state: "minimized" } : { focused: false };

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Null while another application has the focus. `onFocusChanged` misses changes on Linux, so this asks. */
const focusedWindow = async () => (await chrome.windows.getAll()).find(({ focused }) => focused)?.id ?? null;

export class Focus {
  #activations = new Map(); // by window: its front tab, and the one before
  #presses = new Map(); // by tab: what a press waits for, and so all input after it
  #substitutes = new Set(); // tabs that are about to be in front for one press
  #samples = []; // of the focused window, oldest first, while a popup may come
  #samplingUntil = 0;

  async start() {
    for (const { id, windowId } of await chrome.tabs.query({ active: true })) {
      if (!this.#activations.has(windowId)) this.onActivated({ tabId: id, windowId });
    }
  }

  onActivated({ tabId, windowId }) {
    const before = this.#activations.get(windowId)?.now;
    if (!this.#substitutes.delete(tabId) && before !== tabId) this.#activations.set(windowId, { now: tabId, before });
  }

  /** `send` gives a tab the agent's input. Nothing delays it in a background tab. */
  async input(tabId, type, send) {
    this.#sample();
    if (type === "mousePressed") this.#samples = [focusedWindow()];
    const isInFront = [...this.#activations.values()].some(({ now }) => now === tabId);
    if (type === "mousePressed" && isInFront && !this.#presses.has(tabId)) return this.#pressInFront(tabId, send);
    return this.#presses.get(tabId)?.then(send) ?? send();
  }

  /** The agent's action has opened this tab. It goes behind the person's, in its opener's window. */
  async onPopup(tabId, openerId) {
    this.undoRaising(openerId).catch(() => {});
    const [tab, { windowId }] = await Promise.all([chrome.tabs.get(tabId), chrome.tabs.get(openerId)]);
    if (tab.windowId !== windowId) await chrome.tabs.move(tabId, { windowId, index: -1 });
    const { now, before } = this.#activations.get(windowId) ?? {};
    const watched = now === tabId ? before : now;
    if (watched !== undefined) await chrome.tabs.update(watched, { active: true });
  }

  /** If this tab's window takes the focus now, soon after the agent's input, the focus goes back to where it was. */
  async undoRaising(tabId) {
    if (!this.#samples.length) return;
    // The newest sample may be from after the raising.
    const [owner, { windowId }] = await Promise.all([this.#samples[0], chrome.tabs.get(tabId)]);
    for (const end = Date.now() + RAISING_MS; owner !== windowId && Date.now() < end; await sleep(RAISING_POLL_MS)) {
      if ((await focusedWindow()) !== windowId) continue;
      await (owner === null ? chrome.windows.update(windowId, UNFOCUS) : chrome.windows.update(owner, { focused: true }));
      return;
    }
  }

  async #pressInFront(tabId, send) {
    const hiding = this.#hide(tabId).catch(() => null);
    this.#presses.set(tabId, hiding);
    const unhide = await hiding;
    const pressing = send();
    await Promise.race([pressing.catch(() => {}), sleep(PRESS_MS)]);
    this.#presses.delete(tabId);
    await unhide?.().catch(() => {});
    return pressing;
  }

  /** Unless its window has the focus, put another tab in front of this one. Returns how to undo that. */
  async #hide(tabId) {
    const [{ windowId, active }, focused] = await Promise.all([chrome.tabs.get(tabId), focusedWindow()]);
    if (!active || windowId === focused) return null;
    const [other] = await chrome.tabs.query({ windowId, active: false, discarded: false });
    const { id } = other ?? (await chrome.tabs.create({ windowId, url: "about:blank", active: false }));
    this.#substitutes.add(id);
    await chrome.tabs.update(id, { active: true });
    return async () => {
      await chrome.tabs.update(tabId, { active: true });
      if (!other) await chrome.tabs.remove(id);
    };
  }

  async #sample() {
    this.#samplingUntil = Date.now() + POPUP_WITHIN_MS;
    if (this.#samples.length) return;
    while (Date.now() < this.#samplingUntil) {
      this.#samples = [...this.#samples.slice(-1), focusedWindow()];
      await sleep(SAMPLE_EVERY_MS);
    }
    this.#samples = [];
  }
}
