// The diff. `known` mirrors the blocks that have been read; only those that the log points at are read again.
/* global Line, NAME_CHARS_MAX, UNREAD_TAGS, checkRows, childrenOf, closest, describe, expand, fits,
   focusedElement, forgetSurvey, hostOrSelf, idOf, isControl, isElement, isField, isFrame, isRendered,
   isWithin, namedBy, parentOf, shorten, takeLog, tidy, topmost, visibility */
/* exported isLine, known, nodeOf, openBlock, ownerOf, reach, rootBlock, takeChanges, withFocus */

const DIFF_BYTES_MAX = 6000;
const REMOVED_LINES_MAX = 40;
const SWAPPED_LINES_MIN = 10;
const RECHECKED_ITEMS_MAX = 400; // re-read on suspicion alone, around restyled elements and the target

// Block → { parent, items }. `items` is null until the block has been opened.
let known = new WeakMap();
let knownRoot = null;
let lastFocused = null;
let lastSelected = "";

class TooUnclear extends Error {}

const isLine = (item) => item instanceof Line;
const nodeOf = (item) => (isLine(item) ? item.node : item);

function forget(block, parent) {
  const entry = known.get(block);
  if (entry?.parent !== parent) return; // it has moved, and its new parent has read it
  known.delete(block);
  for (const item of entry.items ?? []) if (!isLine(item)) forget(item, block);
}

/** Read a block as it is now, and remember it if it is part of the mirror. */
const openBlock = (block) => remember(block, expand(block));

function remember(block, items) {
  const entry = known.get(block);
  if (entry) {
    const kept = entry.items && new Set(items);
    for (const item of entry.items ?? []) if (!isLine(item) && !kept.has(item)) forget(item, block);
    for (const item of items) {
      if (!isLine(item) && known.get(item)?.parent !== block) known.set(item, { parent: block, items: null });
    }
    entry.items = items;
  }
  return items;
}

function rootBlock() {
  if (knownRoot !== document.documentElement) {
    knownRoot = document.documentElement;
    known = new WeakMap(knownRoot ? [[knownRoot, { parent: null, items: null }]] : []);
  }
  return knownRoot;
}

const ownerOf = (node) => closest(node, (element) => known.has(element));

/** Open the blocks down to `node`, and return the innermost. `opened` collects those that were unread. */
function reach(node, opened) {
  let block = ownerOf(node);
  while (block && !known.get(block).items) {
    openBlock(block);
    opened?.add(block);
    block = ownerOf(node);
  }
  return block;
}

/** All that can be said of something that went before it was ever read. */
function lostLines(element) {
  const texts = [];
  const visit = (node) => {
    if (node.nodeType === Node.TEXT_NODE) texts.push(node.data);
    else if (isElement(node) && !UNREAD_TAGS.has(node.localName) && !isField(node) && node.ariaHidden !== "true") {
      if (node === element || !(node.hidden || visibility.get(node) === false)) childrenOf(node).forEach(visit);
    }
  };
  if (element.isConnected || !(element.hidden || element.style?.display === "none")) visit(element);
  const text = tidy(texts.join(" "));
  return text ? [new Line("text", shorten(text, NAME_CHARS_MAX), element)] : [];
}

function rememberedLines(item) {
  if (isLine(item)) return [item];
  return known.get(item)?.items?.flatMap(rememberedLines) ?? lostLines(item);
}

class Diff {
  entries = []; // { kind, line, block }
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
    if (this.readBytes > 5 * DIFF_BYTES_MAX) throw new TooUnclear();
    return [item];
  }

  update(block) {
    const old = known.get(block)?.items;
    if (!old || this.done.has(block) || !block.isConnected) return;
    this.done.add(block);
    const items = expand(block);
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
    const news = [];
    let last = -1;
    for (const item of after) {
      const candidates = places.get(identity(item)) ?? [];
      const repeated = candidates.length > 1;
      const index = candidates.find((place) => place > last);
      if (index === undefined) {
        if (!repeated && candidates.length && !matched.has(candidates[0])) throw new TooUnclear(); // a new order
        news.push(["added", item]);
        continue;
      }
      matched.add((last = index));
      if (key(before[index]) !== key(item)) news.push(["changed", item]);
    }
    before.forEach((item, index) => matched.has(index) || this.add("removed", item, block));
    for (const [kind, line] of news) this.add(kind, line, block);
  }

  /** Re-read what is known below a block, as far as the allowance goes. */
  recheck(block, seen) {
    const size = known.get(block)?.items?.length;
    if (size === undefined || seen.has(block) || size > this.allowance) return;
    seen.add(block);
    this.allowance -= size + 1;
    this.update(block);
    for (const item of known.get(block)?.items ?? []) if (!isLine(item)) this.recheck(item, seen);
  }

  /** Changes in blocks that were never read. With no earlier lines to compare, the log alone says what is new. */
  unread({ touched, added, removed }, nodes) {
    const opened = new Set();
    const said = new Set();
    const say = (kind, line, block) => said.has(line.key) || (said.add(line.key) && this.add(kind, line, block));
    const shown = (node, block) => block && opened.has(block) && known.get(block).items.length && isRendered(node);
    for (const [element, parent] of removed) {
      const block = nodes.has(parent) && !added.has(element) && reach(parent, opened);
      if (block && shown(hostOrSelf(parent), block)) for (const line of lostLines(element)) say("removed", line, block);
    }
    for (const element of topmost(added)) {
      const block = nodes.has(element) && reach(element, opened);
      if (!block || !opened.has(block)) continue;
      const inside = known.get(block).items.filter((item) => isWithin(nodeOf(item), element));
      for (const line of inside.flatMap((item) => this.currentLines(item))) say("added", line, block);
    }
    for (const node of touched) {
      const block = nodes.has(node) && reach(node, opened);
      if (!block || !opened.has(block)) continue;
      const element = hostOrSelf(node);
      const lines = known.get(block).items.filter(isLine);
      const near = (line) => !line.element || isWithin(element, line.node) || isWithin(line.node, element);
      for (const line of isRendered(element) ? lines.filter(near) : []) say("changed", line, block);
    }
  }

  /** The entries in reading order, or TooUnclear where a fresh snapshot would say it better. */
  result() {
    const removed = new Set(this.entries.filter(({ kind }) => kind === "removed").map(({ line }) => line.key));
    const moved = this.entries.some(({ kind, line }) => kind === "added" && removed.has(line.key));
    const bytes = this.entries.reduce((sum, { line }) => sum + line.bytes, 0);
    if (moved || removed.size > REMOVED_LINES_MAX || bytes > DIFF_BYTES_MAX) throw new TooUnclear();
    if (removed.size > SWAPPED_LINES_MIN && fits(bytes)) throw new TooUnclear(); // the whole page is shorter
    return this.entries.sort((a, b) => (a.block === b.block ? 0 : follows(a.block, b.block) ? 1 : -1));
  }
}

const follows = (a, b) => b.compareDocumentPosition(a) & Node.DOCUMENT_POSITION_FOLLOWING;

function depthOf(block) {
  const parent = known.get(block)?.parent;
  return parent ? depthOf(parent) + 1 : 0;
}

function diffOf(taken, around) {
  const diff = new Diff();
  const { touched, restyled, added, removed } = taken;
  const nodes = new Set([...touched, ...restyled, ...added, ...removed.values()].filter((node) => node?.isConnected));
  for (const node of [...nodes]) {
    closest(node, (element) => namedBy.get(element)?.forEach((named) => named.isConnected && nodes.add(named)));
  }
  const blocks = new Set();
  for (const node of nodes) {
    blocks.add(ownerOf(node));
    // Its parent decides whether it is a block at all, and a clickable or an alert is named by all that it holds.
    if (restyled.has(node) || added.has(node)) blocks.add(ownerOf(parentOf(node)));
    closest(node, (element) => void (known.get(element)?.items?.[0]?.node === element && blocks.add(element)));
  }
  blocks.delete(null);
  for (const block of [...blocks].sort((a, b) => depthOf(a) - depthOf(b))) diff.update(block);
  const seen = new Set();
  for (const element of restyled) if (element.isConnected) diff.recheck(ownerOf(element), seen);
  for (let block = around && ownerOf(around); block; block = known.get(block)?.parent) diff.recheck(block, seen);
  diff.unread(taken, new Set([...nodes].filter((node) => known.get(ownerOf(node))?.items === null)));
  return diff.result();
}

/** A field selects its value whenever Tab enters it, so only the page's and editors' selections are news. */
const selectedText = (focused) =>
  focused && isField(focused) ? "" : shorten(tidy(String(getSelection() ?? "")), NAME_CHARS_MAX);

/**
 * What changed since the last time, as `{ lines, frames }`, or null when only a fresh snapshot can say it.
 * `around` is where an action took place; `target` is what it was aimed at, whose taking focus is no news.
 */
function takeChanges(around, target) {
  const taken = takeLog();
  checkRows(taken);
  const focused = focusedElement();
  const focusMoved = focused && focused !== lastFocused && !isFrame(focused) && !(target && isWithin(target, focused));
  lastFocused = focused;
  const wasSelected = lastSelected;
  const selected = (lastSelected = selectedText(focused));
  try {
    if (taken.overflowed || knownRoot !== document.documentElement) throw new TooUnclear();
    const entries = diffOf(taken, around);
    const lines = entries.map(({ kind, line }) => [kind, kind === "removed" ? line : withFocus(line, focused)]);
    const focusSaid = entries.some(({ line }) => line.element === focused);
    if (focusMoved && !focusSaid && isControl(focused) && !target?.control)
      lines.push(["changed", describe(focused).withState("focused")]);
    if (selected && selected !== wasSelected) lines.push(["selected", selected]);
    const frames = entries.filter(({ kind, line }) => kind === "added" && line.role === "iframe");
    return { lines, frames: frames.map(({ line }) => idOf(line.element)) };
  } catch (error) {
    if (!(error instanceof TooUnclear)) throw error;
    knownRoot = null;
    rootBlock();
    forgetSurvey();
    return null;
  }
}

const withFocus = (line, focused) => (focused && line.element === focused ? line.withState("focused") : line);
