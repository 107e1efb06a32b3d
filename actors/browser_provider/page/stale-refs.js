// Whether a ref still stands for what the agent was shown: the same name, in a row with the same text. A list can
// recycle a row's elements for other data, and a ref must not follow them there.
import { Refusal, elementOf, findElement, forgetId, isLine, lastLines, quote, say, staleRef } from "./answers.js";
import { changeLog } from "./change-log.js";
import { isSameText } from "./compare-text.js";
import { UNREAD_TAGS, childrenOf, closest, focusedElement, isElement, isField, isWithin, parentOf,
  topmost } from "./dom.js";
import { NAME_CHARS_MAX, SUMMARY_CHARS_MAX } from "./lines.js";
import { labelsOf, nameOf } from "./names.js";
import { SECTIONS, isTypable, roleOf } from "./roles.js";
import { shorten, tidy } from "./text.js";
/** @import { Line } from "./answers.js" */
/** @import { ChangeLog } from "./change-log.js" */

const ROW_TEXT_CHARS_MAX = 1000; // more than this is a part of the page, not a row
const ROW_GROWTH_MAX = 20; // times that, for a row that has been opened since
const ROW_DEPTH_MAX = 10;
const ROWS_KEPT_MAX = 5000; // past this, those that have left the page are forgotten
const LOOKALIKES_MAX = 20; // of one kind of control in a row
const ROWS = "tr, li, article, [role=row], [role=listitem], [role=article], [role=option], [role=treeitem]";
const IDENTIFYING = /\p{L}|\d{4}/u;
const NAMED_OTHERWISE = /^(row|text|heading)$/; // their lines do not hold their accessible names

/** @type {WeakMap<Element, Line>} */
const shownLines = new WeakMap();
const rowOfElement = new WeakMap();
/** @type {Map<Element, {texts: string[], neighbours: Element[], elements: Set<Element>}>} */
const shownRows = new Map();
const editedRows = new Set(); // still the same row, but the agent has yet to hear of a change
let unshown = []; // answers of `begin`, which reach the agent only with the action's reply
let verified = new WeakSet(); // elements that this action has verified
export let actedOn = null;

/** Adds the ids of an answer's lines to `ids`. */
function idsIn(answer, ids) {
  if (isLine(answer)) answer.id && ids.push(answer.id);
  else if (answer instanceof Object) for (const part of Object.values(answer)) idsIn(part, ids);
  return ids;
}

export const shownLine = (element) => shownLines.get(element) ?? null;
/** The next diff looks again around this element, and does not report that it took the focus. */
export const actOn = (element) => (actedOn = element);

/** What the row says, in order, or null if that is too much. */
function contentOfRow(row) {
  const content = { texts: [], values: [], labels: [] };
  let room = ROW_TEXT_CHARS_MAX * (shownRows.has(row) ? ROW_GROWTH_MAX : 1);
  const keep = (text, list) => text?.trim() && (room -= text.length) > 0 && list.push(text);
  const read = (node, list) => {
    if (node.nodeType === Node.TEXT_NODE) keep(node.data, list);
    else if (!isElement(node) || UNREAD_TAGS.has(node.localName)) return;
    else if (isField(node)) keep(isTypable(node) ? node.value : "", content.values);
    else if (node.localName === "img") keep(node.alt, list);
    else
      for (const child of childrenOf(node))
        if (room > 0) read(child, node.localName === "button" ? content.labels : list);
  };
  read(row, content.texts);
  return room > 0 ? content : null;
}

/** Fields and buttons change all the time, so they count only in a row that has no other words. */
function textsOf(row) {
  const content = contentOfRow(row);
  if (!content) return null;
  const { texts, values, labels } = content;
  if (texts.some((text) => IDENTIFYING.test(text))) return texts;
  return [...texts, ...(values.length || labels.length < 2 ? values : labels)];
}

const neighboursOf = (row) =>
  [row.previousElementSibling, row.nextElementSibling].filter((other) => other?.localName === row.localName);

const signatureOf = (control) => `${control.textContent}|${control.ariaLabel}|${control.type}|${control.placeholder}`;

function memoized(compute) {
  const cache = new Map();
  return (key) => (cache.has(key) ? cache : cache.set(key, compute(key))).get(key);
}

/** Finds the rows of one reply's elements, which share most of their ancestors. */
class RowFinder {
  texts = memoized(textsOf);
  isMarked = memoized((element) => element.matches(ROWS));
  parent = memoized(parentOf);

  /** The signatures of the controls with one tag in a row's neighbours. A control with the same one needs its row. */
  lookalikes = memoized((row) =>
    memoized((tag) => {
      const lists = neighboursOf(row).map((other) => other.getElementsByTagName(tag));
      const controls = lists.flatMap((list) => (list[LOOKALIKES_MAX] ? [] : [...list]));
      return new Set(controls.filter((control) => !labelsOf(control).length).map(signatureOf));
    }),
  );

  /** The smallest row that says more than the element does. */
  rowOf(element) {
    if (this.isMarked(element)) return roleOf(element) === "row" && this.texts(element) ? element : null;
    const [own, signature] = [element.textContent, signatureOf(element)];
    for (let row = this.parent(element), depth = 0; row && depth < ROW_DEPTH_MAX; row = this.parent(row), depth++) {
      if (!this.isMarked(row) && !this.lookalikes(row)(element.localName).has(signature)) continue;
      const texts = this.texts(row);
      if (!texts) return null;
      // A cell or a group of links that reads the same beside it, such as "Edit Delete", names nothing.
      const readsTheSame = (other) => this.texts(other)?.join() === texts.join();
      const isFiller = !this.isMarked(row) && neighboursOf(row).every(readsTheSame);
      if (!isFiller && texts.some((text) => !own.includes(text))) return row;
    }
    return null;
  }
}

function rememberRow(row, texts = textsOf(row)) {
  const elements = shownRows.get(row)?.elements ?? new Set();
  shownRows.set(row, { texts: texts ?? [], neighbours: neighboursOf(row), elements });
  editedRows.delete(row);
}

function saysTheSame(row) {
  const others = () => neighboursOf(row).map((other) => textsOf(other) ?? []);
  return isSameText(shownRows.get(row).texts, textsOf(row) ?? [], others);
}

/**
 * An edit leaves a row's neighbours alone, and leaves it the first words that tell it from them, if only in a field.
 * Where the agent has acted in the row, any such words will do: the first may be a status. Recycling does neither.
 */
function isRowRecycled(row) {
  if (saysTheSame(row)) return false;
  const { texts, neighbours } = shownRows.get(row);
  if (neighbours.some((other) => !other.isConnected || (shownRows.has(other) && !saysTheSame(other)))) return true;
  const beside = neighbours.map((other) => textsOf(other) ?? []);
  const isCommon = (text) => beside.length && beside.every((list) => list.includes(text));
  const own = texts.filter((text) => IDENTIFYING.test(text) && !isCommon(text));
  const present = Object.values(contentOfRow(row) ?? {}).flat().map(tidy);
  const wasActedIn = beside.length && actedOn && isWithin(actedOn, row);
  return !own.slice(0, wasActedIn ? undefined : 1).some((text) => present.includes(tidy(text)));
}

export const isRecycled = (element) => rowOfElement.has(element) && isRowRecycled(rowOfElement.get(element));

/** Its elements are listed again under new ids, so the refs that they had stay stale. */
function retireRefs(row, { touched }) {
  for (const element of shownRows.get(row).elements) {
    forgetId(element);
    rowOfElement.delete(element);
    shownLines.delete(element);
    touched.add(element);
  }
  shownRows.delete(row);
  editedRows.delete(row);
}

/** Before lines are read: look at the rows that this log of mutations points at. */
export function checkRows(/** @type {ChangeLog} */ changed) {
  if (!shownRows.size) return;
  const rows = new Set(changed.overflowed ? shownRows.keys() : []);
  const note = (element) => void (shownRows.has(element) && rows.add(element));
  for (const node of changed.touched) closest(node, note);
  for (const added of topmost(changed.added)) [added, ...added.querySelectorAll("*")].forEach(note);
  const recycled = [...rows].filter(isRowRecycled);
  if (shownRows.size > ROWS_KEPT_MAX) recycled.push(...[...shownRows.keys()].filter((row) => !row.isConnected));
  for (const row of rows) editedRows.add(row);
  for (const row of new Set(recycled)) retireRefs(row, changed);
}

/** Typing into a row's field does not make the row's refs stale. */
export function onFieldInput() {
  closest(focusedElement(), (above) => void (shownRows.has(above) && rememberRow(above)));
}

/** `answer` is JSON on its way to the provider. If not `isShown`, the agent sees it with the next answer that is. */
export function noteShown(answer, isShown) {
  unshown.push(answer);
  if (!isShown) return;
  const finder = new RowFinder();
  for (const row of editedRows) rememberRow(row, finder.texts(row));
  for (const id of idsIn(unshown, [])) {
    const element = findElement(id);
    if (!lastLines.has(element)) continue;
    shownLines.set(element, lastLines.get(element));
    const row = SECTIONS.has(lastLines.get(element).role) ? null : finder.rowOf(element);
    shownRows.get(rowOfElement.get(element))?.elements.delete(element);
    rowOfElement.delete(element);
    if (!row) continue;
    if (!shownRows.has(row)) rememberRow(row, finder.texts(row));
    shownRows.get(row).elements.add(element);
    rowOfElement.set(element, row);
  }
  unshown = [];
}

function hasShownName(element) {
  const shown = shownLines.get(element);
  const name = shown && !NAMED_OTHERWISE.test(shown.role) && nameOf(element, shown.role);
  if (!name) return true;
  if (shown.name.endsWith("…") && name.startsWith(shown.name.slice(0, -1))) return true;
  const [was, is] = [shown.name, shorten(name, NAME_CHARS_MAX)];
  const prices = (text) => text.match(/\p{Sc} ?[\d.,]+|[\d.,]+ ?\p{Sc}/gu)?.join();
  return was.startsWith("<") || (prices(was) === prices(is) && isSameText([was], [is], () => []));
}

export function forgetLastAction() {
  verified = new WeakSet();
  actedOn = null;
}

/** The element to act on. After the first time in an action, the action's own effects on it do not count. */
export function verifiedElement(id) {
  const element = elementOf(id);
  if (isRecycled(element)) {
    retireRefs(rowOfElement.get(element), changeLog);
    throw staleRef();
  }
  if (verified.has(element)) return element;
  const advice = "Look at the page again before you act on it.";
  if (!hasShownName(element)) {
    const { name, role } = shownLines.get(element);
    const [was, is] = [name, nameOf(element, role)].map((text) => quote(shorten(text, SUMMARY_CHARS_MAX)));
    throw new Refusal("STALE_REF", say`That ${role} read ${was}, and now reads ${is}. ${advice}`);
  }
  if (rowOfElement.has(element) && !saysTheSame(rowOfElement.get(element)))
    throw new Refusal("STALE_REF", `That element's row has changed since you saw it. ${advice}`);
  verified.add(element);
  return element;
}
