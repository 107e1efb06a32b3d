// Bounded reading. A reading is a stack of lines and unopened blocks, and a cursor is what is left of that stack,
// so following cursors gives every line once.
import { Refusal, elementOf, idOf, isLine, nodeOf } from "./answers.js";
import { blockCache, openBlock, openBlocksTo, rootBlock } from "./blocks.js";
import { boxOf, closest, focusedElement, inRoots, isElement, isRendered, styleOf, topmost } from "./dom.js";
import { SUMMARY_CHARS_MAX, TEXT_CHARS_MAX, VALUE_CHARS_MAX, lineOf, textLines } from "./lines.js";
import { expandMarkdown } from "./markdown.js";
import { POPUPS, heldValue, isModal, roleOf } from "./roles.js";
import { shorten, textOf } from "./text.js";
/** @import { Line } from "./answers.js" */
/** @import { Items } from "./lines.js" */

const READINGS_KEPT_MAX = 200;
const OUTLINE_BYTES_MAX = 1200;
const OUTLINE_MARK_BYTES = 12;
const REF_EXTRA_BYTES = 3; // a session's ref can be longer than the id that stands for it here
const SIDEBARS = "nav, aside, [role=navigation], [role=complementary]";

/**
 * @typedef {{stack: Items, above: Items, hoisted: Set<Line | Element>, markdown: boolean, fromViewport?: boolean,
 *   wraps?: boolean, wrappedAbove?: boolean}} Reading
 * @type {Map<number, Reading>}
 */
const readings = new Map();
let lastReading = 0;
const justRead = new Map(); // within one call, so that trying whether the page fits costs nothing extra

/** What is above the viewport can wait for a cursor, and so can the tail of a long sidebar. */
function canWait(item) {
  const node = nodeOf(item);
  if (!node.isConnected || (isLine(item) && blockCache.has(node))) return false; // its block reaches into the viewport
  const box = boxOf(node);
  if (box.top > innerHeight)
    return closest(node, (element) => element.matches(SIDEBARS)) !== null && !closest(node, isArticle);
  if (!box.height || box.bottom > 0) return false;
  return !(isElement(node) && box.top + node.scrollHeight > 0 && styleOf(node).overflow === "visible");
}

const isArticle = (element) => element.matches("main, article, [role=main]");

/** Open dialogs, alerts and banners, which matter wherever they stand in the markup. */
function urgentBlocks() {
  const pinned = [...(document.body?.children ?? [])].filter(
    (child) => styleOf(child).position === "fixed" && child.textContent.length < TEXT_CHARS_MAX,
  );
  const shown = [...inRoots(POPUPS), ...pinned].filter((one) => isRendered(one) && openBlocksTo(one) === one);
  return topmost(new Set(shown)).sort((a, b) => isModal(b) - isModal(a));
}

/** What a ref's scope holds: all of a long value or list, or a heading with what follows it. */
function scopeOf(element) {
  const role = roleOf(element);
  if (element.localName === "select")
    return [lineOf(element, role), ...[...element.options].map((option) => lineOf(option, "option"))];
  const value = heldValue(element, role);
  if (value.length > VALUE_CHARS_MAX) return [lineOf(element, role), ...textLines(value, element)];
  openBlocksTo(element);
  return role === "heading" ? sectionOf(element) : [element];
}

function sectionOf(heading) {
  let start = heading;
  while (!start.nextElementSibling && start.parentElement && start.parentElement !== document.body)
    start = start.parentElement;
  const ends = (element) => /^h[1-6]$/.test(element.localName) && element.localName <= heading.localName;
  const section = [heading];
  for (let next = start.nextElementSibling; next && !ends(next); next = next.nextElementSibling) section.push(next);
  return section;
}

/** Take lines off the reading's stack until the budget is spent or a frame comes up. */
function advance(/** @type {Reading} */ reading, budget, limit = Infinity) {
  const { stack, above, hoisted, markdown } = reading;
  const focused = focusedElement();
  const lines = [];
  let bytes = 0;
  let row = null; // the last row that did not open this reply, with the lines taken from it on
  while (stack.length || above.length) {
    if (!stack.length) {
      if (!reading.wraps) break;
      reading.wrappedAbove = isAbove(nodeOf(above[0]));
      stack.push(...above.splice(0).reverse());
      reading.fromViewport = false;
    }
    const item = stack.pop();
    if (reading.fromViewport && canWait(item)) {
      above.push(item);
    } else if (!isLine(item)) {
      const items = markdown ? expandMarkdown(item) : (justRead.get(item) ?? openBlock(item));
      justRead.set(item, items);
      for (let index = items.length; index--;) if (!hoisted.has(items[index])) stack.push(items[index]);
    } else if (item.node.isConnected) {
      const line = item.withFocus(focused);
      const size = line.bytes + 1 + (item.element ? REF_EXTRA_BYTES : 0);
      if (bytes + size > budget || lines.length === limit) {
        stack.push(item);
        if (row && closest(item.node, (above) => above === row.taken[0].node)) {
          stack.push(...row.taken.toReversed());
          lines.length -= row.taken.length;
          bytes = row.bytesBefore;
        }
        break;
      }
      if (item.role === "row" && lines.length) row = { taken: [], bytesBefore: bytes };
      row?.taken.push(item);
      bytes += size;
      lines.push(line);
      if (item.role === "iframe") return { lines, bytes, frame: idOf(item.node) };
    }
  }
  return { lines, bytes, frame: null };
}

function isAbove(node) {
  const box = node.isConnected && boxOf(node);
  return box && box.height > 0 && box.bottom <= 0;
}

/** The unread headings: those below, then those above, each with the nearest first. */
function outlineOf(/** @type {Reading} */ reading) {
  const waiting = new Set([...reading.stack, ...reading.above]);
  const headings = inRoots("h1, h2, h3, [role=heading]").filter(
    (heading) => closest(heading, (above) => waiting.has(above)) && isRendered(heading),
  );
  const major = headings.filter((heading) => heading.localName !== "h3");
  const lines = [];
  let bytes = 0;
  const listed = major.length > 5 ? major : headings;
  const above = new Set(reading.above.length ? listed.filter(isAbove).reverse() : []);
  for (const heading of [...listed.filter((one) => !above.has(one)), ...above]) {
    const line = lineOf(heading, "heading", { name: shorten(textOf(heading), SUMMARY_CHARS_MAX) });
    if ((bytes += line.bytes + OUTLINE_MARK_BYTES) > OUTLINE_BYTES_MAX) break;
    lines.push([above.has(heading) ? "above" : "below", line]);
  }
  return lines;
}

const newReading = (items, markdown) => ({ stack: items.toReversed(), above: [], hoisted: new Set(), markdown });

/** Whether the whole page fits, counting on through its frames. */
export function pageFits(budget) {
  const reading = newReading([rootBlock()], false);
  for (let part; (part = advance(reading, budget)).frame;) budget -= part.bytes;
  return !reading.stack.length;
}

/** @returns {Reading} */
function startReading({ scope, markdown, budget }) {
  const root = rootBlock();
  const element = scope && elementOf(scope);
  if (element) return newReading(markdown && roleOf(element) !== "heading" ? [element] : scopeOf(element), markdown);
  if (!root || markdown) return newReading(root ? [root] : [], markdown);
  const whole = pageFits(budget);
  const first = urgentBlocks().filter((block) => !whole || isModal(block));
  return { ...newReading([...first, root], false), hoisted: new Set(first), fromViewport: !whole };
}

export function readPage(request) {
  justRead.clear();
  const kept = readings.get(request.reading);
  if (request.reading && !kept) throw new Refusal("STALE_REF", "That cursor has expired. Read again without one.");
  const reading = kept ? { ...kept, stack: [...kept.stack], above: [...kept.above] } : startReading(request);
  // After the first reply, the lines above the viewport simply come last.
  reading.wraps = !request.first;
  const { lines, bytes, frame } = advance(reading, request.budget, request.limit);
  justRead.clear();
  const more = reading.stack.length + reading.above.length > 0;
  if (more) {
    readings.set(++lastReading, reading);
    readings.delete(lastReading - READINGS_KEPT_MAX);
  }
  return {
    lines,
    bytes,
    frame,
    rest: more ? lastReading : null,
    below: reading.stack.length > 0 && !reading.wrappedAbove,
    above: reading.wrappedAbove || reading.above.some((item) => isAbove(nodeOf(item))),
    outline: more && !frame && request.first && !reading.markdown ? outlineOf(reading) : [],
  };
}
