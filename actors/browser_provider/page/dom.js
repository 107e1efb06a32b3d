// The flat tree: the DOM as it is rendered, through shadow roots and slots.

export const wordSet = (text) => new Set(text.split(" "));

export const UNREAD_TAGS = wordSet("head script style template noscript datalist title desc defs metadata");

export const closedRoots = new WeakMap(); // by host
export const shadowRoots = new Set(); // all that are known, open or closed

export const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
export const styleOf = (element) => getComputedStyle(element);
export const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);
export const isFrame = (element) => element.localName === "iframe" || element.localName === "frame";
export const isField = (element) => ["input", "select", "textarea"].includes(element.localName);
export const isPage = (element) => element === document.body || element === document.documentElement;
export const hostOrSelf = (node) => (node instanceof ShadowRoot ? node.host : node);
export const isInline = (display) => display.startsWith("inline") || display === "contents" || display === "ruby";
// Nothing sets such an element apart from the text around it.
export const hasNoBox = (display) => display === "inline" || display === "contents";

export function childrenOf(element) {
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

export function parentOf(node) {
  const parent = node.parentNode;
  if (!parent) return node instanceof ShadowRoot ? node.host : null;
  if (parent.nodeType === Node.DOCUMENT_FRAGMENT_NODE) return parent.host ?? null;
  if (!isElement(parent)) return null;
  const root = closedRoots.get(parent);
  if (!root) return node.assignedSlot ?? parent;
  return [...root.querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(node)) ?? parent;
}

/** The nearest of `node` and its ancestors that passes the test. */
export function closest(node, test) {
  for (let at = node; at; at = parentOf(at)) if (isElement(at) && test(at)) return at;
  return null;
}

export const inRoots = (selector) => [document, ...shadowRoots].flatMap((root) => [...root.querySelectorAll(selector)]);
export const isWithin = (node, ancestor) => closest(node, (element) => element === ancestor) !== null;

/** The first element below `element` that passes the test. */
export function descendant(element, test) {
  for (const child of childrenOf(element)) {
    const found = isElement(child) && (test(child) ? child : descendant(child, test));
    if (found) return found;
  }
  return null;
}

export function isRendered(element) {
  if (element.checkVisibility({ visibilityProperty: true })) return true;
  return styleOf(element).display === "contents" && isRendered(parentOf(element));
}

export function focusedElement() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element === document.body && !element?.isContentEditable ? null : element;
}

/** Those of a set of elements that are in the page and not inside another of them. */
export const topmost = (elements) =>
  [...elements].filter((one) => one.isConnected && !closest(parentOf(one), (above) => elements.has(above)));

export function boxOf(node) {
  if (isElement(node)) return node.getBoundingClientRect();
  const range = new Range();
  range.selectNode(node);
  return range.getBoundingClientRect();
}

export const scrollToShow = (element, block, inline = "nearest") =>
  element.scrollIntoView({ block, inline, behavior: "instant" });
