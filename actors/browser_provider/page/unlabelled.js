// What a page does not declare: things to click that have no role, and icons that have no name.
import { boxOf, childrenOf, descendant, isElement, isPage, isRendered, parentOf, styleOf, wordSet } from "./dom.js";
import { nameOf } from "./names.js";
import { NAMED_SECTIONS, SECTIONS, isControl, roleOf } from "./roles.js";
import { shorten } from "./text.js";

const MARKUP_CHARS_MAX = 80;
const ICON_SIDE_MIN_PX = 6;
const CLICK_CURSORS = wordSet("pointer grab move");
const LISTS = "ul, ol, menu, tbody, [role=list]";

// Elements that the page's hook saw being given a click handler.
export const clickHandled = new WeakSet();

const listens = (element) => clickHandled.has(element) || element.hasAttribute("onclick");
const isTarget = (element) => isControl(element) || listens(element);
const setsCursor = (element, style) =>
  CLICK_CURSORS.has(style.cursor) && styleOf(parentOf(element) ?? element).cursor !== style.cursor;

/** Whether a handler or a cursor on the element is meant for each of its children. */
function isList(element) {
  if (element.matches(LISTS)) return element.childElementCount > 0;
  const first = element.firstElementChild;
  const kind = first?.classList[0];
  const second = first?.nextElementSibling;
  const alike = (next) => next?.classList[0] === kind && /\S/.test(next.textContent);
  if (!kind || ![second, second?.nextElementSibling, element.lastElementChild].every(alike)) return false;
  return boxOf(first).bottom <= boxOf(second).top + 1; // side by side, they are a row's cells
}

/** Whether all that the element shows belongs to things inside it that have lines of their own. */
function onlyWraps(element) {
  let wraps = false;
  const showsItsOwn = (node) => {
    if (!isElement(node)) return node.nodeType === Node.TEXT_NODE && /[^\s\u200b]/.test(node.data);
    if (node.localName === "style" || node.ariaHidden === "true" || !isRendered(node)) return false;
    if (!isTarget(node) && !SECTIONS.has(roleOf(node)))
      return node.localName === "img" || childrenOf(node).some(showsItsOwn);
    wraps = true;
    return false;
  };
  return !childrenOf(element).some(showsItsOwn) && wraps;
}

function labelsAControl(element) {
  if (element.localName !== "label") return false;
  const { control, id } = element;
  return control || (id && element.getRootNode().querySelector(`[aria-labelledby~="${CSS.escape(id)}"]`));
}

// Panels and code blocks take the focus only so that keys can scroll them.
const takesFocus = (element) =>
  element.getAttribute("tabindex") === "0" && element.localName !== "pre" && !NAMED_SECTIONS.has(roleOf(element));

/** Whether an element without a control's role still invites a click or a drag. */
export function isClickable(element, style) {
  if (isPage(element)) return false;
  if (element.getAttribute("draggable") === "true") return true;
  const parent = parentOf(element);
  const isListItem = () => !isPage(parent) && !isControl(parent) && isList(parent);
  const inheritsCursor = () => CLICK_CURSORS.has(style.cursor) && setsCursor(parent, styleOf(parent));
  const pointed = setsCursor(element, style) || (inheritsCursor() && isListItem());
  if (!pointed && !listens(element) && !takesFocus(element) && !(listens(parent) && isListItem())) return false;
  if (labelsAControl(element) || isList(element)) return false;
  // A handler on something that holds other targets only listens on their behalf.
  const standsAlone = (inner) =>
    isTarget(inner) || SECTIONS.has(roleOf(inner)) || roleOf(inner) === "row" || setsCursor(inner, styleOf(inner));
  return pointed ? !onlyWraps(element) : !descendant(element, standsAlone);
}

/** An icon to click that the page hides from screen readers alone, such as a data grid's filter button. */
export function isHiddenButton(element, style) {
  if (element.ariaHidden !== "true" || element.inert || style.cursor !== "pointer" || style.opacity === "0")
    return false;
  return listens(element) && isRendered(element) && !element.textContent.trim();
}

function isIcon(element) {
  if (!isRendered(element)) return false;
  const box = element.getBoundingClientRect();
  if (box.width < ICON_SIDE_MIN_PX || box.height < ICON_SIDE_MIN_PX) return false;
  if (element.localName === "img") return !element.hasAttribute("alt");
  const style = styleOf(element);
  if (style.opacity === "0") return false;
  if (element.localName === "svg" || /url\(/.test(style.backgroundImage + style.maskImage)) return true;
  return /\p{Co}/u.test(getComputedStyle(element, "::before").content); // an icon font
}

/** An icon with words on both sides stands for a word. At either end it only decorates them. */
export function isIconInSentence(element) {
  if (element.firstChild && element.localName !== "svg") return false;
  const isWords = (node) => node?.nodeType === Node.TEXT_NODE && /\p{L}/u.test(node.data);
  return isWords(element.previousSibling) && isWords(element.nextSibling) && !element.alt && isIcon(element);
}

/** What a table cell without text shows, such as a tick. Controls in it have their own lines. */
export function iconIn(cell) {
  const icon = descendant(cell, (inner) => isTarget(inner) || isIcon(inner));
  return icon && !isTarget(icon) && styleOf(icon).cursor !== "pointer" ? nameOf(icon, "img") || markupOf(icon) : "";
}

function selectorOf(element, classesMax) {
  const classes = [...element.classList].slice(0, classesMax).map((name) => `.${name}`);
  return `${element.id && `#${element.id}`}${classes.join("")}`;
}

/** For something without words, such as an icon: what its markup says about it. */
export function markupOf(element) {
  const image = element.localName === "img" ? element : element.querySelector("img");
  const icon = element.querySelector("i[class], svg[class], svg[data-testid], [class*=icon]");
  const inner =
    (image?.src.startsWith("http") && new URL(image.src).pathname.split("/").at(-1)) ||
    element.querySelector("use")?.href.baseVal.split("#").at(-1) ||
    (icon && (icon.dataset.testid ?? selectorOf(icon, 3)));
  const own = selectorOf(element, inner ? 1 : 3);
  const parent = element.parentElement;
  const outer = !own && !inner && parent && !isPage(parent) && selectorOf(parent, 2);
  const markup = `<${element.localName}${own}${inner ? ` ${inner}` : ""}${outer ? ` in ${outer}` : ""}>`;
  return shorten(markup, MARKUP_CHARS_MAX);
}
