// Offers an Electron app's guests to Reins. Import it in the main process; example/main.mjs shows how.
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { mkdtempSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { Host } from "../common/host.mjs";

/**
 * Makes a view with these options, shows it, and returns its contents.
 * @typedef {(options: Electron.WebContentsViewConstructorOptions, session: string) => Electron.WebContents} OpenGuest
 */

const GUEST_PREFERENCES = { sandbox: true, contextIsolation: true, nodeIntegration: false, backgroundThrottling: false };

/** Emits "change" when `state` or `sessions` may have changed. */
export class ReinsHost extends EventEmitter {
  #host;
  #openGuest;
  /** @type {Map<number, Electron.WebContents>} */
  #guests = new Map();
  /** @type {Map<string, Electron.DownloadItem>} */
  #downloads = new Map();
  /** @type {WeakMap<Electron.WebContents, number>} */
  #openers = new WeakMap();
  /** @type {WeakSet<Electron.Session>} */
  #watched = new WeakSet();

  /** @param {{name: string, openGuest: OpenGuest, home?: string}} options */
  constructor({ name, openGuest, home = process.env.REINS_HOME || join(homedir(), ".reins") }) {
    super();
    this.#openGuest = openGuest;
    const readPairing = async () => JSON.parse(await readFile(join(home, "link.json"), "utf8"));
    this.#host = new Host(
      { kind: "electron", name: name.slice(0, 80), readPairing },
      {
        product: `Chrome/${process.versions.chrome}`,
        userAgent: `Mozilla/5.0 (${process.platform === "darwin" ? "Macintosh" : process.platform}) Electron`,
        open: (session) => this.#open(session),
        attach: async (tab) => this.#guest(tab).debugger.attach("1.3"),
        detach: async (tab) => this.#guest(tab).debugger.detach(),
        send: async (tab, child, method, params) =>
          this.#guest(tab).debugger.sendCommand(method, params, child || undefined),
        close: async (tab) => this.#guest(tab).close(),
        retire: (tab) => this.#retire(tab),
        cancel: (download) => this.#downloads.get(download)?.cancel(),
        changed: () => this.emit("change"),
      },
    );
    this.#host.link.run();
  }

  /** "connecting", "open", "absent", "unpaired", "version" or "occupied". */
  get state() {
    return this.#host.link.state;
  }

  /** Each has `id`, `client`, `state`, `help` and `asks`. */
  get sessions() {
    return this.#host.sessions;
  }

  /**
   * Pass on what the person wants: "stop", "takeover" or "resume" with a session's id, or "allow_once",
   * "allow_session" or "deny" with a request's. Call it only from your own interface, never for a guest.
   * @param {string} action @param {string} id
   */
  command(action, id) {
    return this.#host.link.command(action, id);
  }

  /** Give a session contents that the app made itself. @param {Electron.WebContents} contents @param {string} session */
  share(contents, session) {
    return this.#host.share(this.#follow(contents), session);
  }

  /** @param {Electron.WebContents} contents */
  takeBack(contents) {
    return this.#host.takeBack(contents.id);
  }

  close() {
    this.#host.link.stop();
  }

  /** @param {number} tab */
  #guest(tab) {
    const contents = this.#guests.get(tab);
    if (!contents) throw new Error("Target closed: the guest has been closed.");
    return contents;
  }

  /** @param {{id: string, terms?: {profile?: string}}} session */
  async #open({ id, terms }) {
    // Without "persist:", a partition lives in memory only.
    const partition = terms?.profile ? `persist:reins-${terms.profile}` : `reins-${id}`;
    const contents = this.#openGuest({ webPreferences: { ...GUEST_PREFERENCES, partition } }, id);
    // Electron would give any page the camera, the location and the rest without asking.
    contents.session.setPermissionRequestHandler((_contents, _permission, answer) => answer(false));
    contents.session.setPermissionCheckHandler(() => false);
    this.#adopt(contents, id);
    await contents.loadURL("about:blank"); // the debugger answers nothing before a first page
    return contents.id;
  }

  /** A guest made for a session, or a popup of one. @param {Electron.WebContents} contents @param {string} session */
  #adopt(contents, session) {
    const opener = this.#follow(contents);
    // Electron would identify the person to any server that asks, with the first certificate in their store.
    contents.on("select-client-certificate", (event, _url, _certificates, /** @type {Function} */ choose) => {
      event.preventDefault();
      choose();
    });
    contents.setWindowOpenHandler(({ url }) => ({
      action: "allow",
      outlivesOpener: true,
      createWindow: (/** @type {Electron.WebContentsViewConstructorOptions} */ options) => {
        // For a link opened in the background Electron makes no contents ahead, and loads nothing either.
        const made = options.webContents ? { webContents: options.webContents } : {};
        const webPreferences = { ...GUEST_PREFERENCES, session: contents.session };
        const popup = this.#openGuest({ ...made, webPreferences }, session);
        this.#adopt(popup, session);
        this.#openers.set(popup, opener);
        if (this.#host.isAgentsDoing(opener, url)) this.#host.onPopup(popup.id, opener);
        if (!options.webContents && /^https?:/.test(url)) popup.loadURL(url).catch(() => {});
        return popup;
      },
    }));
  }

  /** @param {Electron.WebContents} contents */
  #follow(contents) {
    const tab = contents.id;
    if (this.#guests.has(tab)) return tab;
    this.#guests.set(tab, contents);
    contents.debugger.on("message", (_event, method, params, child) => this.#host.onEvent(tab, child, method, params));
    contents.debugger.on("detach", () => setImmediate(() => this.#onDetached(tab)));
    contents.once("destroyed", () => {
      this.#guests.delete(tab);
      this.#host.onClosed(tab);
    });
    if (!this.#watched.has(contents.session)) {
      this.#watched.add(contents.session);
      contents.session.on("will-download", (_event, item, from) => from && this.#divert(item, from));
    }
    return tab;
  }

  /** @param {number} tab */
  #onDetached(tab) {
    const contents = this.#guests.get(tab);
    if (contents && !contents.isDestroyed() && !contents.debugger.isAttached()) this.#host.onDetached(tab, { isOpen: true });
  }

  /** @param {Electron.DownloadItem} item @param {Electron.WebContents} from */
  #divert(item, from) {
    // A popup that turns out to be a download never gets a page, so the download is its opener's.
    const opener = from.getURL() ? undefined : this.#openers.get(from);
    const tab = opener ?? from.id;
    if (!this.#host.isAttached(tab)) return;
    const download = randomUUID();
    item.setSavePath(join(mkdtempSync(join(tmpdir(), "reins-download-")), download));
    this.#downloads.set(download, item);
    this.#host.onDownloading(tab, download, item.getURL(), item.getFilename());
    item.once("done", (_event, state) => {
      this.#downloads.delete(download);
      this.#host.onDownloaded(download, state === "completed" ? item.getSavePath() : null);
      if (opener !== undefined && !from.isDestroyed()) from.close();
    });
  }

  /** @param {number} tab */
  async #retire(tab) {
    const contents = this.#guest(tab);
    const storage = contents.session;
    contents.close();
    if (!storage.isPersistent()) await storage.clearStorageData();
  }
}
