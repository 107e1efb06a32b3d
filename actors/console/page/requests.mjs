// What waits for the person's answer: requests for grants, and downloads in quarantine.

import { byId, clock, counted, h, keyedList, plain, setText, toast } from "./dom.mjs";
import { ask, command } from "./service.mjs";

// A card that has just appeared or moved must not catch a click that was meant for something else.
const ARMING_MS = 600;
const DETAIL_LINES_SEEN = 4;
const DETAIL_CHARS_SEEN = 120;
const SPANS = { once: "Allow once", session: "This session", always: "Always" };

let armingTimer;

function pathField(request, path, index) {
  const number = request.paths.length > 1 ? ` ${index + 1}` : "";
  // A text area wraps, so that the whole path can be read before it is approved.
  const field = h("textarea.mono", { value: plain(path), rows: 1, spellcheck: false });
  field.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  const label = h("label.field", {}, request.grant === "download" ? "Save to" : `File${number}`, field);
  return { label, chosen: () => (field.value === plain(path) ? path : field.value.trim()) };
}

/** Blank lines could push the part that matters out of sight, so a long text says how long it is. */
function detailOf({ detail }) {
  const lines = detail.split("\n").length;
  const isLong = lines > DETAIL_LINES_SEEN || detail.length > DETAIL_CHARS_SEEN;
  const size = `${counted(lines, "line")}, ${counted(detail.length, "character")}: read to the end.`;
  return [detail && h("pre", { tabIndex: 0 }, detail), isLong && h("p.facts", {}, size)];
}

function card(request) {
  const isDownload = request.grant === "download";
  const paths = request.paths.map((path, index) => pathField(request, path, index));
  const relatives = request.relatives.map((grant) => h("input", { type: "checkbox", value: grant }));
  const ticked = () => relatives.filter((box) => box.checked).map((box) => box.value);
  const who = h("span.clip");
  const problem = h("p.problem", { role: "alert" });

  async function allow(span, button) {
    if (button.disabled || button.ariaDisabled === "true") return;
    try {
      toast(await ask("Allow", { id: request.id, span, also: ticked(), paths: paths.map((path) => path.chosen()) }));
    } catch (error) {
      setText(problem, error.message);
    }
  }

  const allows = request.spans.map((span, index) => {
    const button = h(index ? "button.allow" : "button.allow.primary", {}, isDownload ? "Save" : SPANS[span]);
    button.onclick = () => allow(span, button);
    return button;
  });
  const deny = h("button.danger", { onclick: () => command("Deny", { id: request.id }) }, isDownload ? "Delete" : "Deny");
  const related = h(
    "fieldset",
    { hidden: !relatives.length },
    h("legend", {}, "For this session or always, also allow"),
    ...relatives.map((box) => h("label.check", {}, box, box.value.replace("_", " "))),
  );
  related.onchange = () => (allows[request.spans.indexOf("once")].disabled = ticked().length > 0);

  const title = isDownload ? request.detail : `The agent wants to ${request.wish}`;
  const node = h(
    "article.card.request",
    { ariaLabel: plain(title) },
    h("p.meta", {}, who, request.expires_at && h("span", {}, `until ${clock(request.expires_at)}`)),
    h("h3", {}, title),
    ...(isDownload ? [h("p.quiet", {}, `From ${request.scope}`)] : detailOf(request)),
    ...paths.map((path) => path.label),
    related,
    problem,
    h("div.actions", {}, ...allows, deny),
  );
  return { node, update: ({ client, session }) => setText(who, [client, session].filter(Boolean).join(" · ")) };
}

const showGrantRequests = keyedList(byId("requests"), (request) => request.id, card);
const showDownloads = keyedList(byId("downloads"), (request) => request.id, card);

function setArmed(isArmed) {
  for (const button of document.querySelectorAll("button.allow")) button.ariaDisabled = String(!isArmed);
}

export function showRequests(pending, sessions) {
  const clients = new Map(sessions.map((session) => [session.id, session.client]));
  const requests = pending.map((request) => ({ ...request, client: clients.get(request.session) }));
  const changes = [
    showGrantRequests(requests.filter((request) => request.grant !== "download")),
    showDownloads(requests.filter((request) => request.grant === "download")),
  ];
  if (changes.includes(true)) {
    setArmed(false);
    clearTimeout(armingTimer);
    armingTimer = setTimeout(() => setArmed(true), ARMING_MS);
  }
}
