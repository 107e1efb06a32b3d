// The diff. Of the cached blocks, only those that the change log points at are read again.
import { Line, frameIds, isLine, nodeOf } from "./answers.js";
import { blockCache, blockOf, forgetBlocks, isRootCached, openBlock, openBlocksTo, remember } from "./blocks.js";
import { forgetScan, isShowing, takeChangeLog } from "./change-log.js";
import { UNREAD_TAGS, childrenOf, closest, focusedElement, hostOrSelf, isElement, isField, isFrame, isRendered,
  isWithin, parentOf, topmost } from "./dom.js";
import { NAME_CHARS_MAX, describe, readBlock } from "./lines.js";
import { namedBy } from "./names.js";
import { pageFits } from "./pager.js";
import { isControl } from "./roles.js";
import { checkRows } from "./stale-refs.js";
import { shorten, tidy } from "./text.js";
/** @import { ChangeLog } from "./change-log.js" */

const DIFF_BYTES_MAX = 6000;
const REMOVED_LINES_MAX = 40;
const SWAPPED_LINES_MIN = 10;
const RECHECKED_ITEMS_MAX = 400; // re-read on suspicion alone, around restyled elements and the target

let lastFocused = null;
let lastSelected = "";

class NeedsSnapshot extends Error {}

/** The text of an element that was removed or hidden before it was ever read. */
function unreadLines(element) {
  const texts = [];
  const visit = (node) => {
    if (node.nodeType === Node.TEXT_NODE) texts.push(node.data);
    else if (isElement(node) && !UNREAD_TAGS.has(node.localName) && !isField(node) && node.ariaHidden !== "true") {
      if (node === element || !(node.hidden || isShowing.get(node) === false)) childrenOf(node).forEach(visit);
    }
  };
  if (element.isConnected || !(element.hidden || element.style?.display === "none")) visit(element);
  const text = tidy(texts.join(" "));
  return text ? [new Line("text", shorten(text, NAME_CHARS_MAX), element)] : [];
}

function rememberedLines(item) {
  if (isLine(item)) return [item];
  return blockCache.get(item)?.items?.flatMap(rememberedLines) ?? unreadLines(item);
}

class Diff {
  /** @type {{kind: string, line: Line, block: Element}[]} */
  entries = [];
  done = new Set();
  readBytes = 0;
  allowance = RECHECKED_ITEMS_MAX;

  add(kind, line, block) {
    this.entries.push({ kind, line, block });
  }

  currentLines(item) {
    if (!isLine(item)) {
      this.done.add(item);
      return openBlock(item).flatMap((inner) => this.currentLines(inner));
    }
    this.readBytes += item.key.length;
    if (this.readBytes > 5 * DIFF_BYTES_MAX) throw new NeedsSnapshot();
    return [item];
  }

  update(block) {
    const old = blockCache.get(block)?.items;
    if (!old || this.done.has(block) || !block.isConnected) return;
    this.done.add(block);
    const items = readBlock(block);
    const [was, is] = [new Set(old), new Set(items)];
    const before = old.flatMap((item) => (is.has(item) ? item : rememberedLines(item)));
    remember(block, items);
    const after = items.flatMap((item) => (isLine(item) || was.has(item) ? item : this.currentLines(item)));
    this.compare(before, after, block);
  }

  compare(before, after, block) {
    const key = (item) => (isLine(item) ? item.key : item);
    let start = 0;
    while (start < before.length && start < after.length && key(before[start]) === key(after[start])) start++;
    before = before.slice(start);
    after = after.slice(start);
    while (before.length && after.length && key(before.at(-1)) === key(after.at(-1))) {
      before.pop();
      after.pop();
    }
    const identity = (item) => (isLine(item) ? (item.id ?? item.key) : item);
    const places = Map.groupBy(before.keys(), (index) => identity(before[index]));
    const matched = new Set();
    const arrivals = [];
    let last = -1;
    for (const item of after) {
      const candidates = places.get(identity(item)) ?? [];
      const repeated = candidates.length > 1;
      const index = candidates.find((place) => place > last);
      if (index === undefined) {
        if (!repeated && candidates.length && !matched.has(candidates[0])) throw new NeedsSnapshot(); // a new order
        arrivals.push(["added", item]);
        continue;
      }
      matched.add((last = index));
      if (key(before[index]) !== key(item)) arrivals.push(["changed", item]);
    }
    before.forEach((item, index) => matched.has(index) || this.add("removed", item, block));
    for (const [kind, line] of arrivals) this.add(kind, line, block);
  }

  /** Re-read what is known below a block, as far as the allowance goes. */
  recheck(block, seen) {
    const size = blockCache.get(block)?.items?.length;
    if (size === undefined || seen.has(block) || size > this.allowance) return;
    seen.add(block);
    this.allowance -= size + 1;
    this.update(block);
    for (const item of blockCache.get(block)?.items ?? []) if (!isLine(item)) this.recheck(item, seen);
  }

  /** Changes in blocks that were never read. With no earlier lines to compare, the log alone says what is new. */
  unread({ touched, added, removed }, nodes) {
    const opened = new Set();
    const keys = new Set();
    const addOnce = (kind, line, block) => keys.has(line.key) || (keys.add(line.key) && this.add(kind, line, block));
    const shown = (node, block) => block && opened.has(block) && blockCache.get(block).items.length && isRendered(node);
    for (const [element, parent] of removed) {
      const block = nodes.has(parent) && !added.has(element) && openBlocksTo(parent, opened);
      if (shown(hostOrSelf(parent), block)) for (const line of unreadLines(element)) addOnce("removed", line, block);
    }
    for (const element of topmost(added)) {
      const block = nodes.has(element) && openBlocksTo(element, opened);
      if (!block || !opened.has(block)) continue;
      const inside = blockCache.get(block).items.filter((item) => isWithin(nodeOf(item), element));
      for (const line of inside.flatMap((item) => this.currentLines(item))) addOnce("added", line, block);
    }
    for (const node of touched) {
      const block = nodes.has(node) && openBlocksTo(node, opened);
      if (!block || !opened.has(block)) continue;
      const element = hostOrSelf(node);
      const lines = blockCache.get(block).items.filter(isLine);
      const near = (line) => !line.element || isWithin(element, line.node) || isWithin(line.node, element);
      for (const line of isRendered(element) ? lines.filter(near) : []) addOnce("changed", line, block);
    }
  }

  /** The entries in reading order, or NeedsSnapshot where a fresh snapshot would say it better. */
  result() {
    const removed = new Set(this.entries.filter(({ kind }) => kind === "removed").map(({ line }) => line.key));
    const moved = this.entries.some(({ kind, line }) => kind === "added" && removed.has(line.key));
    const bytes = this.entries.reduce((sum, { line }) => sum + line.bytes, 0);
    if (moved || removed.size > REMOVED_LINES_MAX || bytes > DIFF_BYTES_MAX) throw new NeedsSnapshot();
    if (removed.size > SWAPPED_LINES_MIN && pageFits(bytes)) throw new NeedsSnapshot(); // the whole page is shorter
    return this.entries.sort((a, b) => (a.block === b.block ? 0 : follows(a.block, b.block) ? 1 : -1));
  }
}

const follows = (a, b) => b.compareDocumentPosition(a) & Node.DOCUMENT_POSITION_FOLLOWING;

function depthOf(block) {
  const parent = blockCache.get(block)?.parent;
  return parent ? depthOf(parent) + 1 : 0;
}

function opensWithOwnLine(block) {
  const first = blockCache.get(block)?.items?.[0];
  return isLine(first) && first.node === block;
}

function diffOf(/** @type {ChangeLog} */ taken, around) {
  const diff = new Diff();
  const { touched, restyled, added, removed } = taken;
  const nodes = new Set([...touched, ...restyled, ...added, ...removed.values()].filter((node) => node?.isConnected));
  for (const node of [...nodes]) {
    closest(node, (element) => namedBy.get(element)?.forEach((named) => named.isConnected && nodes.add(named)));
  }
  const blocks = new Set();
  for (const node of nodes) {
    blocks.add(blockOf(node));
    // Its parent decides whether it is a block at all, and a clickable or an alert is named by all that it holds.
    if (restyled.has(node) || added.has(node)) blocks.add(blockOf(parentOf(node)));
    closest(node, (element) => void (opensWithOwnLine(element) && blocks.add(element)));
  }
  blocks.delete(null);
  for (const block of [...blocks].sort((a, b) => depthOf(a) - depthOf(b))) diff.update(block);
  const seen = new Set();
  for (const element of restyled) if (element.isConnected) diff.recheck(blockOf(element), seen);
  for (let block = around && blockOf(around); block; block = blockCache.get(block)?.parent) diff.recheck(block, seen);
  diff.unread(taken, new Set([...nodes].filter((node) => blockCache.get(blockOf(node))?.items === null)));
  return diff.result();
}

/** A field selects its value whenever Tab enters it, so only the page's and editors' selections are reported. */
const selectedText = (focused) =>
  focused && isField(focused) ? "" : shorten(tidy(String(getSelection() ?? "")), NAME_CHARS_MAX);

/**
 * What changed since the last time, as `{ lines, frames }`, or null when only a fresh snapshot can say it.
 * `around` is where an action took place; `target` is what it was aimed at, which is expected to take the focus.
 */
export function takeChanges(around, target) {
  const taken = takeChangeLog();
  checkRows(taken);
  const focused = focusedElement();
  const focusMoved = focused && focused !== lastFocused && !isFrame(focused) && !(target && isWithin(target, focused));
  lastFocused = focused;
  const wasSelected = lastSelected;
  const selected = (lastSelected = selectedText(focused));
  try {
    if (taken.overflowed || !isRootCached()) throw new NeedsSnapshot();
    const entries = diffOf(taken, around);
    const lines = entries.map(({ kind, line }) => [kind, kind === "removed" ? line : line.withFocus(focused)]);
    const isFocusListed = entries.some(({ line }) => line.element === focused);
    if (focusMoved && !isFocusListed && isControl(focused) && !target?.control)
      lines.push(["changed", describe(focused).withFocus(focused)]);
    if (selected && selected !== wasSelected) lines.push(["selected", selected]);
    return { lines, frames: frameIds(entries.filter(({ kind }) => kind === "added").map(({ line }) => line)) };
  } catch (error) {
    if (!(error instanceof NeedsSnapshot)) throw error;
    forgetBlocks();
    forgetScan();
    return null;
  }
}
