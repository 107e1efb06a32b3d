// Accessible names (https://www.w3.org/TR/accname-1.2/).
import { UNREAD_TAGS, childrenOf, hasNoBox, isElement, isField, isInline, isRendered, styleOf,
  wordSet } from "./dom.js";
import { INPUT_ROLES, TEXT_ROLES, heldValue, roleOf } from "./roles.js";
import { drawnText, isHidden, tidy } from "./text.js";

export const NAMED_BY_CONTENT = wordSet(
  "button checkbox clickable gridcell heading link menuitem menuitemcheckbox menuitemradio option radio switch tab " +
    "treeitem",
);
const CAPTIONS = { fieldset: "legend", table: "caption", svg: "title" };
const DEFAULT_LABELS = { submit: "Submit", reset: "Reset", image: "Submit", file: "Choose File" };
const NESTED_LISTS = wordSet("group menu");

// For each label, the elements that it names: their lines change when it does.
export const namedBy = new WeakMap();

/** @typedef {{root: Element, referenced?: boolean, hiddenToo?: boolean, without?: Element}} Walk */

function generatedText(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  const content = style.content;
  if (!content.includes('"') || style.display === "none") return "";
  const spoken = content.replace(/url\(".*?"\)/g, "").split(/ \/ (?=")/).at(-1);
  const text = [...spoken.matchAll(/"((?:[^"\\]|\\.)*)"/g)].map((match) => match[1]).join("");
  const plain = text.replace(/\\[0-9a-f]+ ?|\p{Co}/gu, "").replace(/\\(.)/g, "$1"); // \p{Co}: icon fonts
  return isInline(style.display) ? plain : ` ${plain} `;
}

function fromLabels(element, labels, /** @type {Walk} */ walk) {
  const texts = labels.map((label) => {
    namedBy.set(label, (namedBy.get(label) ?? new Set()).add(element));
    const hiddenToo = !isRendered(label) || label.ariaHidden === "true";
    return textAlternative(label, { ...walk, referenced: true, hiddenToo });
  });
  return texts.join(" ").trim();
}

/** The name that markup gives, short of the element's content and tooltip. */
function statedName(element, /** @type {Walk} */ walk) {
  const references = walk.referenced ? null : element.ariaLabelledByElements;
  const stated = (references?.length && fromLabels(element, references, walk)) || element.ariaLabel?.trim();
  if (stated) return stated;
  const tag = element.localName;
  const labelled = element === walk.root && !walk.referenced && labelsOf(element);
  const label = labelled?.length && fromLabels(element, labelled, { ...walk, without: element });
  if (label) return label;
  if (tag === "input" && INPUT_ROLES[element.type] === "button") {
    const own = element.type === "file" ? "" : (element.type === "image" && element.alt) || element.value;
    return own || element.title || (DEFAULT_LABELS[element.type] ?? "");
  }
  if (tag === "img" || tag === "area") return element.alt;
  if (tag === "option") return element.label;
  const caption = Object.hasOwn(CAPTIONS, tag) && element.querySelector(`:scope > ${CAPTIONS[tag]}`);
  return caption ? caption.textContent : "";
}

// `element.labels` searches the whole document each time, which is quadratic over a table of buttons.
export function labelsOf(element) {
  if (!(isField(element) || element.localName === "button") || !(element.id || element.closest("label"))) return [];
  const root = element.getRootNode();
  const all = root === document ? document.getElementsByTagName("label") : root.querySelectorAll("label");
  return all.length ? [...(element.labels ?? [])] : [];
}

function textAlternative(element, /** @type {Walk} */ walk) {
  const style = styleOf(element);
  if (element === walk.without || UNREAD_TAGS.has(element.localName)) return "";
  if (!walk.hiddenToo && isHidden(element, style)) return "";
  const role = roleOf(element);
  if (element !== walk.root && (TEXT_ROLES.has(role) || role === "slider" || element.localName === "select")) {
    return isField(element) ? ` ${heldValue(element, role)} ` : contentOf(element, style, walk);
  }
  if (!walk.referenced && NESTED_LISTS.has(role)) return "";
  const shown = walk.hiddenToo || style.visibility === "visible";
  const stated = shown && statedName(element, walk);
  if (stated) return ` ${stated} `;
  const content = contentOf(element, style, walk);
  const text = content.trim() || !shown ? content : (element.getAttribute("title") ?? content);
  return hasNoBox(style.display) ? text : ` ${text} `;
}

function contentOf(element, style, /** @type {Walk} */ walk) {
  if (element.localName === "br") return " ";
  if (element.localName === "textarea") return "";
  const shown = walk.hiddenToo || style.visibility === "visible";
  let text = "";
  for (const child of childrenOf(element)) {
    if (isElement(child)) text += textAlternative(child, walk);
    else if (shown && child.nodeType === Node.TEXT_NODE) text += drawnText(child.data, style);
  }
  return shown ? generatedText(element, "::before") + text + generatedText(element, "::after") : text;
}

export function nameOf(element, role) {
  const walk = { root: element };
  return (
    tidy(statedName(element, walk)) ||
    (NAMED_BY_CONTENT.has(role) && tidy(contentOf(element, styleOf(element), walk))) ||
    tidy(element.getAttribute("title") || element.getAttribute("placeholder") || element.ariaPlaceholder || "")
  );
}
