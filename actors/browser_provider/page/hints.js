// Takes in the hook's hints about elements, and the closed shadow roots that the provider finds.
import { blockCache } from "./blocks.js";
import { markTouched, watchRoot } from "./change-log.js";
import { closedRoots, shadowRoots } from "./dom.js";
import { passwordFields } from "./roles.js";
import { confirmHost, likelyHosts } from "./shadow-hosts.js";
import { EVENTS } from "./shared.js";
import { clickHandled } from "./unlabelled.js";

export function adoptRoot(root) {
  closedRoots.set(root.host, root);
  confirmHost(root.host);
  watchRoot(root);
  listenForHints(root);
  markTouched(root.host);
}

export function listenForHints(scope) {
  const on = (type, take) => scope.addEventListener(type, take, true);
  on(EVENTS.clickable, (event) => clickHandled.add(event.composedPath()[0]));
  on(EVENTS.password, (event) => passwordFields.add(event.composedPath()[0]));
  on(EVENTS.shadowHost, (event) => {
    const host = event.composedPath()[0];
    if (host.shadowRoot) {
      if (!shadowRoots.has(host.shadowRoot) && blockCache.has(host)) markTouched(host);
      watchRoot(host.shadowRoot);
    } else if (!closedRoots.has(host)) {
      likelyHosts.add(host);
    }
  });
}
