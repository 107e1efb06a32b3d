// Where a session's tabs go in the person's window: into a group of its own, in the background.
// A shared tab gets a group that says so.

const COLORS = ["green", "blue", "purple", "cyan", "orange", "pink"];
const SHARED_COLOR = "yellow";
const TITLE_CHARS_MAX = 24;

/** By session, or by shared tab. */
export const groups = new Map();
let grouping = Promise.resolve();

export async function open(session) {
  const group = await groupOf(session.id);
  const windowId = group?.windowId ?? (await lastWindow())?.id;
  const tab = windowId
    ? await chrome.tabs.create({ windowId, url: "about:blank", active: false })
    : (await chrome.windows.create({ url: "about:blank", focused: false })).tabs[0];
  await chrome.tabs.update(tab.id, { autoDiscardable: false });
  await addToSessionGroup(tab, session);
  return tab.id;
}

export async function placePopup(tabId, session) {
  await addToSessionGroup(await chrome.tabs.get(tabId), session);
}

/** A group would unpin a pinned tab, and take one out of the person's own group. Those have only the badge. */
export async function markShared(tabId, session) {
  const tab = await chrome.tabs.get(tabId);
  if (tab.pinned || tab.groupId !== chrome.tabGroups.TAB_GROUP_ID_NONE) return;
  await join(tab, `shared ${tabId}`, { title: `Shared with ${nameOf(session)}`, color: SHARED_COLOR });
}

export async function close(tabId) {
  const { windowId } = await chrome.tabs.get(tabId);
  // Closing the last tab would close the person's browser.
  if ((await chrome.tabs.query({})).length === 1) await chrome.tabs.create({ windowId });
  await chrome.tabs.remove(tabId);
}

/** Its session has ended. A tab that the person is looking at stays. */
export async function retire(tabId) {
  const tab = await chrome.tabs.get(tabId);
  const isPopupWindow = (await chrome.windows.get(tab.windowId)).type === "popup";
  if (!tab.active || isPopupWindow) await close(tabId);
}

/** Take a tab out of our group. Chrome would keep a group whose tabs close among the saved ones. */
export async function unmark(tabId) {
  await grouping;
  const { groupId } = await chrome.tabs.get(tabId);
  if ([...groups.values()].includes(groupId)) await chrome.tabs.ungroup(tabId);
}

export async function show(tabId) {
  if (tabId === undefined) return;
  const { windowId } = await chrome.tabs.update(tabId, { active: true });
  await chrome.windows.update(windowId, { focused: true });
}

async function groupOf(key) {
  return groups.has(key) ? chrome.tabGroups.get(groups.get(key)).catch(() => null) : null;
}

function addToSessionGroup(tab, session) {
  const color = COLORS[groups.size % COLORS.length];
  return join(tab, session.id, { title: `${nameOf(session)} · ${session.id}`, color });
}

/** One at a time, so that two new tabs of a session do not make two groups. A tab works without its group. */
function join(tab, key, style) {
  const add = async () => {
    const found = await groupOf(key);
    if (found) return chrome.tabs.group({ tabIds: tab.id, groupId: found.id });
    const groupId = await chrome.tabs.group({ tabIds: tab.id, createProperties: { windowId: tab.windowId } });
    groups.set(key, groupId);
    return chrome.tabGroups.update(groupId, style);
  };
  return (grouping = grouping.then(add).catch(() => {}));
}

const nameOf = (session) => session.client.slice(0, TITLE_CHARS_MAX) || "Agent";
const lastWindow = () => chrome.windows.getLastFocused({ windowTypes: ["normal"] }).catch(() => null);
