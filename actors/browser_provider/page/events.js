// Events for the provider, and commands for the hook. An event is sent at once, because the page may be blocked or
// gone by the time the provider asks.
import { EVENTS } from "./shared.js";

const FROM_HOOK = ["copy", "dialog", "printing", "prompt", "touched"];

export function commandHook(command, ...values) {
  const detail = [command, ...values.map((value) => JSON.stringify(value))].join("\n");
  dispatchEvent(new CustomEvent(EVENTS.command, { detail }));
}

export const sendEvent = (kind, value) => reinsTell(JSON.stringify([kind, value, navigator.userActivation.isActive]));

export function forwardHookEvent(event) {
  event.preventDefault();
  const [kind, value] = JSON.parse(event.detail);
  if (FROM_HOOK.includes(kind)) sendEvent(kind, value);
}
