// The toolbar badge. Its text says what its colour does, for those who cannot tell the colours apart.

const GREEN = "#1a7f4b";
const AMBER = "#f0b429";
const RED = "#c5372c";

function badgeOf({ link, sessions }) {
  if (link.state === "connecting") return [AMBER, "…", "connecting"];
  if (link.state !== "open") return [RED, "off", "not connected"];
  if (sessions.some(({ asks, help }) => asks.length || help)) return [AMBER, "?", "an agent is waiting for you"];
  if (sessions.some(({ state }) => state !== "ready")) return [AMBER, "II", "an agent is held"];
  return [GREEN, sessions.length ? String(sessions.length) : "on", "connected"];
}

export function showBadge(host) {
  const [color, text, meaning] = badgeOf(host);
  chrome.action.setBadgeBackgroundColor({ color });
  chrome.action.setBadgeTextColor({ color: color === AMBER ? "#000" : "#fff" });
  chrome.action.setBadgeText({ text });
  chrome.action.setTitle({ title: `Reins: ${meaning}` });
}
