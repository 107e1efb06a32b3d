// What the developer tools, uploads and secrets need from a document.
import { requireEnabled } from "./aim.js";
import { Refusal, elementOf, idOf } from "./answers.js";
import { descendant, focusedElement, inRoots, isField, isRendered } from "./dom.js";
import { sendEvent } from "./events.js";
import { secretValues, typedValue } from "./fields.js";
import { describe } from "./lines.js";
import { nameOf } from "./names.js";
import { PASSWORD_MASK, isChecked, isDisabled, isPassword, isTypable, passwordFields, roleOf } from "./roles.js";
import { verifiedElement } from "./stale-refs.js";
import { textOf } from "./text.js";
import { clickHandled } from "./unlabelled.js";

const SIGN_IN_FIELDS = "input:is([type=password], [autocomplete~=username], [autocomplete~=one-time-code])";

const isFileInput = (element) => element.localName === "input" && element.type === "file";
// Hidden inputs hold tokens, which are as much credentials as passwords are.
const holdsCredential = (field) => isPassword(field) || (field.localName === "input" && field.type === "hidden");

// The browser reports these two some time after the page has gone quiet.
let lateEvent = "";
navigation.addEventListener("navigate", (event) => event.downloadRequest !== null && (lateEvent = "download"));
addEventListener("click", (event) => isFileInput(event.composedPath()[0]) && (lateEvent = "chooser"), true);

export function takeLateEvent() {
  const taken = lateEvent;
  lateEvent = "";
  return taken;
}

function plainMarkup(element) {
  // A copy in a document without a window loads nothing and runs no custom element's code.
  const copy = document.implementation.createHTMLDocument().importNode(element, true);
  const originals = [element, ...element.querySelectorAll("*")];
  [copy, ...copy.querySelectorAll("*")].forEach((inner, index) => {
    inner.removeAttribute("class");
    inner.removeAttribute("style");
    if (holdsCredential(originals[index]) && inner.getAttribute("value")) inner.setAttribute("value", PASSWORD_MASK);
  });
  return copy;
}

function handlerOf(element) {
  if (element.matches("a[href], button, input, select, textarea, summary")) return "native";
  if (element.hasAttribute("onclick")) return "inline";
  if (clickHandled.has(element)) return "listener";
  return element.matches("[role=button], [role=link], [tabindex]") ? "semantic" : "none";
}

const INSPECTED = {
  text: textOf,
  value(element) {
    const value = isField(element) || element.isContentEditable ? typedValue(element) : element.getAttribute("value");
    return value && holdsCredential(element) ? PASSWORD_MASK : value;
  },
  tag: (element) => element.localName,
  role: (element) => roleOf(element) || null,
  name: (element) => nameOf(element, roleOf(element)),
  checked: (element) => String(isChecked(element)),
  disabled: (element) => String(isDisabled(element)),
  html: (element) => plainMarkup(element).outerHTML,
  innerhtml: (element) => plainMarkup(element).innerHTML,
  has_handler: handlerOf,
};

function decoderFor(response) {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(response.headers.get("content-type"))?.[1]);
  } catch {
    return new TextDecoder();
  }
}

async function sendRequest({ url, method, headers, body, ms, bytesMax }) {
  let request;
  try {
    const signal = AbortSignal.timeout(ms);
    // This mode also refuses a redirect to another origin.
    request = new Request(url, { method, headers, body, mode: "same-origin", cache: "no-store", signal });
  } catch (error) {
    throw new Refusal("INVALID_ARGUMENT", error.message);
  }
  try {
    const response = await fetch(request);
    const decoder = decoderFor(response);
    let text = "";
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      text += decoder.decode(chunk, { stream: true });
      if ((bytes += chunk.length) > bytesMax) break;
    }
    const head = { status: response.status, url: response.url, headers: [...response.headers] };
    return { ...head, text: text.toWellFormed(), whole: bytes <= bytesMax };
  } catch (error) {
    return { failure: error.name };
  }
}

export const DEVELOPER_METHODS = {
  // Not the address: a blank or sandboxed document has another origin than that says.
  origin: () => self.origin,
  inspect({ id, fields }) {
    const element = elementOf(id);
    const read = (field, key = field.toLowerCase()) =>
      Object.hasOwn(INSPECTED, key) ? INSPECTED[key](element) : element.getAttribute(field);
    return fields.map((field) => read(field)?.toWellFormed() ?? null);
  },
  request: sendRequest,

  fileInputOf({ id }) {
    const element = verifiedElement(id);
    const input = [element, element.control].find((one) => one && isFileInput(one)) ?? descendant(element, isFileInput);
    // A form or a page with several does not stand for its first one.
    const isAnother = (other) => other !== input && isFileInput(other);
    if (!input || (input !== element && descendant(element, isAnother))) return null;
    requireEnabled(input);
    return idOf(input);
  },
  fileInputs: () => inRoots("input[type=file]:enabled").map(describe),

  /** In one step and in this document, so that no other frame can take the focus and get the text. */
  insertSecret({ text }) {
    const field = focusedElement();
    if (!field || !isTypable(field))
      throw new Refusal("COVERED", "The field lost the keyboard focus, so the secret was not typed.");
    const onlyFields = "A secret goes only into an input or a text area, where it can be masked.";
    if (!isField(field)) throw new Refusal("WRONG_ELEMENT_KIND", onlyFields);
    passwordFields.add(field);
    secretValues.set(field, text);
    // Reported first, because the page's answer to the input may be a dialog or another page.
    if (field.maxLength > 0 && field.maxLength < text.length) sendEvent("password", text.slice(0, field.maxLength));
    // A field that shows its text would let the secret be carried to another origin.
    for (const type of ["copy", "cut", "dragstart"]) field.addEventListener(type, (event) => event.preventDefault());
    document.execCommand("insertText", false, text);
  },
  passwordValues: () => inRoots("input").filter(isPassword).map((input) => input.value).filter(Boolean),
  asksToSignIn: () => inRoots(SIGN_IN_FIELDS).some(isRendered),
};
