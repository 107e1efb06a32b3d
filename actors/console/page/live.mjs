// The live view of a session's page. Each picture costs the agent's browser work, so it asks only while it can be seen.

import { h, keyedList, setText } from "./dom.mjs";
import { PersonInput } from "./input.mjs";
import { askBrowser } from "./service.mjs";

const TAKEOVER_PAUSE_MS = 40;
const WATCHING_PAUSE_MS = 400;
// The pause grows to this while the picture stays the same.
const STILL_PAUSE_MS = 1500;
const PAUSE_GROWTH = 1.4;

export class LiveView {
  #id;
  #session = {};
  #frame = null;
  #chosenTab = null;
  #pauseMs = 0;
  #timer;
  #isFetching = false;
  #isOnScreen = false;
  #listening = new AbortController();
  #observer = new IntersectionObserver((entries) => {
    this.#isOnScreen = entries.at(-1).isIntersecting;
    this.#refresh();
  });

  #picture = h("img", { alt: "The session's page", draggable: false });
  // The origin is never shortened: the person decides by it whether to type a password.
  #origin = h("strong");
  #path = h("span.clip");
  #zoom = h("button.small", { ariaPressed: "false", onclick: () => this.#toggleZoom() }, "Zoom");
  #tabs = h("div.tabs", { role: "group", ariaLabel: "Tabs" });
  #note = h("p.note");
  #hint = h("p.hint", {}, "Click the page to use your mouse and keys on it. Esc twice leaves it.");
  #question = h("p");
  #reply = h("input", {
    ariaLabel: "Answer to the page's prompt",
    onkeydown: (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // or it would follow the focus into the page
      this.#answer("accept");
    },
  });
  #accept = h("button.primary", { onclick: () => this.#answer("accept") }, "OK");
  #answers = h(
    "div.actions",
    {},
    this.#reply,
    this.#accept,
    h("button", { onclick: () => this.#answer("dismiss") }, "Cancel"),
  );
  #dialog = h("div.dialog.card", { role: "alert" }, h("strong", {}, "The page says"), this.#question, this.#answers);
  #browser;

  #showTabs = keyedList(
    this.#tabs,
    ([id]) => id,
    ([id]) => {
      const node = h("button.tab.clip", { onclick: () => this.#choose(id) });
      const update = ([, title]) => {
        setText(node, title || `Tab ${id}`);
        node.ariaPressed = String(id === this.#frame.tab);
      };
      return { node, update };
    },
  );

  constructor(id) {
    this.#id = id;
    this.input = new PersonInput(id, this.#picture, () => this.#frame, () => this.#refresh());
    const address = h("div.address", {}, h("p", {}, this.#origin, this.#path), this.#zoom);
    const screen = h("div.screen", {}, h("div.picture", {}, this.#picture), this.input.keys, this.#dialog);
    this.#browser = h("div", {}, this.#tabs, address, screen, this.#hint);
    this.node = h("div.live", {}, this.#browser, this.#note);
    this.#show(null);
    this.#observer.observe(this.node);
    document.addEventListener("visibilitychange", () => this.#refresh(), { signal: this.#listening.signal });
  }

  update(session) {
    const before = this.#session;
    this.#session = session;
    const isTakenOver = session.state === "taken_over";
    this.input.isEnabled = isTakenOver;
    this.#hint.hidden = this.#answers.hidden = !isTakenOver;
    if (before.state !== session.state) this.#chosenTab = isTakenOver ? this.#chosenTab : null;
    if (!session.hasBrowser) this.#show(null);
    if (before.state !== session.state || before.hasBrowser !== session.hasBrowser) this.#refresh();
    else if (session.running.length && this.#pauseMs > WATCHING_PAUSE_MS) this.#refresh();
  }

  dispose() {
    this.#session = {};
    this.#observer.disconnect();
    this.#listening.abort();
  }

  #choose(tab) {
    this.#chosenTab = tab;
    this.#refresh();
  }

  #toggleZoom() {
    this.#zoom.ariaPressed = String(this.node.classList.toggle("zoomed"));
  }

  #answer(kind) {
    this.input.answerDialog(kind, this.#reply.value);
    this.#reply.value = "";
  }

  /** Something is likely to have changed. */
  #refresh() {
    this.#pauseMs = 0;
    if (this.#isFetching) return;
    clearTimeout(this.#timer);
    this.#fetch();
  }

  async #fetch() {
    if (!this.#session.hasBrowser || !this.#isOnScreen || document.hidden) return;
    this.#isFetching = true;
    const tab = this.#chosenTab;
    try {
      const frame = await askBrowser(this.#id, "Look", { tab });
      if (frame?.jpeg && frame.jpeg !== this.#frame?.jpeg) {
        this.#picture.src = `data:image/jpeg;base64,${frame.jpeg}`;
        this.#pauseMs = 0;
      }
      if (tab === this.#chosenTab && frame?.tab !== tab) this.#chosenTab = null; // it has closed
      if (frame || tab === null) this.#show(frame);
    } catch (error) {
      this.#chosenTab = null;
      if (tab === null) this.#show(null, `The page cannot be shown. ${error.message}`);
    }
    const least = this.input.isEnabled ? TAKEOVER_PAUSE_MS : WATCHING_PAUSE_MS;
    this.#pauseMs = Math.min(Math.max(least, this.#pauseMs * PAUSE_GROWTH), STILL_PAUSE_MS);
    this.#isFetching = false;
    this.#timer = setTimeout(() => this.#fetch(), this.#pauseMs);
  }

  #show(frame, note = "No page is open.") {
    const before = this.#frame;
    this.#frame = frame;
    this.#browser.hidden = !frame;
    this.#note.hidden = Boolean(frame);
    setText(this.#note, note);
    if (!frame) return;
    const url = /^https?:/.test(frame.url) ? URL.parse(frame.url) : null;
    setText(this.#origin, url?.origin ?? "");
    setText(this.#path, url ? url.pathname + url.search : frame.url);
    this.#tabs.hidden = frame.tabs.length < 2;
    this.#showTabs(frame.tabs);
    this.#dialog.hidden = frame.dialog === null;
    setText(this.#question, frame.dialog ?? "");
    this.#reply.hidden = !frame.is_prompt;
    if (frame.dialog && !before?.dialog && document.activeElement === this.input.keys) {
      (frame.is_prompt ? this.#reply : this.#accept).focus();
    }
    // A window that the person's own click opened, such as a sign-in popup, comes to the front as in a browser.
    const opened = before && frame.tabs.findLast(([id]) => !before.tabs.some(([known]) => known === id));
    if (opened && this.input.isEnabled) this.#choose(opened[0]);
  }
}
