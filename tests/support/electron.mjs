// Stands in for the `electron` module, so that the host module and its example run under Node over a real Chromium:
//   node --import ./electron.mjs APP/main.mjs, with CDP_ENDPOINT set.
// It has only what they use, and behaves as Electron's documentation says.
import { EventEmitter } from "node:events";
import { mkdtempSync, renameSync } from "node:fs";
import { registerHooks } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";

registerHooks({
  resolve: (name, context, next) => (name === "electron" ? { url: import.meta.url, shortCircuit: true } : next(name, context)),
});

const socket = new WebSocket(process.env.CDP_ENDPOINT);
await new Promise((resolve) => (socket.onopen = resolve));
const awaited = new Map();
const routes = new Map(); // a Debugger, by the CDP sessions under it
const browser = new EventEmitter();
const everyContents = new Set();
const downloads = new Map();
const downloadPath = mkdtempSync(join(process.env.TMPDIR, "downloads"));
let count = 0;

function cdp(method, params = {}, sessionId = undefined) {
  socket.send(JSON.stringify({ id: ++count, method, params, sessionId }));
  return new Promise((resolve, reject) => awaited.set(count, { resolve, reject }));
}

socket.onclose = () => process.exit();
socket.onmessage = ({ data }) => {
  const { id, result, error, method, params, sessionId } = JSON.parse(data);
  if (id) {
    if (error) awaited.get(id).reject(new Error(error.message));
    else awaited.get(id).resolve(result);
    awaited.delete(id);
  } else if (sessionId) {
    routes.get(sessionId)?.deliver(sessionId, method, params);
  } else {
    browser.emit(method, params);
  }
};

const contentsOf = (targetId) => [...everyContents].find((contents) => contents.targetId === targetId);

browser.on("Target.targetDestroyed", ({ targetId }) => contentsOf(targetId)?.destroy());
browser.on("Target.targetInfoChanged", ({ targetInfo: { targetId, url } }) => contentsOf(targetId)?.urls.push(url));
browser.on("Target.targetCreated", ({ targetInfo: { type, targetId, openerId, url } }) => {
  const opener = type === "page" && openerId && contentsOf(openerId);
  opener?.openHandler?.({ url }).createWindow({ webContents: new WebContents(opener.session, targetId) });
});
browser.on("Browser.downloadWillBegin", ({ frameId, guid, url, suggestedFilename }) => {
  const from = [...everyContents].find((contents) => contents.targetId === frameId || contents.frames.has(frameId));
  const item = Object.assign(new EventEmitter(), {
    getURL: () => url,
    getFilename: () => suggestedFilename,
    setSavePath: (path) => (item.path = path),
    getSavePath: () => item.path,
    cancel: () => void from.session.context.then((context) => cdp("Browser.cancelDownload", { guid, ...context })),
  });
  downloads.set(guid, item);
  from?.session.emit("will-download", {}, item, from);
});
browser.on("Browser.downloadProgress", ({ guid, state }) => {
  const item = downloads.get(guid);
  if (state === "inProgress" || !item?.path) return;
  if (state === "completed") renameSync(join(downloadPath, guid), item.path);
  downloads.delete(guid);
  item.emit("done", {}, state === "completed" ? "completed" : "cancelled");
});
await cdp("Target.setDiscoverTargets", { discover: true });
process.versions.chrome = (await cdp("Browser.getVersion")).product.split("/")[1];

class Session extends EventEmitter {
  static #all = new Map();

  static fromPartition(partition = "") {
    if (!Session.#all.has(partition)) Session.#all.set(partition, new Session(partition));
    return Session.#all.get(partition);
  }

  constructor(partition) {
    super();
    this.partition = partition;
    this.context = cdp("Target.createBrowserContext").then(async (context) => {
      await cdp("Browser.setDownloadBehavior", { behavior: "allowAndName", downloadPath, eventsEnabled: true, ...context });
      return context;
    });
  }

  isPersistent() {
    return this.partition.startsWith("persist:");
  }

  setPermissionRequestHandler() {}

  setPermissionCheckHandler() {}

  async clearStorageData() {
    await cdp("Storage.clearCookies", await this.context);
  }
}

class Debugger extends EventEmitter {
  #contents;
  #attaching = null;
  #root = "";

  constructor(contents) {
    super();
    this.#contents = contents;
  }

  attach() {
    if (this.#attaching) throw new Error("Debugger is already attached to the target");
    this.#attaching = this.#contents.made.then(async (targetId) => {
      this.#root = (await cdp("Target.attachToTarget", { targetId, flatten: true })).sessionId;
      routes.set(this.#root, this);
      return this.#root;
    });
  }

  detach() {
    if (!this.#attaching) return;
    this.#attaching.then((sessionId) => routes.delete(sessionId) && cdp("Target.detachFromTarget", { sessionId })).catch(() => {});
    this.#attaching = null;
    this.emit("detach", {}, "target closed");
  }

  isAttached() {
    return Boolean(this.#attaching);
  }

  async sendCommand(method, params, sessionId) {
    if (!this.#attaching) throw new Error("No target available");
    if (sessionId === "") throw new Error("Empty session id is not allowed");
    const root = await this.#attaching;
    return cdp(method, params, sessionId ?? root);
  }

  deliver(sessionId, method, params) {
    if (method === "Target.attachedToTarget") routes.set(params.sessionId, this);
    if (method === "Page.frameAttached") this.#contents.frames.add(params.frameId);
    this.emit("message", {}, method, params, sessionId === this.#root ? "" : sessionId);
  }
}

class WebContents extends EventEmitter {
  id = ++count;
  frames = new Set();
  urls = [];
  debugger = new Debugger(this);

  constructor(session, targetId = null) {
    super();
    this.session = session;
    this.targetId = targetId;
    const create = async (context) => {
      const window = { url: "about:blank", newWindow: true, width: 1280, height: 860 };
      return (this.targetId = (await cdp("Target.createTarget", { ...window, ...context })).targetId);
    };
    this.made = targetId ? Promise.resolve(targetId) : session.context.then(create);
    everyContents.add(this);
  }

  async loadURL(url) {
    if (url !== "about:blank") throw new Error("The stand-in loads only about:blank.");
    await this.made;
  }

  async loadFile() {}

  getURL() {
    return this.urls.at(-1) ?? "";
  }

  isDestroyed() {
    return !everyContents.has(this);
  }

  setWindowOpenHandler(handler) {
    this.openHandler = handler;
  }

  /** A server asks who this is. Unless a listener prevents it, Electron answers with the store's first certificate. */
  clientCertificate() {
    let chosen = "unanswered";
    const event = { preventDefault: () => (event.defaultPrevented = true) };
    this.emit("select-client-certificate", event, "server.test:443", ["first"], (certificate = null) => (chosen = certificate));
    return event.defaultPrevented ? chosen : "first";
  }

  close() {
    this.made.then((targetId) => cdp("Target.closeTarget", { targetId })).catch(() => {});
  }

  destroy() {
    everyContents.delete(this);
    this.debugger.detach();
    this.emit("destroyed");
  }
}

export class WebContentsView {
  constructor({ webContents, webPreferences = {} } = {}) {
    this.webContents = webContents ?? new WebContents(webPreferences.session ?? Session.fromPartition(webPreferences.partition));
  }

  setBounds() {}
}

export class BaseWindow extends EventEmitter {
  contentView = {
    children: [],
    addChildView: (view) => this.contentView.children.push(view),
    removeChildView: (view) => (this.contentView.children = this.contentView.children.filter((child) => child !== view)),
  };

  getContentBounds() {
    return { width: 1600, height: 720 };
  }

  isDestroyed() {
    return false;
  }
}

let menu = [];
export const Menu = { buildFromTemplate: (template) => template, setApplicationMenu: (chosen) => (menu = chosen) };
export const app = { whenReady: async () => {}, getName: () => "Example", quit: () => process.exit() };

// The test is the person: each line names a menu item to click, if any, and is answered with what the app shows.
const itemsOf = (items) => items.flatMap((item) => [item, ...itemsOf(item.submenu ?? [])]);
createInterface({ input: process.stdin }).on("line", async (label) => {
  if (label) await itemsOf(menu).find((item) => item.label === label).click();
  const partitions = [...everyContents].map(({ session }) => session.partition).filter(Boolean);
  const certificates = [...everyContents].map((contents) => contents.clientCertificate());
  console.log(JSON.stringify({ menu: itemsOf(menu).map((item) => item.label), partitions, certificates }));
});
