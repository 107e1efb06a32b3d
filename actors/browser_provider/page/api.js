// What the provider calls. The files of this folder run as one function in an isolated world, and return `api`.
/* global DEVELOPER_METHODS, OBSERVED, PRESS_EVENTS, Refusal, adoptRoot, beginAction, chooseOptions, closest,
   contentBox, controlsInSight, customOption, describe, drawLabels, elementAt, elementOf, elementOfId, endGuard,
   expected, findLines, focusField, focusedElement, guardPress, idOf, inspectField, isControl, isRendered,
   likelyHosts, listenForActivity, listenForHints, log, lostInput, matchTarget, nextFrame, noteHost, observer,
   offerPaste, onPress, optionFor, parsed, pickValue, pointOn, pointThrough, probe, readBack, readPage, record,
   requireEnabled, rootBlock, scrollPlace, scrollStep, search, settle, spotAt, surveyOnce, takeAwaited, takeChanges,
   takeLikelyHosts, tellHook, topmost, viewportMetrics, words */
/* exported api */

let actedOn = null;
let offered = null; // changes that `settle` gave along; they open the next diff unless the provider says it used them
let offerCount = 0;

function untoldChanges(around, target) {
  const [earlier, changes] = [offered, takeChanges(around, target)];
  offered = null;
  if (!earlier || !changes) return changes;
  const { lines, frames } = earlier.changes ?? {};
  return earlier.changes && { lines: [...lines, ...changes.lines], frames: [...frames, ...changes.frames] };
}

const pageFacts = () => ({
  title: document.title,
  status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
});

const METHODS = {
  // Reading. These may be run again once the provider has looked for closed shadow roots.
  read(request) {
    if (request.fresh) untoldChanges();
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
  /** With `pressOn`, it also aims, which saves a round trip. A refusal is left for the provider's own `aim` to meet. */
  async begin({ pressOn }) {
    const changes = untoldChanges();
    surveyOnce();
    beginAction();
    actedOn = null;
    if (changes && pressOn) changes.aimed = await METHODS.aim({ id: pressOn, press: true, scroll: true }).catch(() => null);
    return changes;
  },
  arm: beginAction,
  /** With `thenDiff`, a page that has gone quiet also gives its changes, which saves a round trip. */
  async settle({ ms, frames, mayHurry, thenDiff }) {
    if (endGuard()) return { missed: true };
    const settled = { ...(await settle(ms, frames, mayHurry)), awaits: takeAwaited() };
    if (!thenDiff || settled.pending || needsHosts("changes")) return settled;
    offered = { changes: METHODS.changes({ acted: true }), number: ++offerCount };
    return { ...settled, offered };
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
    const element = (actedOn = elementOf(id));
    if (press) requireEnabled(element);
    const { skin, ...point } = await pointOn(element, { scroll });
    if (press && element.localName !== "area") guardPress(skin ?? element);
    return point;
  },
  through: ({ id, x, y, scroll }) => pointThrough(elementOf(id), x, y, scroll),
  unguard: endGuard,
  spot: spotAt,
  at: ({ x, y }) => idOf(closest(elementAt(x, y), isControl) ?? elementAt(x, y)),
  describe: ({ id }) => describe(elementOf(id)),
  isInSight: ({ id }) => !!probe(elementOf(id), elementOf(id)).point,
  isShown: ({ id }) => isRendered(elementOf(id)),

  // Fields.
  fields: ({ ids }) => ids.map((id) => inspectField(elementOf(id))),
  focus: ({ id, ...how }) => focusField((actedOn = elementOf(id)), how),
  paste: ({ text }) => offerPaste(text),
  pick: ({ id, value }) => pickValue((actedOn = elementOf(id)), value),
  choose: ({ id, values }) => chooseOptions((actedOn = elementOf(id)), values),
  option: ({ id, value }) => customOption(elementOf(id), value),
  offers: ({ id, value }) => !!optionFor(elementOf(id), value),
  expectChecked: ({ id, checked }) => void expected.set(elementOfId.get(id).deref(), checked),
  lost: ({ ids }) => ids.filter((id) => lostInput(elementOfId.get(id)?.deref())),
  readBack: ({ ids }) =>
    ids
      .map((id) => elementOfId.get(id)?.deref())
      .filter((field) => field?.isConnected)
      .flatMap(readBack),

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

/** Before a diff, which cannot be run twice, look for closed shadow roots in what was added. */
function noteAddedHosts() {
  record(observer.takeRecords());
  if (log.overflowed) return;
  for (const element of topmost(log.added)) [element, ...element.querySelectorAll(":empty")].forEach(noteHost);
}

/** Whether the provider must look for closed shadow roots before this method runs. */
function needsHosts(method) {
  if (!READS_LINES.has(method)) return false;
  tellHook("hints");
  if (method === "changes") noteAddedHosts();
  return likelyHosts.size > 0;
}

function listen() {
  listenForHints(window);
  listenForActivity();
  for (const type of PRESS_EVENTS) addEventListener(type, onPress, true);
  observer.observe(document, OBSERVED);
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
  async call(method, request, usedOffer) {
    if (usedOffer === offered?.number) offered = null;
    try {
      if (needsHosts(method)) return '{"hosts":"before"}';
      const value = await METHODS[method](JSON.parse(request));
      return JSON.stringify({ value, hosts: REPEATABLE.has(method) && likelyHosts.size ? "after" : undefined });
    } catch (error) {
      if (error instanceof Refusal) return JSON.stringify({ code: error.code, message: error.message });
      throw error;
    }
  },
};
tellHook("hints again");
