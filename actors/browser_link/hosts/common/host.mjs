// What every host does: keeps track of which session owns which tab, and relays the debugger for those tabs only.
//
// A driver supplies the browser's side:
//   product, userAgent                  as in Browser.getVersion
//   open(session)                       resolves to the id of a new tab; `session` has id, client and terms
//   attach(tab), detach(tab), close(tab)
//   send(tab, child, method, params)    `child` is a CDP session within the tab, or ""
//   retire(tab)                         its session has ended
//   markShared(tab, session), unmark(tab)   optional: show the person that a tab is shared, or no longer a session's
//   cancel(download)
//   changed()                           the state, the sessions or the owners have changed
import { InputLog } from "./input-log.mjs";
import { Link, wellFormed } from "./link.mjs";

const REATTACH_EVERY_MS = 500;

export class Host {
  /** By tab: {session, shared, opener}. A shared tab is the person's, so it is never closed. Outlives the connection. */
  owners = new Map();
  sessions = [];
  #driver;
  #claimed = new Set(); // the sessions that have a CDP connection; only their tabs are attached
  #terms = new Map();
  #attached = new Map(); // the InputLog of each attached tab
  #queues = new Map();

  constructor({ kind, name, readPairing }, driver) {
    this.#driver = driver;
    this.link = new Link({
      kind,
      name,
      readPairing,
      onMessage: (message) => this.#receive(message),
      onState: () => {
        if (this.link.state !== "open") {
          this.sessions = [];
          for (const session of this.#claimed) this.#release(session);
        }
        driver.changed();
      },
    });
  }

  tabsOf(session) {
    return [...this.owners].filter(([, owner]) => owner.session === session).map(([tab]) => tab);
  }

  isAttached(tab) {
    return this.#attached.has(tab);
  }

  describe(id) {
    return { id, client: this.sessions.find((session) => session.id === id)?.client ?? "", terms: this.#terms.get(id) };
  }

  /** The person gives one of their tabs to a session. */
  async share(tab, session) {
    if (!this.sessions.some(({ id }) => id === session)) throw new Error("That session has ended.");
    await this.takeBack(tab);
    try {
      await this.#own(tab, { session, shared: true });
    } catch (error) {
      await this.takeBack(tab);
      throw error;
    }
    await this.#driver.markShared?.(tab, this.describe(session));
  }

  /** The tab stays open, and no session reaches it any more. */
  async takeBack(tab) {
    if (!this.owners.delete(tab)) return;
    this.#driver.changed();
    await this.#detach(tab);
    await this.#driver.unmark?.(tab).catch(() => {});
  }

  /** Whether the agent, and not the person, caused what this tab opens now: a dialog, or a new tab at `url`. */
  isAgentsDoing(tab, url) {
    return this.#attached.get(tab)?.isAgents(url) ?? false;
  }

  /** The agent made a page open another tab, which becomes its session's own. */
  async onPopup(tab, opener) {
    const { session } = this.owners.get(opener);
    await this.#own(tab, { session, shared: false, opener }).catch(() => this.#reattach(tab));
  }

  onEvent(tab, child, method, params) {
    const isForAgent = this.#attached.get(tab)?.onEvent(method, params);
    if (isForAgent) this.link.send({ kind: "event", tab, child: child ?? "", method, params });
  }

  /** The browser ended the debugging: the tab has closed, or else holds something that no debugger may see. */
  onDetached(tab, { isOpen = false } = {}) {
    if (!this.#attached.delete(tab)) return;
    this.link.send({ kind: "detached", tab, is_evicted: isOpen });
    if (isOpen) this.#reattach(tab);
  }

  /** Attach an owned tab as soon as the browser allows it. Resolves after the first try. */
  #reattach(tab) {
    return this.#attach(tab).catch(() => void setTimeout(() => this.#reattach(tab), REATTACH_EVERY_MS));
  }

  /** The person ended the debugging of this tab, which stops its session. */
  onCancelled(tab) {
    const session = this.owners.get(tab)?.session;
    if (this.#attached.delete(tab) && this.#claimed.has(session)) {
      this.link.send({ kind: "cancelled", session });
      this.#release(session, { quietly: true });
    }
  }

  onClosed(tab) {
    this.onDetached(tab);
    if (this.owners.delete(tab)) this.#driver.changed();
  }

  onDownloading(tab, download, url, name) {
    this.link.send({ kind: "downloading", tab, download, url: wellFormed(url), name: wellFormed(name) });
  }

  /** Without a `path` it failed. With `keep`, the file is copied instead of moved. */
  onDownloaded(download, path, keep = false) {
    this.link.send({ kind: "downloaded", download, path, keep });
  }

  /** Attach an owned tab, if its session is connected and it is not attached yet. */
  #attach(tab) {
    return this.#enqueue(tab, async () => {
      const owner = this.owners.get(tab);
      const isWanted = () => owner && this.owners.get(tab) === owner && this.#claimed.has(owner.session);
      if (!isWanted() || this.#attached.has(tab)) return null;
      await this.#driver.attach(tab);
      const info = await this.#driver.send(tab, "", "Target.getTargetInfo", {}).catch(() => null);
      if (!info || !isWanted()) {
        await this.#driver.detach(tab).catch(() => {});
        return null;
      }
      const { session, shared, opener } = owner;
      const target = info.targetInfo.targetId;
      this.#attached.set(tab, new InputLog((...command) => this.#driver.send(tab, ...command), shared));
      this.link.send({ kind: "attached", session, tab, target, opener, is_shared: shared });
      return target;
    });
  }

  #own(tab, owner) {
    this.owners.set(tab, owner);
    this.#driver.changed();
    return this.#attach(tab);
  }

  #detach(tab, { quietly = false } = {}) {
    const wasAttached = this.#attached.has(tab);
    if (quietly) this.#attached.delete(tab);
    else this.onDetached(tab);
    return this.#enqueue(tab, async () => wasAttached && (await this.#driver.detach(tab))).catch(() => {});
  }

  /** Attaching and detaching one tab must not overtake each other. */
  #enqueue(tab, work) {
    const result = (this.#queues.get(tab) ?? Promise.resolve()).then(work);
    const tail = result.catch(() => {}).then(() => this.#queues.get(tab) === tail && this.#queues.delete(tab));
    this.#queues.set(tab, tail);
    return result;
  }

  #release(session, options) {
    this.#claimed.delete(session);
    for (const tab of this.tabsOf(session)) this.#detach(tab, options);
  }

  async #end(session) {
    this.#release(session);
    this.#terms.delete(session);
    for (const tab of this.tabsOf(session)) {
      const isShared = this.owners.get(tab)?.shared ?? true;
      await this.takeBack(tab);
      if (!isShared) await this.#driver.retire(tab).catch(() => {});
    }
  }

  #receive(message) {
    if (message.kind === "overview") {
      this.sessions = message.sessions;
      this.#driver.changed();
    } else if (message.kind === "release") {
      this.#release(message.session);
    } else if (message.kind === "end") {
      this.#end(message.session);
    } else {
      const reply = this.link.replier(message.id);
      this.#perform(message).then(
        (result) => reply({ result: result ?? {} }),
        (error) => reply({ error: wellFormed(reasonOf(error)) }),
      );
    }
  }

  async #perform({ kind, session, tab, ...request }) {
    if (tab !== undefined && !(this.owners.get(tab)?.session === session && this.#attached.has(tab))) {
      throw new Error("Target closed: the tab has been closed or detached.");
    }
    switch (kind) {
      case "send":
        return this.#attached.get(tab).sendForAgent(request.child, request.method, request.params);
      case "version":
        return { protocolVersion: "1.3", product: this.#driver.product, userAgent: this.#driver.userAgent };
      case "terms":
        this.#terms.set(session, request.terms);
        return {};
      case "claim": {
        this.#claimed.add(session);
        const targets = await Promise.all(this.tabsOf(session).map((own) => this.#reattach(own)));
        return { tabs: targets.filter(Boolean).length };
      }
      case "open":
        return { targetId: await this.#open(session) };
      case "close":
        await (this.owners.get(tab).shared ? this.takeBack(tab) : this.#driver.close(tab));
        return { success: true };
      case "cancel":
        return this.#driver.cancel(request.download);
      default:
        throw new Error(`This host does not know the request ${kind}.`);
    }
  }

  async #open(session) {
    if (!this.#claimed.has(session)) throw new Error("The person has ended the debugging of this browser.");
    const tab = await this.#driver.open(this.describe(session));
    try {
      const target = await this.#own(tab, { session, shared: false });
      if (!target) throw new Error("The new tab was closed at once.");
      return target;
    } catch (error) {
      await this.#driver.close(tab).catch(() => {});
      throw error;
    }
  }
}

/** Chrome wraps a CDP error's message in JSON. */
function reasonOf(error) {
  try {
    return JSON.parse(error.message).message ?? error.message;
  } catch {
    return error?.message ?? error;
  }
}
