// Shows each view that the service sends, and says so when there will be no more.

import { byId, counted, h, keyedList, setText } from "./dom.mjs";
import { showActors, showGrants, showTimeline } from "./records.mjs";
import { showRequests } from "./requests.mjs";
import { command, connect } from "./service.mjs";
import { handBackAll, showSessions } from "./sessions.mjs";

const HOLDS = {
  stopped: "Stopped. New sessions start stopped too, until you resume all.",
  taken_over: "Taken over. New sessions start taken over too, until you resume all.",
};
const CLOSINGS = {
  4401: ["This page needs its full address", "The address it was opened with is incomplete, used up or out of date."],
  4429: ["Too many consoles are open", "Close some of them."],
};
const GONE = [
  "Reins is no longer connected",
  "The service or its console has ended, so this page can neither show nor stop anything.",
];

const showNotices = keyedList(
  byId("notices"),
  ([, text]) => text,
  ([tone, text]) => ({ node: h(`p.notice.${tone}`, {}, text) }),
);

function show({ status, steps }) {
  const { sessions, pending, hold } = status;
  const waiting = pending.length + sessions.filter((session) => session.help).length;
  const summary = [sessions.length ? counted(sessions.length, "session") : "No sessions"];
  if (waiting) summary.push(`${waiting} waiting for you`);
  setText(byId("summary"), summary.join(" · "));
  document.title = waiting ? `(${waiting}) Reins` : "Reins";

  const hadFocus = document.activeElement;
  const itsRegion = hadFocus.closest("article, section, header");
  document.querySelector("main").hidden = byId("everyone").hidden = false;
  byId("resume-all").hidden = !hold && sessions.every((session) => session.state === "ready");
  byId("resume-all").classList.toggle("primary", Boolean(hold));
  showNotices([...(hold ? [["warn", HOLDS[hold]]] : []), ...status.problems.map((text) => ["bad", text])]);
  showRequests(pending, sessions);
  showSessions(sessions, status.actors);
  showTimeline(steps, sessions);
  showGrants(status.grants);
  showActors(status);
  if (itsRegion && !hadFocus.checkVisibility()) keepFocusNear(itsRegion);
}

/** The focused control has gone. Focus moves to no other control, where a second Enter could approve something. */
function keepFocusNear(region) {
  const place = region.checkVisibility() ? region : document.querySelector("main");
  place.tabIndex = -1;
  place.focus({ preventScroll: true });
}

function showClosed(code) {
  const [title, cause] = CLOSINGS[code] ?? GONE;
  showSessions([], []);
  document.querySelector("main").hidden = byId("everyone").hidden = true;
  document.title = "Reins (not connected)";
  setText(byId("summary"), "Not connected");
  byId("gone").hidden = false;
  byId("gone").replaceChildren(
    h("strong", {}, title),
    h("p", {}, cause),
    h("p", {}, "Run ", h("code", {}, "reins console"), " and open the address that it prints."),
  );
}

byId("stop-all").onclick = () => command("Stop");
byId("takeover-all").onclick = () => command("Takeover");
byId("resume-all").onclick = handBackAll;
// The first click of a double-click can put another button under the pointer: "Hand back" where "Take over" was.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.stopPropagation(), true);
connect(show, showClosed);
// Pasting the full address over this one loads nothing, and a page that comes back from history has lost its socket.
addEventListener("hashchange", () => location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());
