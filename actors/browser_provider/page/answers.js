// The data that answers are made of: element ids, lines, sentences and refusals. The provider renders them as text.

const REF_MARK_BYTES = 9;

const idOfElement = new WeakMap();
const elementOfId = new Map();
const collected = new FinalizationRegistry((id) => elementOfId.delete(id));
let lastId = 0;

export function idOf(element) {
  if (!idOfElement.has(element)) {
    idOfElement.set(element, ++lastId);
    elementOfId.set(lastId, new WeakRef(element));
    collected.register(element, lastId);
  }
  return idOfElement.get(element);
}

export const findElement = (id) => elementOfId.get(id)?.deref();

export function elementOf(id) {
  const element = findElement(id);
  if (element?.isConnected) return element;
  throw staleRef();
}

/** The element gets a new id when it is next listed, so its old ref stays stale. */
export function forgetId(element) {
  elementOfId.delete(idOfElement.get(element));
  idOfElement.delete(element);
}

/** A sentence as a list of parts: our own words, lines, page text to quote, and refs. */
export const say = (words, ...parts) => words.flatMap((word, index) => [word, parts[index] ?? ""].flat(2));
export const quote = (text) => ({ quote: text });
export const refOf = (element) => ({ ref: idOf(element) });

export class Refusal extends Error {
  constructor(code, said) {
    super(code);
    this.code = code;
    this.said = [said].flat();
  }
}

export const staleRef = () =>
  new Refusal("STALE_REF", "That element has left the page, or now stands for something else. Take a new snapshot.");

const encoder = new TextEncoder();
export const bytesOf = (text) => (/[\x80-\uffff]/.test(text) ? encoder.encode(text).length : text.length);
const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;
const quotedBytes = (text) =>
  NEEDS_NO_ESCAPE.test(text)
    ? text.length + 2
    : bytesOf(JSON.stringify(text).replace(/[\x7f-\x9f\u2028\u2029]/g, "\\u0000"));

/** @type {WeakMap<Element, Line>} Each element's newest line, which the agent may not have been shown. */
export const lastLines = new WeakMap();

/** `node` is where the line stands; `element` is what its ref names, if it has one. */
export class Line {
  constructor(role, name, node, element = null, states = [], value = "") {
    this.role = role;
    this.name = name;
    this.node = node;
    this.element = element;
    this.states = states;
    this.value = value;
    this.id = element && idOf(element);
    if (element) lastLines.set(element, this);
  }

  /** Equal for lines that read the same. */
  get key() {
    return `${this.role}\0${this.name}\0${this.id}\0${this.value}\0${this.states}`;
  }

  /** What it will take in a reply. */
  get bytes() {
    const ref = this.id ? REF_MARK_BYTES + String(this.id).length : 0;
    const value = this.value ? 3 + quotedBytes(this.value) : 0;
    const states = this.states.length ? 1 + bytesOf(this.states.join()) : 0;
    return this.role.length + 1 + quotedBytes(this.name) + ref + value + states;
  }

  withFocus(focused) {
    if (!focused || this.element !== focused) return this;
    return new Line(this.role, this.name, this.node, this.element, [...this.states, "focused"], this.value);
  }

  /** @returns {unknown} */
  toJSON() {
    return [this.role, this.name, this.id, this.value, this.states];
  }
}

/** @returns {item is Line} */
export const isLine = (item) => item instanceof Line;
export const nodeOf = (item) => (isLine(item) ? item.node : item);
/** @param {Line[]} lines */
export const frameIds = (lines) => lines.filter((line) => line.role === "iframe").map((line) => idOf(line.element));
