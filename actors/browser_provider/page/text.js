// Text: tidying and cutting strings, and reading what a person can see in an element.
import { UNREAD_TAGS, childrenOf, descendant, hasNoBox, isElement, isField, isPage, styleOf } from "./dom.js";

export const tidy = (text) => text.replace(/[\s\u200b]+/g, " ").trim();
export const unspaced = (text) => text.replace(/\s+/g, "");
const firstChars = (text, chars) => text.slice(0, chars).replace(/\p{Cs}$/u, ""); // never half a surrogate pair
export const shorten = (text, chars) => (text.length > chars ? `${firstChars(text, chars)}…` : text);
export const folded = (text) => tidy(text).toLowerCase();

/** Split long text, at a line break or a space where there is one. */
export function splitText(text, chars) {
  const parts = [];
  let start = 0;
  while (text.length - start > chars) {
    const part = firstChars(text.slice(start), chars);
    const gap = [part.lastIndexOf("\n"), part.lastIndexOf(" ")].find((index) => index > chars / 2);
    parts.push(part.slice(0, gap));
    start += gap ? gap + 1 : part.length;
  }
  return [...parts, text.slice(start)];
}

// Reading a style costs a call into the browser, so a caller that already has `display` passes it in.
export function isHidden(element, style, display = style.display) {
  if (display === "none" || element.ariaHidden === "true" || element.inert) return true;
  return UNREAD_TAGS.has(element.localName);
}

export const masksText = ({ webkitTextSecurity }) => !!webkitTextSecurity && webkitTextSecurity !== "none";

/** The text as it is drawn. */
export function drawnText(text, style) {
  if (masksText(style)) return text.replace(/\S/gu, "•");
  const transform = style.textTransform;
  if (transform === "uppercase") return text.toUpperCase();
  if (transform === "capitalize") return text.replace(/(?<=^|\s)\p{Ll}/gu, (letter) => letter.toUpperCase());
  return transform === "lowercase" ? text.toLowerCase() : text;
}

/** Whether styles squeeze the element, and all in it, out of sight. */
export function isCollapsed(element, style, display = style.display) {
  if (hasNoBox(display)) return false;
  if (style.contentVisibility === "hidden") return true;
  if (style.overflow === "visible" || isPage(element)) return false;
  if (element.clientHeight && element.clientWidth) return false;
  const escapes = (inner) =>
    styleOf(inner).position === "fixed" ||
    (inner.offsetParent && !element.contains(inner.offsetParent) && styleOf(inner).position === "absolute");
  return !isField(element) && !descendant(element, escapes);
}

export const isUnseen = (element, style, display = style.display) =>
  isHidden(element, style, display) || style.opacity === "0" || isCollapsed(element, style, display);
export const showsText = (style) => style.visibility === "visible" && style.fontSize !== "0px";

/** What a person reads in the element. */
export function textOf(element) {
  const read = (parent) => {
    const style = styleOf(parent);
    const { display } = style;
    if (isField(parent) || isUnseen(parent, style, display)) return "";
    if (parent.localName === "br") return " ";
    if (parent.localName === "img") return ` ${parent.alt} `;
    let text = "";
    for (const child of childrenOf(parent)) {
      if (isElement(child)) text += read(child);
      else if (child.nodeType === Node.TEXT_NODE && showsText(style)) text += drawnText(child.data, style);
    }
    return hasNoBox(display) ? text : ` ${text} `;
  };
  return tidy(read(element));
}
