// Finding shadow roots. A script cannot see closed ones, so it names likely hosts and the provider asks the browser.
/* global boxOf, closedRoots, known, listening, passwords, shadowOf, touch, watchRoot, words */
/* exported adoptRoot, likelyHosts, listenForHints, noteHost, shadowRoots, takeLikelyHosts */

const PLAIN_HOSTS = words("article aside blockquote div footer h1 h2 h3 h4 h5 h6 header main nav p section span");
const MISSES_PER_TAG_MAX = 3;

const shadowRoots = new Set();
const askedHosts = new WeakSet();
const likelyHosts = new Set();
const guessesByTag = new Map();

/** Called for each element that is read: watch its shadow root, or note that it may have a closed one. */
function noteHost(element) {
  const root = shadowOf(element);
  if (root) return watchRoot(root);
  const tag = element.localName;
  if (tag.includes("-")) {
    const guesses = guessesByTag.get(tag) ?? 0;
    if (guesses < MISSES_PER_TAG_MAX && suspectHost(element)) guessesByTag.set(tag, guesses + 1);
  } else if (
    !element.firstElementChild &&
    PLAIN_HOSTS.has(tag) &&
    !askedHosts.has(element) &&
    isFilledByNothing(element)
  ) {
    suspectHost(element);
  }
}

function isFilledByNothing(element) {
  if (/\S/.test(element.textContent) || !element.offsetHeight || !element.offsetWidth) return false;
  if (element.firstChild && boxOf(element.firstChild).width > element.offsetWidth - 1) return false; // by its spaces
  if (["::before", "::after"].some((pseudo) => getComputedStyle(element, pseudo).content !== "none")) return false;
  return String(element.computedStyleMap().get("height")) === "auto";
}

function suspectHost(element) {
  if (askedHosts.has(element)) return false;
  askedHosts.add(element);
  likelyHosts.add(element);
  return true;
}

function takeLikelyHosts() {
  const hosts = [...likelyHosts];
  likelyHosts.clear();
  return hosts;
}

function adoptRoot(root) {
  closedRoots.set(root.host, root);
  guessesByTag.set(root.host.localName, -Infinity);
  watchRoot(root);
  listenForHints(root);
  touch(root.host);
}

function listenForHints(scope) {
  const on = (type, take) => scope.addEventListener(type, take, true);
  on("reins:clickable", (event) => listening.add(event.composedPath()[0]));
  on("reins:password", (event) => passwords.add(event.composedPath()[0]));
  on("reins:host", (event) => {
    const host = event.composedPath()[0];
    if (host.shadowRoot) {
      if (!shadowRoots.has(host.shadowRoot) && known.has(host)) touch(host);
      watchRoot(host.shadowRoot);
    } else if (!closedRoots.has(host)) {
      likelyHosts.add(host);
    }
  });
}
