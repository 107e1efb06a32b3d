// While the agent drives, copying and pasting use the session's clipboard, which the provider keeps, and not the
// person's. The provider sends the keys for them in a way that the browser does not act on, so this file does.
/* global NativePromise, afterPage, capture, dispatch, isAgentDriving, onCommand, swallow, tell, wrap */

const edit = Document.prototype.execCommand.bind(document);

let keyed = null; // { verb, content, keyCode }: what the agent's next key does
let usesSystem = false; // the person has allowed this action their clipboard

const usesSession = () => isAgentDriving() && !usesSystem;

/** Returns what the page's listeners left in the event, or null if they let the default happen. */
function offer(type, content = {}) {
  const clipboardData = new DataTransfer();
  for (const [kind, text] of Object.entries(content)) clipboardData.setData(kind, text);
  let target = document.activeElement ?? document;
  while (target.shadowRoot?.activeElement) target = target.shadowRoot.activeElement;
  if (target === document.body) target = getSelection().anchorNode?.parentElement ?? target;
  const event = new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true });
  if (dispatch.call(target, event)) return null;
  return Object.fromEntries(clipboardData.types.map((kind) => [kind, clipboardData.getData(kind)]));
}

function copy(verb) {
  const given = offer(verb);
  const selected = given || document.activeElement?.type === "password" ? "" : String(getSelection());
  if (given && Object.keys(given).length) tell("copy", given);
  if (selected) tell("copy", { "text/plain": selected });
  if (selected && verb === "cut") edit("delete");
  return true;
}

function runKeyed() {
  if (keyed.hasRun) return;
  keyed.hasRun = true;
  const { verb, content } = keyed;
  if (verb !== "paste") return copy(verb);
  // Only text is inserted: markup from another page would have to be made safe first.
  if (!offer("paste", content) && content["text/plain"]) edit("insertText", false, content["text/plain"]);
}

onCommand("clipboardKey", (key) => {
  usesSystem = !key;
  keyed = key;
});
for (const name of ["begin", "acted"]) {
  onCommand(name, () => {
    keyed = null;
    usesSystem = false;
  });
}

function onKeyed(type, hear) {
  capture(type, (event) => {
    if (!keyed || event.keyCode) return;
    for (const name of ["keyCode", "which"]) Object.defineProperty(event, name, { value: keyed.keyCode });
    hear(event);
  });
}
onKeyed("keydown", (event) => afterPage((keyed.down = event), runKeyed));
onKeyed("keyup", () => keyed.down?.defaultPrevented || runKeyed()); // in case a listener cut the others off

// On Linux a middle click pastes what the person last selected.
capture("paste", (event) => usesSession() && swallow(event));

wrap(Document.prototype, "execCommand", (native, self, values) => {
  const verb = String(values[0]).toLowerCase();
  return usesSession() && (verb === "copy" || verb === "cut") ? copy(verb) : Reflect.apply(native, self, values);
});

const SESSION_CLIPBOARD = {
  writeText: async (text) => tell("copy", { "text/plain": String(text) }),
  async write([item]) {
    const kinds = item.types.filter((kind) => kind.startsWith("text/"));
    const entries = kinds.map(async (kind) => [kind, await (await item.getType(kind)).text()]);
    tell("copy", Object.fromEntries(await NativePromise.all(entries)));
  },
  readText: async () => readable()["text/plain"] ?? "",
  async read() {
    const entries = Object.entries(readable()).filter(([kind]) => kind.startsWith("text/"));
    return entries.length ? [new ClipboardItem(Object.fromEntries(entries))] : [];
  },
};

/** What one page copied is not another's to take, so a page reads only what the agent pastes. */
function readable() {
  if (keyed?.content) return keyed.content;
  tell("prompt", "clipboard");
  throw new DOMException("Read permission denied.", "NotAllowedError");
}

for (const [name, own] of Object.entries(SESSION_CLIPBOARD)) {
  wrap(window.Clipboard?.prototype, name, (native, self, values) => Reflect.apply(usesSession() ? own : native, self, values));
}
