// A card for each session: its state, its controls and its page.

import { byId, h, keyedList, plain, setText } from "./dom.mjs";
import { LiveView } from "./live.mjs";
import { toolName } from "./records.mjs";
import { command } from "./service.mjs";

const STATES = {
  ready: ["good", "Ready"],
  stopping: ["warn", "Finishing"],
  stopped: ["bad", "Stopped"],
  taken_over: ["person", "You have control"],
};
const PROFILE_NAME = "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}";

const cards = new Set();

class SessionCard {
  #id;
  #client = h("h3.clip");
  #state = h("span.pill");
  #facts = h("p.facts.clip");
  #reason = h("p");
  #help = h("div.notice.warn", { role: "alert" }, h("strong", {}, "The agent asks for your help"), this.#reason);
  #resume = h("button.primary", { onclick: () => this.handBack() });
  #takeover = h("button", { onclick: () => command("Takeover", { session: this.#id }) }, "Take over");
  #stop = h("button.danger", { onclick: () => command("Stop", { session: this.#id }) }, "Stop");
  #keeps = h("input", { type: "checkbox", onchange: () => this.#keeps.checked && this.#profile.focus() });
  #profile = h("input", {
    ariaLabel: "Profile name",
    placeholder: "profile name",
    title: "Letters, digits, dots, dashes and underscores, starting with a letter or digit",
    pattern: PROFILE_NAME,
    required: true,
    spellcheck: false,
    oninput: () => (this.#keeps.checked = Boolean(this.#profile.value)),
    onkeydown: (event) => event.key === "Enter" && this.handBack(),
  });
  #keep = h("div.keep", {}, h("label.check", {}, this.#keeps, "Keep this login as"), this.#profile);

  constructor({ id }) {
    this.#id = id;
    this.live = new LiveView(id);
    const title = h("div.title", {}, h("div.name", {}, this.#client, this.#state), this.#facts);
    const head = h("div.head", {}, title, h("div.actions", {}, this.#resume, this.#takeover, this.#stop));
    this.node = h("article.card.session", {}, head, this.#help, this.#keep, this.live.node);
    cards.add(this);
  }

  get keepsLogin() {
    return !this.#keep.hidden && this.#keeps.checked;
  }

  update(session) {
    const isTakenOver = session.state === "taken_over";
    const isWorking = session.state === "ready" && session.running.length > 0;
    const [tone, state] = isWorking ? ["busy", "Working"] : STATES[session.state];
    const client = session.client || "Connecting…";
    const facts = [
      session.id,
      !session.connected && "its client has left",
      ...session.running.map(toolName),
      session.desktop && "using the desktop",
      session.backend !== "playwright" && session.backend,
      session.cwd,
    ];
    this.node.ariaLabel = plain(`Session ${session.id}, ${client}`);
    this.node.classList.toggle("taken", isTakenOver);
    this.#state.className = `pill ${tone}`;
    setText(this.#client, client);
    setText(this.#state, state);
    setText(this.#facts, facts.filter(Boolean).join(" · "));
    this.#facts.title = this.#facts.textContent;
    this.#help.hidden = !session.help;
    setText(this.#reason, session.help ?? "");
    setText(this.#resume, !session.connected ? "Release and close" : isTakenOver ? "Hand back" : "Resume");
    this.#resume.hidden = session.state === "ready";
    this.#takeover.hidden = isTakenOver;
    this.#stop.hidden = session.state === "stopped";
    this.#keep.hidden = !isTakenOver || !session.hasBrowser || session.backend !== "playwright";
    this.live.update(session);
  }

  /** Whether the session was resumed. */
  async handBack() {
    if (this.keepsLogin && !this.#profile.reportValidity()) return false;
    await this.live.input.sending;
    const isResumed = await command("Resume", {
      session: this.#id,
      keep_login: this.keepsLogin ? this.#profile.value : null,
    });
    if (isResumed) this.#keeps.checked = false;
    return isResumed;
  }

  dispose() {
    cards.delete(this);
    this.live.dispose();
  }
}

const showCards = keyedList(byId("sessions"), (session) => session.id, (session) => new SessionCard(session));

export function showSessions(sessions, actors) {
  const browsers = new Set(actors.filter((actor) => actor.kind === "browser-provider").map((actor) => actor.session));
  showCards(sessions.map((session) => ({ ...session, hasBrowser: browsers.has(session.id) })));
}

/** Logins that the person asked to keep are kept first, and nothing else resumes if one cannot be. */
export async function handBackAll() {
  for (const card of [...cards]) {
    if (!card.keepsLogin) await card.live.input.sending;
    else if (!(await card.handBack())) return;
  }
  await command("Resume");
}
