// While the agent drives, copying and pasting use the session's clipboard, which the provider keeps, and not the
// person's. The provider sends the keys for them in a way that the browser does not act on, so this file does.
import { swallow } from "../shared.js";
import { NativePromise, afterPage, capture, dispatch, onCommand, prototypeOf, sendEvent, wrap } from "./base.js";
import { isAgentDriving } from "./input.js";

const edit = Document.prototype.execCommand.bind(document);

/** @type {{verb: string, content?: object, keyCode: number, down?: Event, hasRun?: boolean} | null} */
let nextKey = null; // what the agent's next key does
let usesSystem = false; // the person has allowed this action their clipboard

const usesSession = () => isAgentDriving() && !usesSystem;

/** As the browser chooses it: where the selection begins, unless that is a leftover outside of the focus. */
function clipboardTarget() {
  let focused = /** @type {any} */ (document.activeElement ?? document);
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
function fireClipboardEvent(type, content = {}) {
  const clipboardData = transferOf(content);
  if (dispatch.call(clipboardTarget(), new ClipboardEvent(type, { clipboardData, ...OPEN_EVENT }))) return null;
  return Object.fromEntries(clipboardData.types.map((kind) => [kind, clipboardData.getData(kind)]));
}

const mayEdit = (inputType, more = {}) =>
  dispatch.call(clipboardTarget(), new InputEvent("beforeinput", { inputType, ...more, ...OPEN_EVENT }));

// Markup can hold what nobody sees, and code, so that of a selection never leaves its document.
let selection = { text: "", html: "" };

function copy(verb) {
  const given = fireClipboardEvent(verb);
  if (given && Object.keys(given).length) sendEvent("copy", given);
  const text = given || document.activeElement?.type === "password" ? "" : String(getSelection());
  if (!text) return true;
  const holder = document.implementation.createHTMLDocument().body;
  if (getSelection().rangeCount) holder.append(getSelection().getRangeAt(0).cloneContents());
  selection = { text, html: holder.innerHTML };
  sendEvent("copy", { "text/plain": text });
  if (verb === "cut" && mayEdit("deleteByCut")) edit("delete");
  return true;
}

function paste(given) {
  const text = given["text/plain"];
  const html = text === selection.text && !given["text/html"] && selection.html;
  const content = html ? { ...given, "text/html": html } : given;
  if (fireClipboardEvent("paste", content) || !text) return;
  if (!mayEdit("insertFromPaste", { data: text, dataTransfer: transferOf(content) })) return;
  try {
    if (html && clipboardTarget().isContentEditable) return edit("insertHTML", false, html);
  } catch {
    // The page's policy takes no markup as text.
  }
  edit("insertText", false, text);
}

function runKey() {
  if (nextKey.hasRun) return;
  nextKey.hasRun = true;
  if (nextKey.verb === "paste") paste(nextKey.content);
  else copy(nextKey.verb);
}

onCommand("clipboardKey", (key) => {
  usesSystem = !key;
  nextKey = key;
});
for (const name of ["begin", "acted"]) {
  onCommand(name, () => {
    nextKey = null;
    usesSystem = false;
  });
}

function onClipboardKey(type, hear) {
  capture(type, (event) => {
    if (!nextKey || event.keyCode) return;
    for (const name of ["keyCode", "which"]) Object.defineProperty(event, name, { value: nextKey.keyCode });
    hear(event);
  });
}
onClipboardKey("keydown", (event) => afterPage((nextKey.down = event), runKey));
onClipboardKey("keyup", () => nextKey.down?.defaultPrevented || runKey()); // in case a listener cut the others off

// On Linux a middle click pastes what the person last selected.
capture("paste", (event) => usesSession() && swallow(event));

wrap(Document.prototype, "execCommand", (native, self, values) => {
  const verb = String(values[0]).toLowerCase();
  return usesSession() && (verb === "copy" || verb === "cut") ? copy(verb) : Reflect.apply(native, self, values);
});

const SESSION_CLIPBOARD = {
  writeText: async (text) => sendEvent("copy", { "text/plain": String(text) }),
  async write([item]) {
    const kinds = item.types.filter((kind) => kind.startsWith("text/"));
    const entries = kinds.map(async (kind) => [kind, await (await item.getType(kind)).text()]);
    sendEvent("copy", Object.fromEntries(await NativePromise.all(entries)));
  },
  readText: async () => readable()["text/plain"] ?? "",
  async read() {
    const entries = Object.entries(readable()).filter(([kind]) => kind.startsWith("text/"));
    return entries.length ? [new ClipboardItem(Object.fromEntries(entries))] : [];
  },
};

/** What one page copied is not another's to take, so a page reads only what the agent pastes. */
function readable() {
  if (nextKey?.content) return nextKey.content;
  sendEvent("prompt", "clipboard");
  throw new DOMException("Read permission denied.", "NotAllowedError");
}

for (const [name, own] of Object.entries(SESSION_CLIPBOARD)) {
  const choose = (native, self, values) => Reflect.apply(usesSession() ? own : native, self, values);
  wrap(prototypeOf("Clipboard"), name, choose);
}
