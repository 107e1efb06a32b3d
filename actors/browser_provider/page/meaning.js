// What a ref means: the name that the agent was told, and what the element's row said. A list can give a row's
// elements to other data, and a ref must not follow them there.
/* global Line, say, NAME_CHARS_MAX, Refusal, SECTIONS, SUMMARY_CHARS_MAX, UNREAD_TAGS, actedOn, childrenOf, closest, elementOf, elementOfId,
   focusedElement, idOfElement, isElement, isField, isSameText, isTypable, isWithin, labelsOf, log, nameOf, parentOf,
   quote, roleOf, shorten, staleRef, tidy, topmost */
/* exported toldLine, checkRows, forgetChecks, isRecycled, meantBy, noteLine, noteTold, onFieldInput */

const ROW_TEXT_CHARS_MAX = 1000; // more than this is a part of the page, not a row
const ROW_GROWTH_MAX = 20; // times that, for a row that has been opened since
const ROW_DEPTH_MAX = 10;
const ROWS_KEPT_MAX = 5000; // past this, those that have left the page are forgotten
const TWINS_MAX = 20; // of one kind of control in a row
const ROWS = "tr, li, article, [role=row], [role=listitem], [role=article], [role=option], [role=treeitem]";
const NAMING = /\p{L}|\d{4}/u;
const NAMED_OTHERWISE = /^(row|text|heading)$/; // their lines do not hold their accessible names

const lastLines = new WeakMap(); // element → its newest line, which the agent may not have been told
const toldNames = new WeakMap(); // element → the role and name that it was told
const rowOfElement = new WeakMap();
const toldRows = new Map(); // row → { texts, neighbours, elements }
const editedRows = new Set(); // still the same row, but the agent has yet to hear of a change
let untold = []; // answers of `begin`, which reach the agent only with the action's reply
let checked = new WeakSet();

const linesIn = (answer) =>
  answer instanceof Line ? [answer] : answer instanceof Object ? Object.values(answer).flatMap(linesIn) : [];

const toldLine = (element) => toldNames.get(element) ?? null;
const noteLine = (line) => lastLines.set(line.element, line);

/** What the row says, in order, or null if that is too much. */
function contentOfRow(row) {
  const content = { texts: [], values: [], labels: [] };
  let room = ROW_TEXT_CHARS_MAX * (toldRows.has(row) ? ROW_GROWTH_MAX : 1);
  const keep = (text, list) => text?.trim() && (room -= text.length) > 0 && list.push(text);
  const read = (node, list) => {
    if (node.nodeType === Node.TEXT_NODE) keep(node.data, list);
    else if (!isElement(node) || UNREAD_TAGS.has(node.localName)) return;
    else if (isField(node)) keep(isTypable(node) ? node.value : "", content.values);
    else if (node.localName === "img") keep(node.alt, list);
    else for (const child of childrenOf(node)) if (room > 0) read(child, node.localName === "button" ? content.labels : list);
  };
  read(row, content.texts);
  return room > 0 ? content : null;
}

/** Fields and buttons change all the time, so they count only in a row that has no other words. */
function textsOf(row) {
  const content = contentOfRow(row);
  if (!content) return null;
  const { texts, values, labels } = content;
  if (texts.some((text) => NAMING.test(text))) return texts;
  return [...texts, ...(values.length || labels.length < 2 ? values : labels)];
}

const neighboursOf = (row) =>
  [row.previousElementSibling, row.nextElementSibling].filter((other) => other?.localName === row.localName);

const looksOf = (control) => `${control.textContent}|${control.ariaLabel}|${control.type}|${control.placeholder}`;

function remembering(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

/** Finds the rows of one reply's elements, which share most of their ancestors. */
class RowFinder {
  texts = remembering(textsOf);
  isMarked = remembering((element) => element.matches(ROWS));
  parent = remembering(parentOf);

  /** The looks of the controls of one kind in an element's neighbours. Only its place tells a twin from them. */
  twins = remembering((row) =>
    remembering((tag) => {
      const lists = neighboursOf(row).map((other) => other.getElementsByTagName(tag));
      const controls = lists.flatMap((list) => (list[TWINS_MAX] ? [] : [...list]));
      return new Set(controls.filter((control) => !labelsOf(control).length).map(looksOf));
    }),
  );

  /** The smallest row that says more than the element does. */
  rowOf(element) {
    if (this.isMarked(element)) return roleOf(element) === "row" && this.texts(element) ? element : null;
    const [own, looks] = [element.textContent, looksOf(element)];
    for (let row = this.parent(element), depth = 0; row && depth < ROW_DEPTH_MAX; row = this.parent(row), depth++) {
      if (!this.isMarked(row) && !this.twins(row)(element.localName).has(looks)) continue;
      const texts = this.texts(row);
      if (!texts) return null;
      // A cell or a group of links that reads the same beside it, such as "Edit Delete", names nothing.
      const isFiller = !this.isMarked(row) && neighboursOf(row).every((other) => this.texts(other)?.join() === texts.join());
      if (!isFiller && texts.some((text) => !own.includes(text))) return row;
    }
    return null;
  }
}

function retell(row, texts = textsOf(row)) {
  const elements = toldRows.get(row)?.elements ?? new Set();
  toldRows.set(row, { texts: texts ?? [], neighbours: neighboursOf(row), elements });
  editedRows.delete(row);
}

function saysTheSame(row) {
  const others = () => neighboursOf(row).map((other) => textsOf(other) ?? []);
  return isSameText(toldRows.get(row).texts, textsOf(row) ?? [], others);
}

/**
 * An edit leaves a row's neighbours alone, and leaves it the first words that tell it from them, if only in a field.
 * Where the agent has acted in the row, any such words will do: the first may be a status. Recycling does neither.
 */
function isRowRecycled(row) {
  if (saysTheSame(row)) return false;
  const { texts, neighbours } = toldRows.get(row);
  if (neighbours.some((other) => !other.isConnected || (toldRows.has(other) && !saysTheSame(other)))) return true;
  const beside = neighbours.map((other) => textsOf(other) ?? []);
  const own = texts.filter((text) => NAMING.test(text) && !(beside.length && beside.every((list) => list.includes(text))));
  const present = Object.values(contentOfRow(row) ?? {}).flat().map(tidy);
  const wasActedIn = beside.length && actedOn && isWithin(actedOn, row);
  return !own.slice(0, wasActedIn ? undefined : 1).some((text) => present.includes(tidy(text)));
}

const isRecycled = (element) => rowOfElement.has(element) && isRowRecycled(rowOfElement.get(element));

/** Its elements are listed again under new ids, so the refs that they had stay stale. */
function retire(row, { touched }) {
  for (const element of toldRows.get(row).elements) {
    elementOfId.delete(idOfElement.get(element));
    for (const known of [idOfElement, rowOfElement, toldNames]) known.delete(element);
    touched.add(element);
  }
  toldRows.delete(row);
  editedRows.delete(row);
}

/** Before lines are read: look at the rows that this log of mutations points at. */
function checkRows(changed) {
  if (!toldRows.size) return;
  const rows = new Set(changed.overflowed ? toldRows.keys() : []);
  const note = (element) => void (toldRows.has(element) && rows.add(element));
  for (const node of changed.touched) closest(node, note);
  for (const added of topmost(changed.added)) [added, ...added.querySelectorAll("*")].forEach(note);
  const recycled = [...rows].filter(isRowRecycled);
  if (toldRows.size > ROWS_KEPT_MAX) recycled.push(...[...toldRows.keys()].filter((row) => !row.isConnected));
  for (const row of rows) editedRows.add(row);
  for (const row of new Set(recycled)) retire(row, changed);
}

/** What is typed into a row's field is no news to whoever typed it. */
function onFieldInput() {
  closest(focusedElement(), (above) => void (toldRows.has(above) && retell(above)));
}

/** `answer` is JSON on its way to the provider. Unless `isShown`, the agent gets it only with the next that is. */
function noteTold(answer, isShown) {
  untold.push(answer);
  if (!isShown) return;
  const finder = new RowFinder();
  for (const row of editedRows) retell(row, finder.texts(row));
  for (const { id } of linesIn(untold)) {
    const element = elementOfId.get(id)?.deref();
    if (!lastLines.has(element)) continue;
    toldNames.set(element, lastLines.get(element));
    const row = SECTIONS.has(lastLines.get(element).role) ? null : finder.rowOf(element);
    toldRows.get(rowOfElement.get(element))?.elements.delete(element);
    rowOfElement.delete(element);
    if (!row) continue;
    if (!toldRows.has(row)) retell(row, finder.texts(row));
    toldRows.get(row).elements.add(element);
    rowOfElement.set(element, row);
  }
  untold = [];
}

function hasToldName(element) {
  const told = toldNames.get(element);
  const name = told && !NAMED_OTHERWISE.test(told.role) && nameOf(element, told.role);
  if (!name) return true;
  if (told.name.endsWith("…") && name.startsWith(told.name.slice(0, -1))) return true;
  const [was, is] = [told.name, shorten(name, NAME_CHARS_MAX)];
  const prices = (text) => text.match(/\p{Sc} ?[\d.,]+|[\d.,]+ ?\p{Sc}/gu)?.join();
  return was.startsWith("<") || (prices(was) === prices(is) && isSameText([was], [is], () => []));
}

const forgetChecks = () => (checked = new WeakSet());

/** The element to act on. After the first time in an action, the action's own effects on it do not count. */
function meantBy(id) {
  const element = elementOf(id);
  if (isRecycled(element)) {
    retire(rowOfElement.get(element), log);
    throw staleRef();
  }
  if (checked.has(element)) return element;
  const advice = "Look at the page again before you act on it.";
  if (!hasToldName(element)) {
    const { name, role } = toldNames.get(element);
    const [was, is] = [name, nameOf(element, role)].map((text) => quote(shorten(text, SUMMARY_CHARS_MAX)));
    throw new Refusal("STALE_REF", say`That ${role} read ${was}, and now reads ${is}. ${advice}`);
  }
  if (rowOfElement.has(element) && !saysTheSame(rowOfElement.get(element)))
    throw new Refusal("STALE_REF", `That element's row has changed since you saw it. ${advice}`);
  checked.add(element);
  return element;
}
