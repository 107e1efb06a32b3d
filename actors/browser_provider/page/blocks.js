// A cache of the blocks as they were last read. A diff compares the page with it.
import { isLine } from "./answers.js";
import { closest } from "./dom.js";
import { readBlock } from "./lines.js";
/** @import { Items } from "./lines.js" */

/** @type {WeakMap<Element, {parent: Element, items: Items}>} `items` is null until the block has been opened. */
export let blockCache = new WeakMap();
let cachedRoot = null;

function forget(block, parent) {
  const entry = blockCache.get(block);
  if (entry?.parent !== parent) return; // it has moved, and its new parent has read it
  blockCache.delete(block);
  for (const item of entry.items ?? []) if (!isLine(item)) forget(item, block);
}

/** Read a block as it is now, and remember it if it is in the cache. */
export const openBlock = (block) => remember(block, readBlock(block));

export function remember(block, /** @type {Items} */ items) {
  const entry = blockCache.get(block);
  if (!entry) return items;
  const kept = entry.items && new Set(items);
  for (const item of entry.items ?? []) if (!isLine(item) && !kept.has(item)) forget(item, block);
  for (const item of items) {
    if (!isLine(item) && blockCache.get(item)?.parent !== block) blockCache.set(item, { parent: block, items: null });
  }
  return (entry.items = items);
}

export function rootBlock() {
  if (!isRootCached()) {
    cachedRoot = document.documentElement;
    blockCache = new WeakMap(cachedRoot ? [[cachedRoot, { parent: null, items: null }]] : []);
  }
  return cachedRoot;
}

export const isRootCached = () => cachedRoot === document.documentElement;

export function forgetBlocks() {
  cachedRoot = null;
  rootBlock();
}

export const blockOf = (node) => closest(node, (element) => blockCache.has(element));

/** Open the blocks down to `node`, and return the innermost. `opened` collects those that were unread. */
export function openBlocksTo(node, opened = null) {
  let block = blockOf(node);
  while (block && !blockCache.get(block).items) {
    openBlock(block);
    opened?.add(block);
    block = blockOf(node);
  }
  return block;
}
