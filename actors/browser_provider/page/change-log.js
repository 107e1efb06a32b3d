// What may have changed: mutations, and the changes that mutate nothing (field values, and visibility by CSS).
import { UNREAD_TAGS, isElement, isField, isRendered, parentOf, shadowOf, shadowRoots, topmost } from "./dom.js";
import { labelsOf } from "./names.js";
import { isToggle, passwordFields } from "./roles.js";
import { passwordWatcher } from "./shared.js";

const TOUCHED_NODES_MAX = 5000; // past this the page counts as rewritten
const LISTED_ATTRIBUTES = /^(aria-|disabled$|readonly$|required$|open$|href$|alt$|title$|role$|placeholder$|value$)/;

const emptyLog = () => ({
  touched: new Set(), // its own lines may differ
  restyled: new Set(), // so may anything inside it
  added: new Set(),
  removed: new Map(), // element → the parent that lost it
  overflowed: false,
});
/** @typedef {ReturnType<typeof emptyLog>} ChangeLog */

export let changeLog = emptyLog();
export let mutationCount = 0;
let isWatched = false;

// Filled by `scan`: each topmost element that has been hidden → whether it shows now; each field → its state.
export const isShowing = new Map();
const fieldStates = new Map();
let isScanned = false;

const observer = new MutationObserver(logMutations);
const OBSERVED = { subtree: true, childList: true, attributes: true, attributeOldValue: true, characterData: true };

// Unlike the log, this cannot wait for the first reading or give up on a page that is rewritten. The hook starts
// sooner, but a document may lack it, and it misses shadow roots that come from markup.
export const watchPasswords = passwordWatcher((fields) => fields.forEach((field) => passwordFields.add(field)));

/** Put off until something has been read: while a document is parsed, every node of it is a mutation. */
export function watchDocument() {
  if (!isWatched) observer.observe(document, OBSERVED);
  isWatched = true;
}

export function watchRoot(root) {
  if (shadowRoots.has(root)) return;
  shadowRoots.add(root);
  mutationCount++;
  observer.observe(root, OBSERVED);
  watchPasswords(root);
}

export const markTouched = (node) => changeLog.touched.add(node);

function logMutations(mutations) {
  mutationCount += mutations.length;
  const { touched, restyled, added, removed } = changeLog;
  for (const { type, target, attributeName, oldValue, addedNodes, removedNodes } of mutations) {
    if (changeLog.overflowed) return;
    if (type === "attributes") {
      if (target.getAttribute(attributeName) === oldValue) continue;
      restyled.add(target);
      if (LISTED_ATTRIBUTES.test(attributeName)) markTouched(target);
    } else {
      markTouched(type === "characterData" ? (target.parentNode ?? target) : target);
      for (const node of addedNodes) if (isElement(node)) added.add(node);
      for (const node of removedNodes) if (isElement(node) && !added.delete(node)) removed.set(node, target);
    }
    changeLog.overflowed = touched.size + restyled.size + added.size + removed.size > TOUCHED_NODES_MAX;
  }
}

export const logPendingMutations = () => logMutations(observer.takeRecords());

/** Make a change of our own to the page, and keep it out of the log. */
export function unlogged(change) {
  logPendingMutations();
  change();
  observer.takeRecords();
}

function fieldState(field) {
  if (field.localName === "select") return [...field.selectedOptions].map((option) => option.index).join();
  return isToggle(field) ? `${field.checked}${field.indeterminate}` : field.value;
}

export function watchField(element) {
  if (isField(element) && !fieldStates.has(element)) fieldStates.set(element, fieldState(element));
}

/** Note what is hidden and what fields hold, below `element`. It reads no styles or text, so it is quick. */
function scan(element, onHidden = null) {
  watchField(element);
  if (!isRendered(element)) {
    if (!isShowing.has(element) && !UNREAD_TAGS.has(element.localName)) {
      isShowing.set(element, false);
      onHidden?.(element);
    }
    return;
  }
  if (element.localName === "select" || element.localName === "svg") return;
  const root = shadowOf(element);
  if (root) watchRoot(root);
  for (let child = root?.firstElementChild; child; child = child.nextElementSibling) scan(child, onHidden);
  for (let child = element.firstElementChild; child; child = child.nextElementSibling) scan(child, onHidden);
}

export function scanOnce() {
  if (!isScanned && document.documentElement) scan(document.documentElement);
  isScanned = true;
}

/** Hand over the log, completed with the changes that no mutation shows, and start a new one. */
export function takeChangeLog() {
  logPendingMutations();
  const taken = changeLog;
  changeLog = emptyLog();
  for (const root of shadowRoots) if (!root.isConnected) shadowRoots.delete(root);
  if (!taken.overflowed) addFieldChanges(taken);
  if (taken.overflowed || !isScanned) return taken;
  const vanish = (element) => taken.removed.set(element, parentOf(element));
  for (const element of topmost(taken.added)) scan(element);
  for (const [element, showed] of isShowing) {
    if (!element.isConnected) isShowing.delete(element);
    else if (isRendered(element) !== showed) {
      isShowing.set(element, !showed);
      if (showed) vanish(element);
      else {
        taken.added.add(element);
        scan(element);
      }
    }
  }
  for (const element of topmost(taken.restyled)) if (isRendered(parentOf(element) ?? element)) scan(element, vanish);
  return taken;
}

function addFieldChanges(/** @type {ChangeLog} */ taken) {
  for (const [field, state] of fieldStates) {
    if (!field.isConnected) fieldStates.delete(field);
    else if (fieldState(field) !== state) {
      fieldStates.set(field, fieldState(field));
      taken.touched.add(field);
      for (const label of labelsOf(field)) taken.touched.add(label);
    }
  }
}

export function forgetScan() {
  isShowing.clear();
  fieldStates.clear();
  isScanned = false;
}
