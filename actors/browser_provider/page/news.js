// What the provider hears at once, without asking: the page may be blocked or gone by the time it would ask.
/* global reinsTell */
/* exported listenForNews, tellHook, tellProvider */

const FROM_HOOK = ["copy", "dialog", "printing", "prompt", "touched"];

const tellHook = (command, ...value) =>
  dispatchEvent(new CustomEvent("reins:ask", { detail: [command, ...value.map((one) => JSON.stringify(one))].join("\n") }));

const tellProvider = (kind, value) => reinsTell(JSON.stringify([kind, value, navigator.userActivation.isActive]));

function onNews(event) {
  event.preventDefault();
  const [kind, value] = JSON.parse(event.detail);
  if (FROM_HOOK.includes(kind)) tellProvider(kind, value);
}

const listenForNews = () => addEventListener("reins:news", onNews);
