// The toolbar badge. Its text says what its colour does, for those who cannot tell the colours apart.

const GREEN = "#1a7f4b";
const AMBER = "#f0b429";
const BLUE = "#1a5fb4";
const RED = "#c5372c";
const SHARED = [BLUE, "AI", "an agent can see and use this tab"];

function badgeOf({ link, sessions }) {
  if (link.state === "connecting") return [AMBER, "…", "connecting"];
  if (link.state !== "open") return [RED, "off", "not connected"];
  if (sessions.some(({ asks, help }) => asks.length || help)) return [AMBER, "?", "an agent is waiting for you"];
  if (sessions.some(({ state }) => state !== "ready")) return [AMBER, "II", "an agent is held"];
  return [GREEN, sessions.length ? String(sessions.length) : "on", "connected"];
}

/** Chrome cannot take a tab's own colour back, so these tabs get every later badge too. Outlives the worker. */
export const ownBadges = new Set();

export function showBadge(host) {
  const usual = badgeOf(host);
  draw(usual);
  for (const [tab, { shared }] of host.owners) if (shared) ownBadges.add(tab);
  for (const tabId of ownBadges) {
    const isMarked = host.owners.get(tabId)?.shared && usual[0] === GREEN;
    draw(isMarked ? SHARED : usual, tabId).catch(() => ownBadges.delete(tabId));
  }
}

function draw([color, text, meaning], tabId) {
  return Promise.all([
    chrome.action.setBadgeBackgroundColor({ color, tabId }),
    chrome.action.setBadgeTextColor({ color: color === AMBER ? "#000" : "#fff", tabId }),
    chrome.action.setBadgeText({ text, tabId }),
    chrome.action.setTitle({ title: `Reins: ${meaning}`, tabId }),
  ]);
}
