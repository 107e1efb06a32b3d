// What the provider calls. This is the entry module of the script that runs in an isolated world.
import { contentBox, elementAt, hitTest, pointOn, pointThrough, requireEnabled } from "./aim.js";
import { Refusal, elementOf, findElement, idOf } from "./answers.js";
import { rootBlock } from "./blocks.js";
import { changeLog, logPendingMutations, scanOnce, unlogged, watchDocument, watchPasswords } from "./change-log.js";
import { takeChanges } from "./changes.js";
import { DEVELOPER_METHODS, takeLateEvent } from "./developer.js";
import { closest, focusedElement, isFrame, isRendered, scrollToShow, topmost, wordSet } from "./dom.js";
import { commandHook, forwardHookEvent } from "./events.js";
import { chooseOptions, customOption, differences, expectedValues, focusField, insertUnwatched, inspectField, lostInput,
  offerPaste, optionFor, pickValue, readBack, reportSecretValues, watchesFields } from "./fields.js";
import { endGuard, guardPress, guardSubmit, listenForInput } from "./input-guards.js";
import { adoptRoot, listenForHints } from "./hints.js";
import { readPage } from "./pager.js";
import { isControl } from "./roles.js";
import { findLines, matchTarget, namesOutsideText, search } from "./search.js";
import { beginAction, listenForActivity, navigationTiming, nextFrame, parsed, settle } from "./settle.js";
import { likelyHosts, noteHost, takeLikelyHosts } from "./shadow-hosts.js";
import { EVENTS } from "./shared.js";
import { actOn, actedOn, checkRows, forgetLastAction, noteShown, onFieldInput, shownLine,
  verifiedElement } from "./stale-refs.js";
import { controlsInSight, drawLabels, scrollPlace, scrollStep, spotAt, viewportMetrics } from "./viewport.js";

// A press on one of these never reaches this document.
const OTHER_DOCUMENTS = "iframe, frame, embed, object, audio[controls], video[controls]";

let earlyDiff = null; // a diff that was answered early; it opens the next one unless the provider used it
let earlyCount = 0;

function unshownChanges(around = null, target = null) {
  const [earlier, changes] = [earlyDiff, takeChanges(around, target)];
  earlyDiff = null;
  if (!earlier || !changes) return changes;
  const { lines, frames } = earlier.changes ?? {};
  return earlier.changes && { lines: [...lines, ...changes.lines], frames: [...frames, ...changes.frames] };
}

/** Runs while the agent thinks, so that its first action or search is quicker. */
function scanAhead() {
  commandHook("hints"); // a shadow root that the scan came upon first would not count as a change
  scanOnce();
  namesOutsideText();
}

const connected = (ids) => ids.map(findElement).filter((one) => one?.isConnected);

const pageFacts = () => ({ title: document.title, status: navigationTiming()?.responseStatus ?? 0 });

// An action gets its element from `verifiedElement`, which refuses one that no longer is what the agent was shown.
const METHODS = {
  // Reading. These may be run again once the provider has looked for closed shadow roots.
  read(request) {
    if (request.fresh) unshownChanges();
    requestIdleCallback(scanAhead);
    return { ...readPage(request), ...pageFacts() };
  },
  find: (request) => ({ ...findLines(request), ...pageFacts() }),
  match: matchTarget,
  contains({ text }) {
    const { hits, frames } = search(text, "", { caches: false });
    return { found: hits.length > 0, frames };
  },
  controls: controlsInSight,
  facts: pageFacts,
  parsed: ({ ms }) => parsed(ms),
  /** For a frame, which no action waits for while it is new: the first `ms` of its life are given to its own work. */
  async arrived({ ms }) {
    if ((await parsed(ms)) && performance.now() < ms) await settle(ms - performance.now(), 0);
  },
  matches({ pattern, texts }) {
    try {
      const anyCase = pattern.startsWith("(?i)");
      const expression = new RegExp(pattern.slice(anyCase ? 4 : 0), anyCase ? "i" : "");
      return texts.some((text) => expression.test(text));
    } catch (error) {
      throw new Refusal("INVALID_ARGUMENT", `${error.message}. Use JavaScript's syntax.`);
    }
  },

  // Around an action.
  begin() {
    const changes = unshownChanges();
    scanOnce();
    beginAction();
    forgetLastAction();
    guardSubmit([]);
    return changes;
  },
  beginAction,
  /** A new document gets `parseMs` to be parsed first, and `allMs` for both. */
  async settle({ ms, frames, mayHurry, parseMs, allMs }) {
    const missed = endGuard();
    if (missed) return { missed };
    const start = performance.now();
    const unparsed = parseMs !== undefined && !(await parsed(parseMs));
    const end = unparsed ? 0 : Math.min(performance.now() + ms, start + (allMs ?? ms));
    const left = () => Math.max(0, end - performance.now());
    const { quietFrom, ...result } = await settle(left(), frames, mayHurry);
    return { ...result, quietAfterMs: quietFrom - start, unparsed, leftMs: left(), awaits: takeLateEvent() };
  },
  changes({ acted }) {
    const around = acted && (actedOn?.isConnected ? actedOn : (focusedElement() ?? document.body));
    const changes = unshownChanges(around, actedOn);
    return changes && { ...changes, ...pageFacts() };
  },
  frames: async ({ count }) => {
    while (count--) await nextFrame();
  },

  // Pointing.
  async aim({ id, press, scroll }) {
    const element = actOn(verifiedElement(id));
    if (press) requireEnabled(element);
    const { overlay, ...point } = await pointOn(element, { scroll });
    verifiedElement(id); // scrolling is what makes a list give its rows to other data
    const goesElsewhere = element.localName === "area" || elementAt(point.x, point.y)?.matches(OTHER_DOCUMENTS);
    if (press && !goesElsewhere) guardPress(overlay ?? element, element);
    return { ...point, target: shownLine(element) };
  },
  pointThrough: ({ id, x, y, scroll }) => pointThrough(elementOf(id), x, y, scroll),
  endPressGuard: endGuard,
  screenshotPoint: spotAt,
  at: ({ x, y }) => idOf(closest(elementAt(x, y), isControl) ?? elementAt(x, y)),
  isInSight: ({ id }) => !!hitTest(elementOf(id), elementOf(id)).point,
  isShown: ({ id }) => isRendered(elementOf(id)),

  // Fields.
  fields: ({ ids }) => ({ fields: ids.map((id) => inspectField(verifiedElement(id))), watched: watchesFields() }),
  focusForTyping: (request) => focusField(actOn(elementOf(request.id)), request),
  insertUnwatched({ entries }) {
    const fields = entries.map(([id, text]) => [findElement(id), text]);
    const count = insertUnwatched(fields);
    if (count) actOn(fields[count - 1][0]);
    return count;
  },
  paste: ({ text }) => offerPaste(text),
  pick: ({ id, value }) => pickValue(actOn(elementOf(id)), value),
  choose: ({ id, values }) => chooseOptions(actOn(elementOf(id)), values),
  option: ({ id, value }) => customOption(elementOf(id), value),
  offers: ({ id, value }) => !!optionFor(elementOf(id), value),
  expectChecked: ({ id, checked }) => void expectedValues.set(findElement(id), checked),
  lost: ({ ids }) => ids.filter((id) => lostInput(findElement(id))),
  readBack: ({ ids }) => connected(ids).flatMap(readBack),
  /** The reasons not to submit. If there are none, the Enter that follows is guarded. */
  beforeSubmit({ ids }) {
    const found = differences(connected(ids));
    guardSubmit(found.length ? [] : connected(ids));
    return found;
  },

  /** Tell the hook of the agent's next keys, here and in the frame that has the focus. */
  expectKeys(request) {
    const focused = focusedElement();
    const frames = focused && isFrame(focused) ? [idOf(focused)] : [];
    commandHook("keys", frames.length ? [] : request.keys);
    if ("clipboard" in request && !frames.length) commandHook("clipboardKey", request.clipboard);
    return { frames };
  },

  // The viewport.
  scroll: scrollStep,
  scrollPlace: ({ id }) => scrollPlace(elementOf(id)),
  metrics: () => ({ ...viewportMetrics(), ...pageFacts() }),
  box({ id }) {
    scrollToShow(elementOf(id), "nearest");
    return elementOf(id).getBoundingClientRect();
  },
  contentBox: ({ id }) => contentBox(elementOf(id)),
  label: ({ labels }) => unlogged(() => drawLabels(labels)),

  ...DEVELOPER_METHODS,
};
const REPEATABLE = wordSet("read find match contains controls"); // they change nothing
const READS_LINES = wordSet("read find match contains controls begin changes"); // closed shadow roots are sought first
const ACTS = wordSet("begin aim screenshotPoint expectKeys settle"); // the hook then takes input for the agent's
const ENDS_ACTION = wordSet("read changes");
const SHOWN = wordSet("read find match controls changes fileInputs"); // the agent gets the refs in their answers

async function run(method, request) {
  if (ACTS.has(method)) {
    listenForActions(); // again, because `document.open()` removes listeners
    commandHook("acting");
  }
  if (REPEATABLE.has(method)) {
    logPendingMutations();
    checkRows(changeLog);
  }
  const value = await METHODS[method](request);
  if (ENDS_ACTION.has(method)) commandHook("acted");
  if (SHOWN.has(method) || method === "begin") noteShown(value, method !== "begin");
  reportSecretValues();
  return value;
}

/** Before a diff, which cannot be run twice, look for closed shadow roots in what was added. */
function noteAddedHosts() {
  logPendingMutations();
  if (changeLog.overflowed) return;
  for (const element of topmost(changeLog.added)) [element, ...element.querySelectorAll(":empty")].forEach(noteHost);
}

/** Whether the provider must look for closed shadow roots before this method runs. */
function needsHosts(method) {
  if (!READS_LINES.has(method)) return false;
  watchDocument();
  commandHook("hints");
  if (method === "changes") noteAddedHosts();
  return likelyHosts.size > 0;
}

/** [number, answer] for as many of the predicted calls as can be answered now. A refusal waits for the real call. */
async function answerEarly(questions) {
  const answers = [];
  try {
    for (const [method, request] of questions) {
      if (needsHosts(method)) break;
      const value = await run(method, request);
      answers.push([++earlyCount, value]);
      if (method === "changes") earlyDiff = { changes: value, number: earlyCount };
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
  return answers;
}

function listenForActions() {
  listenForInput();
  addEventListener(EVENTS.forProvider, forwardHookEvent);
  addEventListener("input", onFieldInput, true);
}

listenForHints(window);
listenForActivity();
listenForActions();
watchPasswords(document);
rootBlock();

export const api = {
  element: elementOf,
  takeLikelyHosts,
  adopt(...roots) {
    roots.forEach(adoptRoot);
    commandHook("hints again"); // those from inside these roots could not be heard before
  },

  /** One JSON text, which crosses the protocol much faster than an object. */
  async call(message) {
    const [[method, request], predicted, lastUsed] = JSON.parse(message);
    if (lastUsed === earlyDiff?.number) earlyDiff = null;
    try {
      if (needsHosts(method)) return '{"hosts":"before"}';
      const value = await run(method, request);
      const early = value && !value.missed && !value.pending ? await answerEarly(predicted) : [];
      const hasRead = (name) => likelyHosts.size > 0 && REPEATABLE.has(name);
      const hosts = hasRead(method) ? "after" : early.length && hasRead(predicted[0][0]) ? "early" : undefined;
      return JSON.stringify({ value, early, hosts });
    } catch (error) {
      if (error instanceof Refusal) return JSON.stringify({ code: error.code, said: error.said });
      throw error;
    }
  },
};
commandHook("hints again");
