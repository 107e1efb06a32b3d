// Where a session's tabs go in the person's window: into a group of its own, in the background.

const COLORS = ["green", "blue", "purple", "cyan", "orange", "pink"];
const TITLE_CHARS_MAX = 24;

export class Tabs {
  /** By session. */
  groups = new Map();
  #activations = new Map(); // by window: its active tab, and the one before
  #grouping = Promise.resolve();

  async open(session) {
    const group = await this.#groupOf(session.id);
    const windowId = group?.windowId ?? (await lastWindow())?.id;
    const tab = windowId
      ? await chrome.tabs.create({ windowId, url: "about:blank", active: false })
      : (await chrome.windows.create({ url: "about:blank", focused: false })).tabs[0];
    await chrome.tabs.update(tab.id, { autoDiscardable: false });
    await this.#group(tab, session);
    await this.#noteActive(tab.windowId);
    return tab.id;
  }

  /** Chrome brings a page's new tab to the front. Unless the person was watching that page, they get theirs back. */
  async placePopup(tabId, openerId, session) {
    const [tab, opener] = await Promise.all([chrome.tabs.get(tabId), chrome.tabs.get(openerId)]);
    if (tab.windowId !== opener.windowId) return;
    const { now, before } = this.#activations.get(tab.windowId) ?? {};
    const watched = now === tabId ? before : now;
    if (tab.active && watched !== undefined && watched !== openerId) await chrome.tabs.update(watched, { active: true });
    if (session) await this.#group(tab, session);
  }

  onActivated({ tabId, windowId }) {
    this.#activations.set(windowId, { now: tabId, before: this.#activations.get(windowId)?.now });
  }

  async close(tabId) {
    const { windowId } = await chrome.tabs.get(tabId);
    // Closing the last tab would close the person's browser.
    if ((await chrome.tabs.query({})).length === 1) await chrome.tabs.create({ windowId });
    await chrome.tabs.remove(tabId);
  }

  /** Its session has ended. A tab that the person is looking at stays. */
  async retire(tabId) {
    const tab = await chrome.tabs.get(tabId);
    const isPopupWindow = (await chrome.windows.get(tab.windowId)).type === "popup";
    await this.release(tabId); // or Chrome would keep the group among the saved ones
    if (!tab.active || isPopupWindow) await this.close(tabId);
  }

  async release(tabId) {
    const { groupId } = await chrome.tabs.get(tabId);
    if ([...this.groups.values()].includes(groupId)) await chrome.tabs.ungroup(tabId);
  }

  async show(tabId) {
    if (tabId === undefined) return;
    const { windowId } = await chrome.tabs.update(tabId, { active: true });
    await chrome.windows.update(windowId, { focused: true });
  }

  async #noteActive(windowId) {
    const [active] = await chrome.tabs.query({ windowId, active: true });
    if (!this.#activations.has(windowId)) this.onActivated({ tabId: active.id, windowId });
  }

  async #groupOf(session) {
    return this.groups.has(session) ? chrome.tabGroups.get(this.groups.get(session)).catch(() => null) : null;
  }

  /** One at a time, so that two new tabs of a session do not make two groups. A tab works without its group. */
  #group(tab, session) {
    const group = async () => {
      const found = await this.#groupOf(session.id);
      if (found) return chrome.tabs.group({ tabIds: tab.id, groupId: found.id });
      const groupId = await chrome.tabs.group({ tabIds: tab.id, createProperties: { windowId: tab.windowId } });
      const color = COLORS[this.groups.size % COLORS.length];
      this.groups.set(session.id, groupId);
      const title = `${session.client.slice(0, TITLE_CHARS_MAX) || "Agent"} · ${session.id}`;
      return chrome.tabGroups.update(groupId, { title, color });
    };
    return (this.#grouping = this.#grouping.then(group).catch(() => {}));
  }
}

const lastWindow = () => chrome.windows.getLastFocused({ windowTypes: ["normal"] }).catch(() => null);
