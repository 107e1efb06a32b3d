// The flat tree (what is rendered, through shadow roots and slots), element ids, and quoting.
/* exported Refusal, bytesOf, childrenOf, closedRoots, closest, descendant, elementOf, elementOfId, focusedElement,
   hostOrSelf, idOf, idOfElement, isElement, isFrame, isInline, isRendered, isWithin, parentOf, pieces, quote, quotedBytes,
   refOf, runsOn, say, shadowOf, shorten, staleRef, styleOf, tidy, unspaced */

const closedRoots = new WeakMap();
const idOfElement = new WeakMap();
const elementOfId = new Map();
const collected = new FinalizationRegistry((id) => elementOfId.delete(id));
let lastId = 0;

class Refusal extends Error {
  constructor(code, said) {
    super(code);
    this.code = code;
    this.said = [said].flat();
  }
}

const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const styleOf = (element) => getComputedStyle(element);
const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);
const isFrame = (element) => element.localName === "iframe" || element.localName === "frame";
const isInline = (display) => display.startsWith("inline") || display === "contents" || display === "ruby";
const runsOn = (display) => display === "inline" || display === "contents"; // it has no box that parts it from its line

const hostOrSelf = (node) => (node instanceof ShadowRoot ? node.host : node);

function childrenOf(element) {
  const tag = element.localName;
  if (tag === "slot") {
    const assigned = element.assignedNodes?.();
    if (assigned?.length) return assigned;
  }
  const children = [];
  for (let child = (shadowOf(element) ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  if (tag === "details" && !element.open) return children.filter((node) => node.localName === "summary");
  return children;
}

function parentOf(node) {
  const parent = node.parentNode;
  if (!parent) return node instanceof ShadowRoot ? node.host : null;
  if (parent.nodeType === Node.DOCUMENT_FRAGMENT_NODE) return parent.host ?? null;
  if (!isElement(parent)) return null;
  const root = closedRoots.get(parent);
  if (!root) return node.assignedSlot ?? parent;
  return [...root.querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(node)) ?? parent;
}

/** The nearest of `node` and its ancestors that passes the test. */
function closest(node, test) {
  for (let at = node; at; at = parentOf(at)) if (isElement(at) && test(at)) return at;
  return null;
}

const isWithin = (node, ancestor) => closest(node, (element) => element === ancestor) !== null;

/** The first element below `element` that passes the test. */
function descendant(element, test) {
  for (const child of childrenOf(element)) {
    const found = isElement(child) && (test(child) ? child : descendant(child, test));
    if (found) return found;
  }
  return null;
}

function isRendered(element) {
  if (element.checkVisibility({ visibilityProperty: true })) return true;
  return styleOf(element).display === "contents" && isRendered(parentOf(element));
}

function focusedElement() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element === document.body && !element?.isContentEditable ? null : element;
}

function idOf(element) {
  if (!idOfElement.has(element)) {
    idOfElement.set(element, ++lastId);
    elementOfId.set(lastId, new WeakRef(element));
    collected.register(element, lastId);
  }
  return idOfElement.get(element);
}

function elementOf(id) {
  const element = elementOfId.get(id)?.deref();
  if (element?.isConnected) return element;
  throw staleRef();
}

const staleRef = () =>
  new Refusal("STALE_REF", "That element has left the page, or now stands for something else. Take a new snapshot.");

// The provider renders all text. So a sentence is a list of our words, lines, page text to quote, and refs.
const say = (words, ...parts) => words.flatMap((word, index) => [word, parts[index] ?? ""].flat(2));
const quote = (text) => ({ quote: text });
const refOf = (element) => ({ ref: idOf(element) });

const tidy = (text) => text.replace(/[\s\u200b]+/g, " ").trim();
const unspaced = (text) => text.replace(/\s+/g, "");
const shorten = (text, chars) => (text.length > chars ? `${text.slice(0, chars).replace(/\p{Cs}$/u, "")}…` : text);

const encoder = new TextEncoder();
const bytesOf = (text) => (/[\x80-\uffff]/.test(text) ? encoder.encode(text).length : text.length);
const quotedBytes = (text) => bytesOf(JSON.stringify(text).replace(/[\x7f-\x9f\u2028\u2029]/g, "\\u0000"));

/** Split long text, at a line break or a space where there is one. */
function pieces(text, chars) {
  const parts = [];
  let start = 0;
  while (text.length - start > chars) {
    const part = text.slice(start, start + chars).replace(/\p{Cs}$/u, "");
    const gap = [part.lastIndexOf("\n"), part.lastIndexOf(" ")].find((index) => index > chars / 2);
    parts.push(part.slice(0, gap));
    start += gap ? gap + 1 : part.length;
  }
  return [...parts, text.slice(start)];
}
