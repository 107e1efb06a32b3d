// What the provider calls. The files of this folder run as one function in an isolated world, and return `api`.
/* global DEVELOPER_METHODS, Refusal, adoptRoot, beginAction, checkRows, chooseOptions, closest, contentBox,
   controlsInSight, customOption, differences, drawLabels, elementAt, elementOf, elementOfId, endGuard,
   expected, findLines, focusField, focusedElement, forgetChecks, guardPress, guardSubmit, idOf, insertUnwatched,
   inspectField, isControl, isFrame, isRendered, likelyHosts, listenForActivity, listenForHints, listenForInput,
   listenForNews, log, lostInput, matchTarget, meantBy, namesOutsideText, nextFrame, noteHost, noteTold, offerPaste,
   onFieldInput, optionFor, parsed, pickValue, pointOn, pointThrough, probe, readBack, readPage, recordPending,
   requireEnabled, rootBlock, scrollPlace, scrollStep, search, settle, spotAt, surveyOnce, takeAwaited, takeChanges,
   takeLikelyHosts, tellHiddenValues, tellHook, toldLine, topmost, viewportMetrics, watchDocument, watchPasswords, watchesFields,
   words */
/* exported actedOn, api */

const OTHER_DOCUMENTS = "iframe, frame, embed, object, audio[controls], video[controls]"; // they keep a press to themselves

let actedOn = null;
let offered = null; // changes that were given early; they open the next diff unless the provider says it used them
let earlyCount = 0;

function untoldChanges(around, target) {
  const [earlier, changes] = [offered, takeChanges(around, target)];
  offered = null;
  if (!earlier || !changes) return changes;
  const { lines, frames } = earlier.changes ?? {};
  return earlier.changes && { lines: [...lines, ...changes.lines], frames: [...frames, ...changes.frames] };
}

/** While the agent thinks, so that its first action or search need not. */
function surveyAhead() {
  tellHook("hints"); // a shadow root that the survey came upon first would not count as a change
  surveyOnce();
  namesOutsideText();
}

const connected = (ids) => ids.map((id) => elementOfId.get(id)?.deref()).filter((one) => one?.isConnected);

const pageFacts = () => ({
  title: document.title,
  status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
});

const METHODS = {
  // Reading. These may be run again once the provider has looked for closed shadow roots.
  read(request) {
    if (request.fresh) untoldChanges();
    requestIdleCallback(surveyAhead);
    return { ...readPage(request), ...pageFacts() };
  },
  find: (request) => ({ ...findLines(request), ...pageFacts() }),
  match: matchTarget,
  contains({ text }) {
    const { hits, frames } = search(text, "", { learns: false });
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
    const changes = untoldChanges();
    surveyOnce();
    beginAction();
    forgetChecks();
    guardSubmit([]);
    actedOn = null;
    return changes;
  },
  arm: beginAction,
  /** A new document gets `parseMs` to be parsed first, and `allMs` for both. */
  async settle({ ms, frames, mayHurry, parseMs, allMs }) {
    const missed = endGuard();
    if (missed) return { missed };
    const start = performance.now();
    const unparsed = parseMs !== undefined && !(await parsed(parseMs));
    const end = unparsed ? 0 : Math.min(performance.now() + ms, start + (allMs ?? ms));
    const left = () => Math.max(0, end - performance.now());
    const { quietFrom, ...result } = await settle(left(), frames, mayHurry);
    return { ...result, quietAfterMs: quietFrom - start, unparsed, leftMs: left(), awaits: takeAwaited() };
  },
  changes({ acted }) {
    const changes = untoldChanges(
      acted && (actedOn?.isConnected ? actedOn : (focusedElement() ?? document.body)),
      actedOn,
    );
    return changes && { ...changes, ...pageFacts() };
  },
  frames: async ({ count }) => {
    while (count--) await nextFrame();
  },

  // Pointing.
  async aim({ id, press, scroll }) {
    const element = (actedOn = meantBy(id));
    if (press) requireEnabled(element);
    const { skin, ...point } = await pointOn(element, { scroll });
    meantBy(id); // scrolling is what makes a list give its rows to other data
    const goesElsewhere = element.localName === "area" || elementAt(point.x, point.y)?.matches(OTHER_DOCUMENTS);
    if (press && !goesElsewhere) guardPress(skin ?? element, element);
    return { ...point, target: toldLine(element) };
  },
  through: ({ id, x, y, scroll }) => pointThrough(elementOf(id), x, y, scroll),
  unguard: endGuard,
  spot: spotAt,
  at: ({ x, y }) => idOf(closest(elementAt(x, y), isControl) ?? elementAt(x, y)),
  isInSight: ({ id }) => !!probe(elementOf(id), elementOf(id)).point,
  isShown: ({ id }) => isRendered(elementOf(id)),

  // Fields.
  fields: ({ ids }) => ({ fields: ids.map((id) => inspectField(meantBy(id))), watched: watchesFields() }),
  focus: ({ id, ...how }) => focusField((actedOn = elementOf(id)), how),
  insertUnwatched({ entries }) {
    const fields = entries.map(([id, text]) => [elementOfId.get(id)?.deref(), text]);
    const count = insertUnwatched(fields);
    if (count) actedOn = fields[count - 1][0];
    return count;
  },
  paste: ({ text }) => offerPaste(text),
  pick: ({ id, value }) => pickValue((actedOn = elementOf(id)), value),
  choose: ({ id, values }) => chooseOptions((actedOn = elementOf(id)), values),
  option: ({ id, value }) => customOption(elementOf(id), value),
  offers: ({ id, value }) => !!optionFor(elementOf(id), value),
  expectChecked: ({ id, checked }) => void expected.set(elementOfId.get(id).deref(), checked),
  lost: ({ ids }) => ids.filter((id) => lostInput(elementOfId.get(id)?.deref())),
  readBack: ({ ids }) => connected(ids).flatMap(readBack),
  /** What speaks against submitting. If nothing does, the Enter that follows is guarded. */
  beforeSubmit({ ids }) {
    const found = differences(connected(ids));
    guardSubmit(found.length ? [] : connected(ids));
    return found;
  },

  /** Tell the hook of the agent's next keys, here and in the frame that has the focus. */
  expectKeys(request) {
    const focused = focusedElement();
    const frames = focused && isFrame(focused) ? [idOf(focused)] : [];
    tellHook("keys", frames.length ? [] : request.keys);
    if ("clipboard" in request && !frames.length) tellHook("clipboardKey", request.clipboard);
    return { frames };
  },

  // The viewport.
  scroll: scrollStep,
  scrollPlace: ({ id }) => scrollPlace(elementOf(id)),
  metrics: () => ({ ...viewportMetrics(), ...pageFacts() }),
  box({ id }) {
    elementOf(id).scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    return elementOf(id).getBoundingClientRect();
  },
  contentBox: ({ id }) => contentBox(elementOf(id)),
  label: ({ labels }) => drawLabels(labels),

  ...DEVELOPER_METHODS,
};
const REPEATABLE = words("read find match contains controls");
const READS_LINES = words("read find match contains controls begin changes");
const ACTS = words("begin aim spot expectKeys settle");
const ENDS_ACTION = words("read changes");
const SHOWN = words("read find match controls changes fileInputs"); // the agent gets the refs in their answers

async function run(method, request) {
  if (ACTS.has(method)) {
    listenForActions(); // again, because `document.open()` removes listeners
    tellHook("acting");
  }
  if (REPEATABLE.has(method)) {
    recordPending();
    checkRows(log);
  }
  const value = await METHODS[method](request);
  if (ENDS_ACTION.has(method)) tellHook("acted");
  if (SHOWN.has(method) || method === "begin") noteTold(value, method !== "begin");
  tellHiddenValues();
  return value;
}

/** Before a diff, which cannot be run twice, look for closed shadow roots in what was added. */
function noteAddedHosts() {
  recordPending();
  if (log.overflowed) return;
  for (const element of topmost(log.added)) [element, ...element.querySelectorAll(":empty")].forEach(noteHost);
}

/** Whether the provider must look for closed shadow roots before this method runs. */
function needsHosts(method) {
  if (!READS_LINES.has(method)) return false;
  watchDocument();
  tellHook("hints");
  if (method === "changes") noteAddedHosts();
  return likelyHosts.size > 0;
}

/** [number, answer] for as many of the foretold calls as can be answered now. A refusal waits for the real call. */
async function answerEarly(questions) {
  const answers = [];
  try {
    for (const [method, request] of questions) {
      if (needsHosts(method)) break;
      const value = await run(method, request);
      answers.push([++earlyCount, value]);
      if (method === "changes") offered = { changes: value, number: earlyCount };
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
  return answers;
}

function listenForActions() {
  listenForInput();
  listenForNews();
  addEventListener("input", onFieldInput, true);
}

function listen() {
  listenForHints(window);
  listenForActivity();
  listenForActions();
  watchPasswords(document);
}
listen();
rootBlock();

const api = {
  element: elementOf,
  takeLikelyHosts,
  adopt(...roots) {
    roots.forEach(adoptRoot);
    tellHook("hints again"); // those from inside these roots could not be heard before
  },

  /** One JSON text, which crosses the protocol much faster than an object. */
  async call(message) {
    const [[method, request], foretold, lastUsed] = JSON.parse(message);
    if (lastUsed === offered?.number) offered = null;
    try {
      if (needsHosts(method)) return '{"hosts":"before"}';
      const value = await run(method, request);
      const early = value && !value.missed && !value.pending ? await answerEarly(foretold) : [];
      const hasRead = (name) => likelyHosts.size > 0 && REPEATABLE.has(name);
      const hosts = hasRead(method) ? "after" : early.length && hasRead(foretold[0][0]) ? "early" : undefined;
      return JSON.stringify({ value, early, hosts });
    } catch (error) {
      if (error instanceof Refusal) return JSON.stringify({ code: error.code, said: error.said });
      throw error;
    }
  },
};
tellHook("hints again");
