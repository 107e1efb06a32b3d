// The toolbar popup. Whatever comes from an agent or a page goes in as text.

const POLL_MS = 500;
const ARMING_MS = 700; // a request that appears under the pointer must not catch a click meant for something else

const LINK_STATES = {
  open: ["good", "Connected"],
  connecting: ["warn", "Connecting"],
  absent: ["bad", "Not connected", "The service is not running. It starts with your agent, or with ", "reins service start"],
  unpaired: ["bad", "Not paired", "This copy is not paired with the service. Load the folder named by ", "reins extension"],
  version: ["bad", "Out of step", "The service is of another version. Reload this extension after running ", "reins extension"],
  occupied: ["bad", "Waiting", "Another browser or profile is connected. This one connects when that one leaves."],
};
const SESSION_STATES = {
  ready: ["good", "Running"],
  stopping: ["warn", "Stopping"],
  stopped: ["bad", "Stopped"],
  taken_over: ["person", "Yours"],
};

const $ = (id) => document.getElementById(id);
const shown = new Map();
const firstSeen = new Map();

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

async function ask(request) {
  const { result, error } = await chrome.runtime.sendMessage(request);
  if (error) throw new Error(error);
  return result;
}

function button(label, className, ...requests) {
  const made = element("button", className, label);
  made.onclick = async () => {
    made.disabled = true;
    $("problem").textContent = "";
    try {
      for (const request of requests) await ask(request);
    } catch (error) {
      $("problem").textContent = error.message;
    }
    made.disabled = false;
    await refresh();
  };
  return made;
}

const command = (action, subject) => ({ kind: "wish", action, subject });
const count = (number, noun) => `${number || "no"} ${noun}${number === 1 ? "" : "s"}`;

function requestOf({ id, wish: description, detail, paths, spans, isArmed }) {
  const lasts = spans.includes("session");
  const answers = [
    lasts && button("Allow this session", "good", command("allow_session", id)),
    button(lasts ? "Once" : "Allow", lasts ? "" : "good", command("allow_once", id)),
  ].filter(Boolean);
  for (const answer of answers) answer.disabled = !isArmed;
  const details = [detail, ...paths].filter(Boolean).join("\n");
  return element(
    "div",
    "notice warn",
    element("p", "", `Wants to ${description}`),
    details && element("p", "detail", details),
    element("div", "row", ...answers, element("span", "grow"), button("Deny", "bad", command("deny", id))),
  );
}

function sessionOf({ id, client, state, help, asks }, owners, tab) {
  const [tone, label] = SESSION_STATES[state];
  const owned = owners.filter(([, owner]) => owner.session === id);
  const hasThisTab = owned.some(([own]) => own === tab.id);
  const share = hasThisTab
    ? button("Take tab back", "", { kind: "takeBack", tab: tab.id })
    : button("Share this tab", "", { kind: "share", tab: tab.id, session: id });
  if (!hasThisTab && !tab.isWeb) Object.assign(share, { disabled: true, title: "Only web pages can be shared" });
  const facts = [id, count(owned.length, "tab"), hasThisTab && "has this tab"].filter(Boolean).join(" · ");
  const name = element("div", "grow", element("h3", "clip", client || "Agent"), element("p", "quiet", facts));
  const show = hasThisTab ? [] : [{ kind: "show", session: id }];
  return element(
    "article",
    "card",
    element("div", "row", name, element("span", `pill ${tone}`, label)),
    help && element("p", "notice person", `Asks for help: ${help}`),
    ...asks.map(requestOf),
    element(
      "div",
      "row",
      state !== "ready" && button("Resume", "good", command("resume", id)),
      state !== "stopped" && button("Stop", "bad", command("stop", id)),
      state !== "taken_over" && button("Take over", "", command("takeover", id), ...show),
      element("span", "grow"),
      share,
    ),
  );
}

function callOf({ event, name, summary, outcome, code, ms }) {
  const failure = outcome === "uncertain" ? ["warn", "uncertain"] : code && ["bad", code.toLowerCase().replaceAll("_", " ")];
  const [tone, label] = event === "begin" ? ["person", "running"] : failure || ["good", "ok"];
  return element(
    "div",
    "row",
    element("span", "tool", name.replace("browser_", "")),
    element("span", "quiet clip grow", summary),
    element("span", `outcome ${tone}`, label),
    element("span", "quiet time", ms == null ? "" : ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`),
  );
}

const advice = (text, code) => element("div", "card", element("p", "", text, code && element("code", "", code)));

/** Rebuilding what has not changed would take the focus from its buttons. */
function update(id, facts, build) {
  if (shown.get(id) === JSON.stringify(facts)) return;
  shown.set(id, JSON.stringify(facts));
  $(id).replaceChildren(...build());
}

async function refresh() {
  const { state, address, sessions, owners, calls } = await ask({ kind: "look" });
  const [active] = await chrome.tabs.query({ active: true, currentWindow: true });
  const tab = { id: active?.id, isWeb: /^https?:/.test(active?.url) };
  for (const request of sessions.flatMap(({ asks }) => asks)) {
    if (!firstSeen.has(request.id)) firstSeen.set(request.id, shown.size ? Date.now() : 0);
    request.isArmed = Date.now() - firstSeen.get(request.id) >= ARMING_MS;
  }
  const [tone, label, ...remedy] = LINK_STATES[state];
  $("state").className = `pill ${tone}`;
  update("state", label, () => [label]);
  update("address", address, () => [address]);
  update("sessions", [state, sessions, owners, tab], () => {
    if (state !== "open") return remedy.length ? [advice(...remedy)] : [];
    if (!sessions.length) return [advice("No agent is using this browser. Give one the server ", "reins mcp --backend chrome")];
    return sessions.map((session) => sessionOf(session, owners, tab));
  });
  update("calls", calls, () =>
    calls.length ? [element("h2", "", "Last calls"), element("div", "card", ...calls.map(callOf))] : [],
  );
}

refresh();
setInterval(refresh, POLL_MS);
