// Finding shadow roots. A script cannot see closed ones, so it names likely hosts and the provider asks the browser.
import { watchRoot } from "./change-log.js";
import { boxOf, shadowOf, wordSet } from "./dom.js";

const PLAIN_HOSTS = wordSet("article aside blockquote div footer h1 h2 h3 h4 h5 h6 header main nav p section span");
const MISSES_PER_TAG_MAX = 3;

const askedHosts = new WeakSet();
export const likelyHosts = new Set();
const guessesByTag = new Map();

/** Called for each element that is read: watch its shadow root, or note that it may have a closed one. */
export function noteHost(element) {
  const root = shadowOf(element);
  if (root) return watchRoot(root);
  const tag = element.localName;
  if (tag.includes("-")) {
    const guesses = guessesByTag.get(tag) ?? 0;
    if (guesses < MISSES_PER_TAG_MAX && suspectHost(element)) guessesByTag.set(tag, guesses + 1);
  } else if (!element.firstElementChild && PLAIN_HOSTS.has(tag) && hasUnexplainedHeight(element)) {
    suspectHost(element);
  }
}

/** Whether an element that looks empty has a height that only unseen content can give it. */
function hasUnexplainedHeight(element) {
  if (askedHosts.has(element)) return false;
  if (/\S/.test(element.textContent) || !element.offsetHeight || !element.offsetWidth) return false;
  if (element.firstChild && boxOf(element.firstChild).width > element.offsetWidth - 1) return false; // spaces fill it
  if (["::before", "::after"].some((pseudo) => getComputedStyle(element, pseudo).content !== "none")) return false;
  return String(element.computedStyleMap().get("height")) === "auto";
}

function suspectHost(element) {
  if (askedHosts.has(element)) return false;
  askedHosts.add(element);
  likelyHosts.add(element);
  return true;
}

/** One element with this tag had a closed root, so all of them are asked about from now on. */
export const confirmHost = (host) => guessesByTag.set(host.localName, -Infinity);

export function takeLikelyHosts() {
  const hosts = [...likelyHosts];
  likelyHosts.clear();
  return hosts;
}
