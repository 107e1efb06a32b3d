// Accessible names (https://www.w3.org/TR/accname-1.2/), and the visible text of an element.
/* global INPUT_ROLES, TEXT_ROLES, UNREAD_TAGS, childrenOf, descendant, heldValue, isElement, isField, isInline,
   isRendered, roleOf, runsOn, styleOf, tidy, words */
/* exported NAMED_BY_CONTENT, isCollapsed, isHidden, isUnseen, labelsOf, masksText, nameOf, namedBy, showsText, textOf,
   transformed */

const NAMED_BY_CONTENT = words(
  "button checkbox clickable gridcell heading link menuitem menuitemcheckbox menuitemradio option radio switch tab treeitem",
);
const CAPTIONS = { fieldset: "legend", table: "caption", svg: "title" };
const DEFAULT_LABELS = { submit: "Submit", reset: "Reset", image: "Submit", file: "Choose File" };
const NESTED_LISTS = words("group menu");

// For each label, the elements that it names: their lines change when it does.
const namedBy = new WeakMap();

// Each reading of a style costs a call into the browser, so a caller that has the display passes it on.
function isHidden(element, style, display = style.display) {
  if (display === "none" || element.ariaHidden === "true" || element.inert) return true;
  return UNREAD_TAGS.has(element.localName);
}

const masksText = ({ webkitTextSecurity }) => !!webkitTextSecurity && webkitTextSecurity !== "none";

/** The text as it is drawn. */
function transformed(text, style) {
  if (masksText(style)) return text.replace(/\S/gu, "•");
  const transform = style.textTransform;
  if (transform === "uppercase") return text.toUpperCase();
  if (transform === "capitalize") return text.replace(/(?<=^|\s)\p{Ll}/gu, (letter) => letter.toUpperCase());
  return transform === "lowercase" ? text.toLowerCase() : text;
}

function generated(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  const content = style.content;
  if (!content.includes('"') || style.display === "none") return "";
  const spoken = content
    .replace(/url\(".*?"\)/g, "")
    .split(/ \/ (?=")/)
    .at(-1);
  const text = [...spoken.matchAll(/"((?:[^"\\]|\\.)*)"/g)].map((match) => match[1]).join("");
  const plain = text.replace(/\\[0-9a-f]+ ?|\p{Co}/gu, "").replace(/\\(.)/g, "$1"); // \p{Co}: icon fonts
  return isInline(style.display) ? plain : ` ${plain} `;
}

function fromLabels(element, labels, walk) {
  const texts = labels.map((label) => {
    namedBy.set(label, (namedBy.get(label) ?? new Set()).add(element));
    return alternative(label, {
      ...walk,
      referenced: true,
      hiddenToo: !isRendered(label) || label.ariaHidden === "true",
    });
  });
  return texts.join(" ").trim();
}

/** The name that markup gives, short of the element's content and tooltip. */
function statedName(element, walk) {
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
function labelsOf(element) {
  if (!(isField(element) || element.localName === "button") || !(element.id || element.closest("label"))) return [];
  const root = element.getRootNode();
  const all = root === document ? document.getElementsByTagName("label") : root.querySelectorAll("label");
  return all.length ? [...(element.labels ?? [])] : [];
}

function alternative(element, walk) {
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
  return runsOn(style.display) ? text : ` ${text} `;
}

function contentOf(element, style, walk) {
  if (element.localName === "br") return " ";
  if (element.localName === "textarea") return "";
  const shown = walk.hiddenToo || style.visibility === "visible";
  let text = "";
  for (const child of childrenOf(element)) {
    if (isElement(child)) text += alternative(child, walk);
    else if (shown && child.nodeType === Node.TEXT_NODE) text += transformed(child.data, style);
  }
  return shown ? generated(element, "::before") + text + generated(element, "::after") : text;
}

function nameOf(element, role) {
  const walk = { root: element };
  return (
    tidy(statedName(element, walk)) ||
    (NAMED_BY_CONTENT.has(role) && tidy(contentOf(element, styleOf(element), walk))) ||
    tidy(element.getAttribute("title") || element.getAttribute("placeholder") || element.ariaPlaceholder || "")
  );
}

/** Whether styles squeeze the element, and all in it, out of sight. */
function isCollapsed(element, style, display = style.display) {
  if (runsOn(display)) return false;
  if (style.contentVisibility === "hidden") return true;
  if (style.overflow === "visible") return false;
  if (element === document.body || element === document.documentElement) return false;
  if (element.clientHeight && element.clientWidth) return false;
  const escapes = (inner) =>
    styleOf(inner).position === "fixed" ||
    (inner.offsetParent && !element.contains(inner.offsetParent) && styleOf(inner).position === "absolute");
  return !isField(element) && !descendant(element, escapes);
}

const isUnseen = (element, style, display = style.display) =>
  isHidden(element, style, display) || style.opacity === "0" || isCollapsed(element, style, display);

const showsText = (style) => style.visibility === "visible" && style.fontSize !== "0px";

/** What a person reads in the element. */
function textOf(element) {
  const read = (parent) => {
    const style = styleOf(parent);
    const { display } = style;
    if (isField(parent) || isUnseen(parent, style, display)) return "";
    if (parent.localName === "br") return " ";
    if (parent.localName === "img") return ` ${parent.alt} `;
    let text = "";
    for (const child of childrenOf(parent)) {
      if (isElement(child)) text += read(child);
      else if (child.nodeType === Node.TEXT_NODE && showsText(style)) text += transformed(child.data, style);
    }
    return runsOn(display) ? text : ` ${text} `;
  };
  return tidy(read(element));
}
