// What may have changed: mutations, and the changes that mutate nothing (field values, and visibility by CSS).
/* global UNREAD_TAGS, closest, isElement, isField, isRendered, isToggle, labelsOf, parentOf, passwords, shadowOf,
   shadowRoots, words */
/* exported forgetSurvey, log, mutationCount, recordPending, surveyOnce, takeLog, topmost, touch,
   visibility, watchDocument, watchField, watchPasswords, watchRoot */

const TOUCHED_NODES_MAX = 5000; // past this the page counts as rewritten
const STYLING = words("class style hidden");
const SAID_ATTRIBUTES = /^(aria-|disabled$|readonly$|required$|open$|href$|alt$|title$|role$|placeholder$|value$)/;

const emptyLog = () => ({
  touched: new Set(), // its own lines may differ
  restyled: new Set(), // so may anything inside it
  added: new Set(),
  removed: new Map(), // element → the text that it lost
  overflowed: false,
});
let log = emptyLog();
let mutationCount = 0;
let isWatched = false;

// Filled by `survey`: each topmost element that has been hidden → whether it shows now; each field → its state.
const visibility = new Map();
const fieldStates = new Map();
let surveyed = false;

const observer = new MutationObserver(record);
const OBSERVED = { subtree: true, childList: true, attributes: true, attributeOldValue: true, characterData: true };

// Unlike the log, this cannot wait for the first reading or give up on a page that is rewritten. The hook starts
// sooner, but a document may lack it, and it misses shadow roots that come from markup.
const unmasking = new MutationObserver((mutations) => {
  for (const { target, oldValue } of mutations) if (oldValue?.toLowerCase() === "password") passwords.add(target);
});
const watchPasswords = (root) =>
  unmasking.observe(root, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });

/** Put off until something has been read: while a document is parsed, every node of it is a mutation. */
function watchDocument() {
  if (!isWatched) observer.observe(document, OBSERVED);
  isWatched = true;
}

function watchRoot(root) {
  if (shadowRoots.has(root)) return;
  shadowRoots.add(root);
  mutationCount++;
  observer.observe(root, OBSERVED);
  watchPasswords(root);
}

function touch(node) {
  log.touched.add(node);
}

function record(mutations) {
  mutationCount += mutations.length;
  for (const { type, target, attributeName, oldValue, addedNodes, removedNodes } of mutations) {
    if (log.overflowed) return;
    if (type === "attributes") {
      if (target.getAttribute(attributeName) === oldValue) continue;
      log.restyled.add(target);
      if (!STYLING.has(attributeName) && SAID_ATTRIBUTES.test(attributeName)) touch(target);
    } else {
      touch(type === "characterData" ? (target.parentNode ?? target) : target);
      for (const node of addedNodes) if (isElement(node)) log.added.add(node);
      for (const node of removedNodes) {
        if (isElement(node) && !log.added.delete(node)) log.removed.set(node, target);
      }
    }
    log.overflowed = log.touched.size + log.restyled.size + log.added.size + log.removed.size > TOUCHED_NODES_MAX;
  }
}

const recordPending = () => record(observer.takeRecords());

function fieldState(field) {
  if (field.localName === "select") return [...field.selectedOptions].map((option) => option.index).join();
  return isToggle(field) ? `${field.checked}${field.indeterminate}` : field.value;
}

function watchField(element) {
  if (isField(element) && !fieldStates.has(element)) fieldStates.set(element, fieldState(element));
}

/** Note what is hidden and what fields hold, below `element`. It reads no styles or text, so it is quick. */
function survey(element, onHidden) {
  watchField(element);
  if (!isRendered(element)) {
    if (!visibility.has(element) && !UNREAD_TAGS.has(element.localName)) {
      visibility.set(element, false);
      onHidden?.(element);
    }
    return;
  }
  if (element.localName === "select" || element.localName === "svg") return;
  const root = shadowOf(element);
  if (root) watchRoot(root);
  for (let child = root?.firstElementChild; child; child = child.nextElementSibling) survey(child, onHidden);
  for (let child = element.firstElementChild; child; child = child.nextElementSibling) survey(child, onHidden);
}

function surveyOnce() {
  if (!surveyed && document.documentElement) survey(document.documentElement);
  surveyed = true;
}

const topmost = (elements) =>
  [...elements].filter((one) => one.isConnected && !closest(parentOf(one), (above) => elements.has(above)));

/** Hand over the log, completed with the changes that no mutation shows, and start a new one. */
function takeLog() {
  recordPending();
  const taken = log;
  log = emptyLog();
  for (const root of shadowRoots) if (!root.isConnected) shadowRoots.delete(root);
  if (!taken.overflowed) addFieldChanges(taken);
  if (taken.overflowed || !surveyed) return taken;
  const vanish = (element) => taken.removed.set(element, parentOf(element));
  for (const element of topmost(taken.added)) survey(element);
  for (const [element, showed] of visibility) {
    if (!element.isConnected) visibility.delete(element);
    else if (isRendered(element) !== showed) {
      visibility.set(element, !showed);
      if (showed) vanish(element);
      else {
        taken.added.add(element);
        survey(element);
      }
    }
  }
  for (const element of topmost(taken.restyled)) if (isRendered(parentOf(element) ?? element)) survey(element, vanish);
  return taken;
}

function addFieldChanges(taken) {
  for (const [field, state] of fieldStates) {
    if (!field.isConnected) fieldStates.delete(field);
    else if (fieldState(field) !== state) {
      fieldStates.set(field, fieldState(field));
      taken.touched.add(field);
      for (const label of labelsOf(field)) taken.touched.add(label);
    }
  }
}

function forgetSurvey() {
  visibility.clear();
  fieldStates.clear();
  surveyed = false;
}
