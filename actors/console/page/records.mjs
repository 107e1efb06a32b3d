// What has happened and what holds now: the timeline, the grants and the actors.

import { byId, clock, counted, h, keyedList, moment, plain, setText } from "./dom.mjs";
import { command } from "./service.mjs";

const OUTCOMES = {
  delivered: ["good", "delivered"],
  not_delivered: ["bad", "not delivered"],
  uncertain: ["warn", "uncertain"],
};
const CONTROLS = {
  stop: "Stopped",
  takeover: "Taken over",
  request_takeover: "The agent asked for help",
  resume: "Resumed",
};

export const toolName = (tool) => tool.replace(/^browser_/, "").replaceAll("_", " ");

function outcomeOf(step) {
  if (step.event === "control") return ["person", ""];
  if (step.event === "begin") return step.isRunning ? ["busy", "running"] : ["warn", "uncertain: no end recorded"];
  if (step.outcome === "delivered" && step.code) return ["warn", "delivered"];
  return OUTCOMES[step.outcome] ?? ["calm", "read"];
}

function stepRow(step) {
  const [tone, outcome] = outcomeOf(step);
  const isControl = step.event === "control";
  const name = isControl ? (CONTROLS[step.name] ?? (step.summary ? "" : step.name)) : toolName(step.name);
  const duration = step.ms != null && (step.ms < 1000 ? `${step.ms} ms` : `${(step.ms / 1000).toFixed(1)} s`);
  const session = step.session || (step.name in CONTROLS && "every session");
  const place = step.place !== step.summary && step.place?.replace(/^https?:\/\//, "");
  const facts = [step.code, duration, session, place].filter(Boolean).join(" · ");
  const node = h(
    `li.step.${tone}`,
    {},
    h("p.what", {}, h("strong", {}, name), step.summary && ` ${step.summary}`),
    h("time", { title: new Date(step.at * 1000).toLocaleString() }, moment(step.at)),
    h("p.facts.clip", { title: plain(facts) }, outcome && h("span.outcome", {}, outcome), outcome && facts && " · ", facts),
  );
  return { node };
}

const showSteps = keyedList(byId("timeline"), (step) => JSON.stringify(step), stepRow);

export function showTimeline(steps, sessions) {
  const running = new Map(sessions.map((session) => [session.id, [...session.running]]));
  // Newest first, so that a step which an earlier crash left open is not taken for the one that runs now.
  const rows = steps.toReversed().map((step) => {
    const tools = running.get(step.session) ?? [];
    const isRunning = step.event === "begin" && tools.includes(step.name);
    if (isRunning) tools.splice(tools.indexOf(step.name), 1);
    return { ...step, isRunning };
  });
  showSteps(rows);
}

function grantRow(grant) {
  const revoke = h("button.small", { onclick: () => command("Revoke", { id: grant.id }) }, "Revoke");
  revoke.ariaLabel = plain(`Revoke ${grant.grant} for ${grant.scope}`);
  const lasts = h("p.facts");
  const what = h("p.what", {}, h("strong", {}, grant.grant.replace("_", " ")), ` ${grant.scope}`);
  function update({ span, session, expires_at }) {
    const within = span === "once" ? "once in session" : "session";
    setText(lasts, span === "always" ? "always" : `${within} ${session} · until ${clock(expires_at)}`);
  }
  return { node: h("li.grant", {}, h("div", {}, what, lasts), revoke), update };
}

export const showGrants = keyedList(byId("grants"), (grant) => grant.id, grantRow);

function actorRow(actor) {
  const role = actor.spare ? "spare" : (actor.session ?? "shared");
  const facts = [role, `pid ${actor.pid}`, actor.restarts && counted(actor.restarts, "restart")].filter(Boolean);
  return { node: h("li.grant", {}, h("p.what", {}, actor.kind), h("p.facts", {}, facts.join(" · "))) };
}

const showActorRows = keyedList(byId("actors"), (actor) => JSON.stringify(actor), actorRow);

export function showActors({ actors, version, pid }) {
  showActorRows(actors);
  setText(byId("service"), `${actors.length} running · Reins ${version} · pid ${pid}`);
}
