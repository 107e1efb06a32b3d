// Who last used one attached tab, the agent or the person. That decides whose a tab is that its page opens.
//
// The browser reports both alike. So a listener in an isolated world reports each press with its time, and a press is
// the person's unless a command of the agent's for the same device was running then.

const WORLD = "reins-input";
const BINDING = "reinsReportInput";
const COMMANDS_KEPT_MAX = 50;
const LATE_MS = 20; // the browser can confirm a touch before the page has handled it
const TYPING_OVERLAP_MS = 1000; // a person who is only typing does not take the popup of the agent's last click

const LISTENER = `for (const type of ["pointerdown", "pointerup", "keydown"]) {
  addEventListener(type, (event) => {
    if (!event.isTrusted) return;
    const link = event.composedPath().find((node) => typeof node.href === "string")?.href;
    globalThis.${BINDING}?.(JSON.stringify({ isKey: type === "keydown", isEnter: event.key === "Enter", at: Date.now(), link }));
  }, true);
}`;

const ACTIONS = /^(Input\.(dispatch|insert)|Page\.(navigate|reload|handleJavaScriptDialog))/;

/** Of all the scripts that the provider runs, only those of browser_eval_js have `replMode`. */
const isAction = (method, params) => (ACTIONS.test(method) && params.type !== "mouseMoved") || params.replMode;

const announcesTab = (method, params) =>
  method === "Page.windowOpen" || (method === "Page.frameRequestedNavigation" && params.disposition.startsWith("new"));

export class InputLog {
  #send;
  #commands = []; // the agent's latest input: {isKey, from, until}
  #personWasLast;
  #personsLink; // they may choose from its context menu long after, while the agent goes on

  /** `send(child, method, params)` reaches the tab. */
  constructor(send, isShared) {
    this.#send = send;
    this.#personWasLast = isShared;
    this.#listenIn("");
  }

  isAgents(url) {
    return !this.#personWasLast && !(url && url === this.#personsLink);
  }

  async sendForAgent(child, method, params) {
    const command = { isKey: method === "Input.dispatchKeyEvent", from: Date.now(), until: Infinity };
    if (isAction(method, params)) {
      this.#personWasLast = false;
      if (method.startsWith("Input.dispatch")) this.#commands = [...this.#commands.slice(1 - COMMANDS_KEPT_MAX), command];
    }
    try {
      return await this.#send(child, method, params);
    } finally {
      command.until = Date.now() + LATE_MS;
    }
  }

  /** Returns whether the agent's side should get the event. It would wait for a tab that is announced to it. */
  onEvent(method, params) {
    if (method === "Runtime.bindingCalled" && params.name === BINDING) {
      this.#onPress(JSON.parse(params.payload));
      return false;
    }
    if (method === "Target.attachedToTarget" && params.targetInfo.type === "iframe") this.#listenIn(params.sessionId);
    return !announcesTab(method, params) || this.isAgents(params.url);
  }

  #onPress({ isKey, isEnter, at, link }) {
    const canFollowLink = !isKey || isEnter;
    if (this.#commands.some((command) => command.isKey === isKey && command.from <= at && at <= command.until)) {
      if (canFollowLink && link === this.#personsLink) this.#personsLink = undefined;
    } else if (canFollowLink || !this.#commands.some(({ until }) => at < until + TYPING_OVERLAP_MS)) {
      this.#personWasLast = true;
      this.#personsLink = link;
    }
  }

  /** Not awaited, because a frozen page would not answer. */
  #listenIn(child) {
    const script = { source: LISTENER, worldName: WORLD, runImmediately: true };
    this.#send(child, "Page.addScriptToEvaluateOnNewDocument", script).catch(() => {});
    this.#send(child, "Runtime.addBinding", { name: BINDING, executionContextName: WORLD }).catch(() => {});
  }
}
