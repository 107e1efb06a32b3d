// Building and updating the page. Strings only ever become text nodes.

const TOAST_MS = 5000;
const ERROR_TOAST_MS = 12000;
// Controls, and the marks that would make "gpj.exe" read as "exe.jpg".
const UNSEEN = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

export const byId = (id) => document.getElementById(id);

export function plain(text) {
  return String(text).replace(UNSEEN, (mark) => `\\u${mark.codePointAt(0).toString(16).padStart(4, "0")}`);
}

/** An element: `h("p.note", {hidden: true}, "text", child)`. Empty children are left out. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    // Not as a property, where a handler that happens to return false swallows the key or click.
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element[name] = value;
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...children.filter(Boolean).map((child) => (child instanceof Node ? child : plain(child))));
  return element;
}

/** An unchanged text is left alone, so that a selection survives and a screen reader does not repeat it. */
export function setText(element, text) {
  if (element.textContent !== plain(text)) element.textContent = plain(text);
}

/**
 * A function that shows a list of items in `container`, and says whether any came or went. `create(item)` gives
 * `{node, update?, dispose?}` once for each key, so focus and half-typed text survive every update.
 */
export function keyedList(container, keyOf, create) {
  const shown = new Map();
  return (items) => {
    const wanted = new Map(items.map((item) => [keyOf(item), item]));
    let hasChanged = false;
    for (const [key, view] of shown) {
      if (wanted.has(key)) continue;
      view.dispose?.();
      view.node.remove();
      shown.delete(key);
      hasChanged = true;
    }
    let next = container.firstChild;
    for (const [key, item] of wanted) {
      if (!shown.has(key)) {
        shown.set(key, create(item));
        hasChanged = true;
      }
      const view = shown.get(key);
      if (view.node === next) next = next.nextSibling;
      else container.insertBefore(view.node, next);
      view.update?.(item);
    }
    return hasChanged;
  };
}

let toastTimer;

export function toast(text, isError = false) {
  const element = byId("toast");
  setText(element, text);
  element.classList.toggle("error", isError);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setText(element, ""), isError ? ERROR_TOAST_MS : TOAST_MS);
}

const withSeconds = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const withMinutes = new Intl.DateTimeFormat([], { timeStyle: "short", hourCycle: "h23" });
const withDay = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

export const clock = (unixTime) => withMinutes.format(unixTime * 1000);

/** The time of something that happened today, and otherwise its day. */
export function moment(unixTime) {
  const date = new Date(unixTime * 1000);
  return (date.toDateString() === new Date().toDateString() ? withSeconds : withDay).format(date);
}

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
