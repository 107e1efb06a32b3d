// The person's mouse, wheel, keys and paste, sent to a taken-over page one at a time and in order.

import { h, toast } from "./dom.mjs";
import { askBrowser } from "./service.mjs";

const TEXT_CHARS_MAX = 100_000;
const WAITING_MAX = 1000;
const WHEEL_LINE_PX = 40;
const BUTTONS = ["left", "middle", "right"];
const MODIFIERS = { Control: "ctrlKey", Alt: "altKey", Meta: "metaKey", Shift: "shiftKey" };
const NAMED_KEY = /^(Enter|Tab|Backspace|Delete|Escape|Home|End|Page(Up|Down)|Arrow\w+)$/;
const ASCII_KEY = /^[ -~]$/;

/** A chord such as "Control+a", or null for what the text area should turn into text: accents, input methods, paste. */
function chordOf(event) {
  const { key } = event;
  const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (event.isComposing || (isCommand && key.toLowerCase() === "v")) return null;
  if (ASCII_KEY.test(key) && !isCommand) return key;
  if (!NAMED_KEY.test(key) && !ASCII_KEY.test(key)) return null;
  return [...Object.keys(MODIFIERS).filter((name) => event[MODIFIERS[name]]), key].join("+");
}

export class PersonInput {
  // Unseen, but focused in the page's place: only a text field gets composed and pasted text.
  keys = h("textarea.keys", {
    ariaLabel: "Type into the page. Press Escape twice to leave.",
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: false,
    disabled: true,
  });

  sending = null; // resolves once all input so far is sent

  #session;
  #picture;
  #frame;
  #onSent;
  #waiting = [];
  #pressed = new Set();
  #lastKey = "";

  /** `frame()` gives the picture that the person sees now. */
  constructor(session, picture, frame, onSent) {
    this.#session = session;
    this.#picture = picture;
    this.#frame = frame;
    this.#onSent = onSent;
    const whileEnabled = (target, type, handle) =>
      target.addEventListener(type, (event) => this.isEnabled && this.#frame() && handle(event), { passive: false });

    // Captured, so that a drag which leaves the picture still ends.
    whileEnabled(picture, "pointerdown", (event) => picture.setPointerCapture(event.pointerId));
    whileEnabled(picture, "mousedown", (event) => this.#button("down", event));
    whileEnabled(picture, "mouseup", (event) => this.#button("up", event));
    whileEnabled(picture, "mousemove", (event) => this.#add({ kind: "move", ...this.#point(event) }));
    whileEnabled(picture, "contextmenu", (event) => event.preventDefault());
    whileEnabled(picture, "wheel", (event) => this.#wheel(event));
    whileEnabled(this.keys, "keydown", (event) => this.#key(event));
    whileEnabled(this.keys, "input", (event) => event.isComposing || this.#text());
    whileEnabled(this.keys, "compositionend", () => this.#text());
  }

  get isEnabled() {
    return !this.keys.disabled;
  }

  set isEnabled(isEnabled) {
    this.keys.disabled = !isEnabled;
    if (!isEnabled) this.#waiting = [];
  }

  /** Not in turn: the click that opened the dialog may be waiting for this answer. */
  answerDialog(kind, text) {
    this.#send({ tab: this.#frame().tab, kind, text: text.toWellFormed() });
    this.keys.focus({ preventScroll: true });
  }

  #point({ clientX, clientY }) {
    const box = this.#picture.getBoundingClientRect();
    const { width, height } = this.#frame();
    return { x: ((clientX - box.left) * width) / box.width, y: ((clientY - box.top) * height) / box.height };
  }

  #button(kind, event) {
    const button = BUTTONS[event.button];
    if (!button || (kind === "up" && !this.#pressed.delete(button))) return;
    if (kind === "down") this.#pressed.add(button);
    event.preventDefault();
    this.#lastKey = "";
    this.keys.focus({ preventScroll: true });
    this.#add({ kind, button, clicks: Math.max(1, event.detail), ...this.#point(event) });
  }

  #wheel(event) {
    event.preventDefault();
    const unit = [1, WHEEL_LINE_PX, this.#frame().height][event.deltaMode];
    this.#add({ kind: "wheel", dx: event.deltaX * unit, dy: event.deltaY * unit, ...this.#point(event) });
  }

  #key(event) {
    const chord = chordOf(event);
    const isLeaving = chord === "Escape" && this.#lastKey === "Escape";
    this.#lastKey = isLeaving ? "" : chord;
    if (!chord) return;
    event.preventDefault();
    if (!isLeaving) return this.#add({ kind: "key", text: chord });
    // Tab then goes on past the page, not back into it.
    const exit = this.keys.closest(".live").querySelector(".hint");
    exit.tabIndex = -1;
    exit.focus();
  }

  #text() {
    const text = this.keys.value.toWellFormed();
    this.keys.value = "";
    if (text.length > TEXT_CHARS_MAX) toast(`Nothing was pasted: the limit is ${TEXT_CHARS_MAX} characters.`, true);
    else if (text) this.#add({ kind: "text", text });
  }

  #add(input) {
    const next = { tab: this.#frame().tab, ...input };
    const last = this.#waiting.at(-1);
    const continues = last?.kind === next.kind && last.tab === next.tab;
    if (continues && next.kind === "move") Object.assign(last, next);
    else if (continues && next.kind === "wheel") Object.assign(last, next, { dx: last.dx + next.dx, dy: last.dy + next.dy });
    else if (this.#waiting.length < WAITING_MAX) this.#waiting.push(next);
    else toast("The page is not keeping up, so your latest input was not sent.", true);
    this.sending ??= this.#sendWaiting();
  }

  async #sendWaiting() {
    while (this.#waiting.length) {
      const input = this.#waiting.shift();
      // After a failure the rest could land in the wrong field.
      if (!(await this.#send(input)) && input.kind !== "move") this.#waiting = [];
    }
    this.sending = null;
  }

  async #send(input) {
    try {
      await askBrowser(this.#session, "PersonInput", input);
      return true;
    } catch (error) {
      if (input.kind !== "move") toast(`Your input may not have reached the page. ${error.message}`, true);
      return false;
    } finally {
      this.#onSent();
    }
  }
}
