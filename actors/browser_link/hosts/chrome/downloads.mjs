// Downloads from a session's tabs go to a folder of their own, from where the service takes them into quarantine.
// Chrome does not say which tab a download came from, so each is matched by its URL to what an owned tab began.

const FOLDER = "Reins in progress";
const EXPECTED_MS = 120_000;

export class Downloads {
  #host;
  #expected = [];
  #running = new Map(); // the link's id for each, by Chrome's

  constructor(host) {
    this.#host = host;
    chrome.downloads.onChanged.addListener((change) => this.#onChanged(change));
  }

  /** Listening for names changes how Chrome treats other extensions' downloads, so it lasts only while needed. */
  watch(isWanted) {
    const event = chrome.downloads.onDeterminingFilename;
    if (isWanted !== event.hasListener(this.#name)) event[isWanted ? "addListener" : "removeListener"](this.#name);
  }

  /** A `popup` that turns out to be a download closes before its debugger is attached. */
  expect(tab, url, popup = null) {
    this.#expected = this.#expected.filter(({ until }) => until > Date.now());
    if (this.#host.isAttached(tab)) this.#expected.push({ tab, url, popup, until: Date.now() + EXPECTED_MS });
  }

  forgetPopup(tab) {
    this.#expected = this.#expected.filter(({ popup }) => popup !== tab);
  }

  async cancel(download) {
    const id = [...this.#running].find(([, own]) => own === download)?.[0];
    if (id !== undefined) await chrome.downloads.cancel(id);
  }

  #name = (item, suggest) => {
    const matches = this.#expected.filter(({ url, until }) => until > Date.now() && isSame(url, item));
    const match = matches.find(({ tab }) => this.#host.isAttached(tab));
    if (!match) return suggest();
    // A popup's download can have been announced by the popup too.
    const used = new Set([match, ...matches.filter(({ tab }) => tab === match.popup)]);
    this.#expected = this.#expected.filter((each) => !used.has(each));
    const download = crypto.randomUUID();
    this.#running.set(item.id, download);
    this.#host.onDownloading(match.tab, download, item.finalUrl, item.filename);
    return suggest({ filename: `${FOLDER}/${download}`, conflictAction: "overwrite" });
  };

  async #onChanged({ id, state }) {
    const download = this.#running.get(id);
    if (!download || !state || state.current === "in_progress") return;
    this.#running.delete(id);
    const [item] = await chrome.downloads.search({ id });
    // Where Chrome asks for a place, the person has chosen one.
    const keep = Boolean(item) && !item.filename.includes(download);
    this.#host.onDownloaded(download, state.current === "complete" ? item?.filename : null, keep);
    if (!keep) await chrome.downloads.erase({ id });
  }
}

const withoutFragment = (url) => url.split("#")[0];

function isSame(url, item) {
  // Chrome shortens a long data: URL in a download's record.
  if (item.url.startsWith("data:")) return url.startsWith(item.url);
  return [item.url, item.finalUrl].map(withoutFragment).includes(withoutFragment(url));
}
