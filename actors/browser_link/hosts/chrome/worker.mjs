// The extension's service worker. Listeners are added at once, because Chrome wakes a worker only for those.
import { Host } from "../common/host.mjs";
import { ownBadges, showBadge } from "./badge.mjs";
import { attach, isOffLimits, isOwnPage, send } from "./debugger.mjs";
import { Downloads } from "./downloads.mjs";
import { Focus } from "./focus.mjs";
import * as tabs from "./tabs.mjs";

const WAKE_EVERY_MINUTES = 0.5;

const version = navigator.userAgent.match(/Chrome\/([\d.]+)/)[1];
const brand = navigator.userAgentData.brands.find(({ brand }) => !/Chromium|Brand/.test(brand))?.brand ?? "Chromium";
const focus = new Focus();
const host = new Host(
  {
    kind: "chrome",
    name: `${brand} ${parseInt(version)}`,
    // `reins extension` writes it. No page can read it, and a change needs no reload.
    readPairing: async () => (await fetch("/pairing.json", { cache: "no-store" })).json(),
  },
  {
    product: `Chrome/${version}`,
    userAgent: navigator.userAgent,
    ...tabs, // open, close, retire, markShared and unmark
    attach,
    detach: (tabId) => chrome.debugger.detach({ tabId }),
    send: (tab, child, method, params) => {
      const command = () => send(tab, child, method, params);
      return method.startsWith("Input.dispatch") ? focus.input(tab, params.type, command) : command();
    },
    cancel: (download) => downloads.cancel(download),
    changed,
  },
);
const downloads = new Downloads(host);
const restored = restore();
let saved = "";

async function restore() {
  const { owners = [], groups = [], badges = [] } = await chrome.storage.session.get(["owners", "groups", "badges"]);
  const open = new Set((await chrome.tabs.query({})).map(({ id }) => id));
  host.owners = new Map(owners.filter(([tab]) => open.has(tab)));
  for (const [key, group] of groups) tabs.groups.set(key, group);
  for (const tab of badges) ownBadges.add(tab);
  await focus.start();
  // Chrome keeps a debugger attached when the worker that asked for it ends.
  await Promise.allSettled([...host.owners.keys()].map((tabId) => chrome.debugger.detach({ tabId })));
  changed();
  host.link.run();
}

// It runs after each try to connect, and its calls to Chrome keep the worker awake for the next.
function changed() {
  showBadge(host);
  downloads.watch(host.owners.size > 0);
  const state = { owners: [...host.owners], groups: [...tabs.groups], badges: [...ownBadges] };
  if (saved !== (saved = JSON.stringify(state))) chrome.storage.session.set(state);
}

chrome.debugger.onEvent.addListener(({ tabId, sessionId }, method, params) => {
  if (method === "Page.downloadWillBegin") downloads.expect(tabId, params.url);
  if (method === "Page.javascriptDialogOpening" && host.isAgentsDoing(tabId)) focus.undoRaising(tabId).catch(() => {});
  host.onEvent(tabId, sessionId, method, params);
});

chrome.debugger.onDetach.addListener(async ({ tabId }, reason) => {
  if (reason === "canceled_by_user") host.onCancelled(tabId);
  else host.onDetached(tabId, { isOpen: Boolean(await chrome.tabs.get(tabId).catch(() => null)) });
});

chrome.tabs.onRemoved.addListener((tab) => restored.then(() => host.onClosed(tab)));
chrome.tabs.onActivated.addListener((activation) => focus.onActivated(activation));

chrome.webNavigation.onCreatedNavigationTarget.addListener(async ({ sourceTabId, tabId, url }) => {
  if (!host.isAttached(sourceTabId)) return;
  if (!host.isAgentsDoing(sourceTabId, url)) {
    await tabs.unmark(tabId).catch(() => {}); // Chrome has put it into its opener's group
    return;
  }
  downloads.expect(sourceTabId, url, tabId);
  const session = host.describe(host.owners.get(sourceTabId).session);
  const placing = focus.onPopup(tabId, sourceTabId).then(() => tabs.placePopup(tabId, session));
  await Promise.allSettled([placing, host.onPopup(tabId, sourceTabId)]);
  changed();
});

chrome.webNavigation.onCommitted.addListener(({ tabId, frameId, url }) => {
  if (frameId !== 0 || !host.owners.has(tabId)) return;
  if (host.owners.get(tabId).shared) showBadge(host); // a navigation clears a tab's own badge
  if (url !== "about:blank") downloads.forgetPopup(tabId);
  if (isOffLimits(url)) host.takeBack(tabId);
});

const POPUP_REQUESTS = {
  look: async () => ({
    state: host.link.state,
    address: host.link.address,
    sessions: host.sessions,
    owners: [...host.owners],
    calls: await host.link.command("calls").catch(() => []),
  }),
  wish: ({ action, subject }) => host.link.command(action, subject),
  share: ({ tab, session }) => host.share(tab, session),
  takeBack: ({ tab }) => host.takeBack(tab),
  show: ({ session }) => tabs.show(host.tabsOf(session).at(-1)),
};

chrome.runtime.onMessage.addListener((request, sender, respond) => {
  if (!isOwnPage(sender.url) || host.owners.has(sender.tab?.id)) return false;
  restored
    .then(() => POPUP_REQUESTS[request.kind](request))
    .then(
      (result) => respond({ result }),
      (error) => respond({ error: error.message }),
    );
  return true;
});

// These do nothing but start the worker: with Chrome, and again if Chrome has ended it.
chrome.runtime.onStartup.addListener(() => {});
chrome.alarms.onAlarm.addListener(() => {});
chrome.alarms.create("wake", { periodInMinutes: WAKE_EVERY_MINUTES });
