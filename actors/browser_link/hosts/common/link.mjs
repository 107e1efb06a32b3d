// A host's end of the link: it finds the service, checks that it is the paired one, and keeps the connection.

export const LINK_VERSION = 2;

const RETRY_MS = 1000;
const HANDSHAKE_MS = 10_000;
const SILENCE_MAX_MS = 45_000;
const NO_PROOF = "0".repeat(64);

const hex = (bytes) => Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");

async function sign(key, text) {
  const bytes = (string) => new TextEncoder().encode(string);
  const secret = await crypto.subtle.importKey("raw", bytes(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return hex(await crypto.subtle.sign("HMAC", secret, bytes(text)));
}

// A page can hold half a surrogate pair, which strict JSON readers refuse.
export const wellFormed = (text) => String(text).toWellFormed();

export class Link {
  // "connecting", "open", "absent", or why the two refused each other: "unpaired", "version" or "occupied".
  state = "connecting";
  address = "";
  #options;
  #socket = null;
  #isStopped = false;
  #asked = new Map();
  #askCount = 0;

  /** `options` has the host's `kind` and `name`, `readPairing()`, `onMessage(message)` and `onState()`. */
  constructor(options) {
    this.#options = options;
  }

  async run() {
    while (!this.#isStopped) {
      const ended = await this.#attempt().catch(() => "absent");
      for (const { reject } of this.#asked.values()) reject(new Error("The link to the service was cut."));
      this.#asked.clear();
      this.#setState(ended === "early" ? "connecting" : ended);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  stop() {
    this.#isStopped = true;
    this.#socket?.close();
  }

  send(message) {
    if (this.state === "open") this.#socket.send(JSON.stringify(message));
  }

  /** Answers a request, unless the connection that asked has ended: the next one numbers its requests afresh. */
  replier(id) {
    const socket = this.#socket;
    return (fields) => socket === this.#socket && this.send({ kind: "answer", id, ...fields });
  }

  /** Pass on what the person wants, and resolve to the service's answer. */
  command(action, subject = "") {
    if (this.state !== "open") return Promise.reject(new Error("The Reins service is not connected."));
    const id = ++this.#askCount;
    this.send({ kind: "wish", id, action, subject });
    return new Promise((resolve, reject) => this.#asked.set(id, { resolve, reject }));
  }

  #setState(state) {
    this.state = state;
    this.#options.onState();
  }

  /** Resolves, when the connection has ended, to the state that it leaves. */
  async #attempt() {
    const pairing = await this.#options.readPairing().catch(() => null);
    if (!pairing?.key || !Number.isInteger(pairing.port)) return "unpaired";
    this.address = `ws://127.0.0.1:${pairing.port}/mcp`;
    // Chrome delays WebSockets by up to 5 s once a few have failed, so a plain request looks first.
    await fetch(`http://127.0.0.1:${pairing.port}/mcp`, { redirect: "error", signal: AbortSignal.timeout(HANDSHAKE_MS) });
    if (this.#isStopped) return "absent";
    if (this.state === "absent") this.#setState("connecting");
    return new Promise((resolve) => this.#connect(pairing, resolve));
  }

  #connect({ key, port }, resolve) {
    const { kind: host, name } = this.#options;
    const at = Date.now();
    const nonce = hex(crypto.getRandomValues(new Uint8Array(16)));
    const socket = (this.#socket = new WebSocket(this.address));
    let isProven = false;
    let isOpen = false;
    let silence;
    const end = (state) => {
      clearTimeout(silence);
      socket.onopen = socket.onmessage = socket.onclose = socket.onerror = null;
      socket.close();
      resolve(state);
    };
    const allowSilence = (ms) => {
      clearTimeout(silence);
      silence = setTimeout(() => end("absent"), ms);
    };
    const handshake = async (message) => {
      if (message.kind === "challenge") {
        const signed = `${port} ${host} ${at} ${nonce} ${message.nonce}`;
        isProven = message.proof === (await sign(key, `service ${signed}`));
        socket.send(JSON.stringify({ proof: isProven ? await sign(key, `host ${signed}`) : NO_PROOF }));
        if (!isProven) end("unpaired");
      } else if (message.kind === "welcome" && isProven) {
        isOpen = true;
        allowSilence(SILENCE_MAX_MS);
        this.#setState("open");
        this.#options.onMessage({ ...message, kind: "overview" });
      } else {
        end(["version", "occupied", "early"].includes(message.reason) ? message.reason : "unpaired");
      }
    };
    allowSilence(HANDSHAKE_MS);
    socket.onopen = () => socket.send(JSON.stringify({ version: LINK_VERSION, host, name, nonce, at }));
    socket.onclose = socket.onerror = () => end("absent");
    socket.onmessage = async ({ data }) => {
      try {
        const message = JSON.parse(data);
        if (!isOpen) return await handshake(message);
        if (message.kind === "ping") allowSilence(SILENCE_MAX_MS);
        this.#receive(message);
      } catch {
        end(isOpen ? "absent" : "unpaired");
      }
    };
  }

  #receive(message) {
    if (message.kind === "ping") {
      this.send({ kind: "pong" });
    } else if (message.kind === "answer") {
      const asked = this.#asked.get(message.id);
      this.#asked.delete(message.id);
      if (message.error) asked?.reject(new Error(message.error));
      else asked?.resolve(message.result);
    } else {
      this.#options.onMessage(message);
    }
  }
}
