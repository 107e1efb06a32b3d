// While the agent drives, copying and pasting use the session's clipboard, which the provider keeps, and not the
// person's. The provider sends the keys for them in a way that the browser does not act on, so this file does.
/* global NativePromise, afterPage, capture, dispatch, isAgentDriving, onCommand, swallow, tell, wrap */

const edit = Document.prototype.execCommand.bind(document);

let keyed = null; // { verb, content, keyCode }: what the agent's next key does
let usesSystem = false; // the person has allowed this action their clipboard

const usesSession = () => isAgentDriving() && !usesSystem;

/** As the browser chooses it: where the selection begins, unless that is a leftover outside of the focus. */
function clipboardTarget() {
  let focused = document.activeElement ?? document;
  while (focused.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  const { anchorNode, isCollapsed } = getSelection();
  const selected = anchorNode instanceof Element ? anchorNode : anchorNode?.parentElement;
  const isField = /^(input|textarea)$/.test(focused.localName);
  return selected && !isField && (!isCollapsed || focused.contains(selected)) ? selected : focused;
}

function transferOf(content) {
  const transfer = new DataTransfer();
  for (const [kind, text] of Object.entries(content)) transfer.setData(kind, text);
  return transfer;
}

const OPEN_EVENT = { bubbles: true, cancelable: true, composed: true };

/** Returns what the page's listeners left in the event, or null if they let the default happen. */
function offer(type, content = {}) {
  const clipboardData = transferOf(content);
  if (dispatch.call(clipboardTarget(), new ClipboardEvent(type, { clipboardData, ...OPEN_EVENT }))) return null;
  return Object.fromEntries(clipboardData.types.map((kind) => [kind, clipboardData.getData(kind)]));
}

const mayEdit = (inputType, more) =>
  dispatch.call(clipboardTarget(), new InputEvent("beforeinput", { inputType, ...more, ...OPEN_EVENT }));

// Markup can hold what nobody sees, and code, so that of a selection never leaves its document.
let selection = { text: "", html: "" };

function copy(verb) {
  const given = offer(verb);
  if (given && Object.keys(given).length) tell("copy", given);
  const text = given || document.activeElement?.type === "password" ? "" : String(getSelection());
  if (!text) return true;
  const holder = document.implementation.createHTMLDocument().body;
  if (getSelection().rangeCount) holder.append(getSelection().getRangeAt(0).cloneContents());
  selection = { text, html: holder.innerHTML };
  tell("copy", { "text/plain": text });
  if (verb === "cut" && mayEdit("deleteByCut")) edit("delete");
  return true;
}

function paste(given) {
  const text = given["text/plain"];
  const html = text === selection.text && !given["text/html"] && selection.html;
  const content = html ? { ...given, "text/html": html } : given;
  if (offer("paste", content) || !text || !mayEdit("insertFromPaste", { data: text, dataTransfer: transferOf(content) })) return;
  try {
    if (html && clipboardTarget().isContentEditable) return edit("insertHTML", false, html);
  } catch {
    // The page's policy takes no markup as text.
  }
  edit("insertText", false, text);
}

function runKeyed() {
  if (keyed.hasRun) return;
  keyed.hasRun = true;
  if (keyed.verb === "paste") paste(keyed.content);
  else copy(keyed.verb);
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
