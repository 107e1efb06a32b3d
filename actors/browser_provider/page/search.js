// Finding lines by their text, without opening the blocks that cannot hold it.
import { Line, idOf, isLine } from "./answers.js";
import { blockCache, blockOf, openBlock, rootBlock } from "./blocks.js";
import { logPendingMutations, mutationCount, scanOnce } from "./change-log.js";
import { childrenOf, closest, inRoots, isElement, isRendered, parentOf, shadowRoots } from "./dom.js";
import { SUMMARY_CHARS_MAX, describe, readBlock } from "./lines.js";
import { heldValue, isControl, isSectionRole, optionLabel } from "./roles.js";
import { folded, shorten, textOf, tidy, unspaced } from "./text.js";
/** @import { Items } from "./lines.js" */

const EXCERPT_CHARS = 120;
const LONG_BLOCK_PX = 30_000;
const NAMING_ATTRIBUTES = ["aria-label", "title", "alt", "aria-valuetext"];

let namesSeen = null;

/** Where a line can say more than its block's text does. It is kept for as long as the page stays as it is. */
export function namesOutsideText() {
  logPendingMutations();
  if (namesSeen?.mutationCount === mutationCount) return namesSeen;
  const unknown = inRoots("input, select, textarea, iframe, frame, slot, [aria-labelledby]");
  const stated = NAMING_ATTRIBUTES.flatMap((name) =>
    inRoots(`[${name}]`).map((element) => [element, element.getAttribute(name)]),
  );
  return (namesSeen = { mutationCount, unknown, stated });
}

// Testing each of these would copy the same text again, which costs more than opening it.
const isLong = (block) => block.clientHeight > LONG_BLOCK_PX;
const wrapsLongText = (block) => isLong(block) && childrenOf(block).some(isLong);

/** A test for blocks that may hold the text, in their own text or in a name or value. */
function mayHold(wanted) {
  const parts = wanted.split(/[\s|]+/);
  const has = (text, how) => ((text = text.toLowerCase()), parts[how]((part) => text.includes(part)));
  const marked = new Set();
  const mark = (element) => closest(element, (above) => marked.has(above) || !marked.add(above));
  const { unknown, stated } = namesOutsideText();
  unknown.forEach(mark);
  for (const root of shadowRoots) mark(root.host);
  // A name can also come from a style sheet or from class names. What a reply has shown must be found.
  const recall = (block) => {
    for (const item of blockCache.get(block)?.items ?? []) {
      if (!isLine(item)) recall(item);
      else if (has(item.name, "every")) mark(block);
    }
  };
  recall(rootBlock());
  for (const [element, name] of stated) if (has(name, "some")) mark(element);
  const isOpaque = (block) => !block.firstChild || block.localName.includes("-"); // it may have a closed shadow root
  return (block) => marked.has(block) || wrapsLongText(block) || has(block.textContent, "every") || isOpaque(block);
}

/**
 * The matching lines, each with the lines of its block, and the frames that are still to be searched.
 * A search must not swallow a change: it leaves cached blocks as they were, and adds new ones only if it `caches`.
 */
export function search(text, role, { caches = true, among = null } = {}) {
  scanOnce();
  const wanted = folded(text);
  const worthOpening = wanted && !wanted.startsWith("<") ? mayHold(wanted) : among;
  /** @type {{line: Line, items: Items}[]} */
  const hits = [];
  const frames = [];
  const visit = (block) => {
    const items = caches && !blockCache.get(block)?.items ? openBlock(block) : readBlock(block);
    for (const item of items) {
      if (!isLine(item)) {
        if (!worthOpening || worthOpening(item)) visit(item);
        continue;
      }
      if (item.role === "iframe") frames.push(idOf(item.element));
      if ((!role || item.role === role) && folded(wholeText(item)).includes(wanted)) hits.push({ line: item, items });
    }
    // A sentence can run through links, and so over several lines.
    const lines = (items.withSeparators ?? items).filter(isLine);
    if (!role && lines.length > 1 && hits.at(-1)?.items !== items) {
      const squeeze = (words) => unspaced(words).toLowerCase();
      let at = squeeze(lines.map((line) => line.name).join("")).indexOf(squeeze(wanted));
      const line = at >= 0 && lines.find((one) => (at -= squeeze(one.name).length) < 0);
      if (line && at + squeeze(wanted).length > 0) hits.push({ line, items });
    }
  };
  if (rootBlock()) visit(rootBlock());
  return { hits, frames };
}

function wholeText(/** @type {Line} */ line) {
  if (line.role === "options") return [...line.node.options].map(optionLabel).join(" | ");
  return line.value ? `${line.name} ${heldValue(line.element ?? line.node, line.role)}` : line.name;
}

/** The element that a line without a ref stands for: the innermost one that holds the text. */
function holderOf(/** @type {Line} */ line, text) {
  if (line.element || isElement(line.node)) return line.element ?? line.node;
  let holder = blockOf(line.node);
  const holds = (node) => isElement(node) && isRendered(node) && folded(node.textContent).includes(folded(text));
  if (holds(parentOf(line.node))) holder = parentOf(line.node);
  const isInnerHolder = (child) => holds(child) && !blockCache.has(child) && !isControl(child);
  for (let inner; (inner = childrenOf(holder).find(isInnerHolder));) holder = inner;
  return holder;
}

function excerpt(/** @type {Line} */ line, text) {
  const at = Math.max(0, line.name.toLowerCase().indexOf(folded(text)) - EXCERPT_CHARS);
  const name = (at ? "…" : "") + shorten(line.name.slice(at), 2 * EXCERPT_CHARS + text.length);
  const { role, node, states, value } = line;
  return new Line(role, role === "text" ? name : line.name, node, holderOf(line, text), states, value);
}

const rowLineOf = (items) => (isLine(items[0]) && items[0].role === "row" ? items[0] : null);

export function findLines({ text, role, budget }) {
  const { hits, frames } = search(text, role);
  const lines = [];
  const listed = new Set();
  let shown = 0;
  let bytes = 0;
  for (const { line, items } of hits) {
    // A row and its controls only make sense together.
    const group = (rowLineOf(items) ? items.filter(isLine) : [line]).filter((one) => !listed.has(one));
    const excerpts = group.map((one) => excerpt(one, text));
    const size = excerpts.reduce((sum, one) => sum + one.bytes + 1, 0);
    if (bytes + size > budget) break;
    bytes += size;
    group.forEach((one) => listed.add(one));
    lines.push(...excerpts);
    shown++;
  }
  return { lines, shown, total: hits.length, frames };
}

/** The best matches for a `text` target. A lower rank is better: exact before partial, controls before plain text. */
export function matchTarget({ text, most }) {
  const { hits, frames } = search(text, "");
  const ranked = new Map();
  for (const { line, items } of hits) {
    const element = line.role === "row" && !line.element ? cellOf(line.node, text) : holderOf(line, text);
    const exact = folded(line.element ? line.name : textOf(element)) === folded(text);
    const acts = line.element && !isSectionRole(line.role);
    if (line.role === "options" || (!exact && !folded(line.name).includes(folded(text)))) continue;
    const rank =
      (exact ? 0 : 4) + (acts ? 0 : line.element ? 3 : 2) + (exact && line.element && line.name !== tidy(text) ? 1 : 0);
    const rowLine = rowLineOf(items);
    const row = rowLine && rowLine !== line ? shorten(rowLine.name, SUMMARY_CHARS_MAX) : "";
    if (!(ranked.get(element)?.rank < rank)) ranked.set(element, { rank, line, row });
  }
  const rank = [...ranked.values()].reduce((least, match) => Math.min(least, match.rank), 99);
  const best = [...ranked].filter(([, match]) => match.rank === rank);
  const matches = best
    .slice(0, most)
    .map(([element, { line, row }]) => ({ id: idOf(element), line: line.element ? line : describe(element), row }));
  return { rank, total: best.length, matches, frames };
}

function cellOf(row, text) {
  const cells = [...row.children].filter((cell) => folded(textOf(cell)).includes(folded(text)));
  return cells.find((cell) => folded(textOf(cell)) === folded(text)) ?? cells[0] ?? row;
}
