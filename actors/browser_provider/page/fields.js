// Getting fields ready for input, and reading them back.
import { hitTest, openModal, requireEnabled, unreachable } from "./aim.js";
import { Refusal, idOf, quote, refOf, say } from "./answers.js";
import { isSameValue } from "./compare-text.js";
import { closest, descendant, focusedElement, inRoots, isField, isRendered, isWithin, styleOf } from "./dom.js";
import { sendEvent } from "./events.js";
import { SUMMARY_CHARS_MAX, VALUE_CHARS_MAX, describe } from "./lines.js";
import { nameOf } from "./names.js";
import { PICKED_TYPES, TEXT_ROLES, editorText, isChecked, isDisabled, isEditingHost, isPassword, isToggle, isTypable,
  optionLabel, roleOf } from "./roles.js";
import { mayListenFor, settle } from "./settle.js";
import { folded, shorten, tidy } from "./text.js";

const OPTIONS_IN_ERROR_MAX = 60;
const PASTE_WAIT_MS = 2000;

// What each field should hold once the input has arrived.
export const expectedValues = new WeakMap();
// A field may replace its content with what is typed, as a date's month does.
const typedTexts = new WeakMap();
// Each field that was given a secret or a password → the value that the provider knows of.
export const secretValues = new Map();

/** The field that an element stands for: itself, its label's control, or the one inside a wrapper. */
function fieldOf(element) {
  if (isField(element) || element.isContentEditable) return element;
  if (element.ariaChecked !== null || roleOf(element) === "listbox") return element;
  // Only a thin wrapper stands for its field; a form or a page does not stand for its first one.
  const isAlone = (field) =>
    !descendant(element, (other) => other !== field && isField(other) && isTypable(other) && isRendered(other));
  const isTheField = (inner) => (isField(inner) || isEditingHost(inner)) && isRendered(inner) && isAlone(inner);
  return element.control ?? descendant(element, isTheField) ?? element;
}

function kindOf(field) {
  if (field.localName === "select") return "select";
  if (isToggle(field) || ["checkbox", "switch", "radio"].includes(roleOf(field))) return "toggle";
  if (field.localName === "input" && field.type in PICKED_TYPES) return "picked";
  // A date's month is no editor: select-all and End would reach the date's other parts.
  if (field.isContentEditable) return roleOf(field) === "spinbutton" ? "line" : "editor";
  if (isTypable(field)) return field.localName === "textarea" ? "lines" : "line";
  if (["combobox", "listbox"].includes(roleOf(field)) || field.ariaHasPopup === "listbox") return "list";
  return TEXT_ROLES.has(roleOf(field)) && field.tabIndex >= 0 ? "keys" : "other";
}

/** An autocomplete. With a datalist, the browser's own kind, the text is all there is to choose. */
const suggestsOptions = (field) =>
  field.localName === "input" &&
  !field.list &&
  (/list|both/.test(field.ariaAutoComplete) || !!field.closest("[role=combobox]"));

export function inspectField(element) {
  const field = fieldOf(element);
  return {
    id: idOf(field),
    kind: kindOf(field),
    line: describe(field),
    password: isPassword(field),
    checked: isChecked(field),
    suggests: suggestsOptions(field),
    locked: isDisabled(field) ? "disabled" : field.readOnly ? "read-only" : "",
  };
}

export const typedValue = (field) => (isField(field) ? field.value : editorText(field));

function requireUsable(field) {
  requireEnabled(field);
  const modal = openModal();
  if (modal && !isWithin(field, modal) && !hitTest(field, field).point) throw unreachable(field, modal);
}

/** Focus the field and select its content, or put the caret at its end, ready for `text`. */
export function focusField(field, { clear, clicked, text }) {
  requireUsable(field);
  const holdsFocus = () => focusedElement() && (isWithin(field, focusedElement()) || isWithin(focusedElement(), field));
  // A click may hand focus to another field on purpose, as a search box that opens an overlay does.
  if (clicked && !holdsFocus() && focusedElement() && isTypable(focusedElement()) && !isPassword(field))
    field = focusedElement();
  if (!holdsFocus()) (closest(field, isEditingHost) ?? field).focus();
  if (!holdsFocus())
    throw new Refusal("COVERED", say`${describe(field)} does not take the keyboard focus. It may be hidden.`);
  const value = typedValue(field);
  if (isField(field)) {
    if (clear || field.selectionStart === null) field.select();
    else field.setSelectionRange(value.length, value.length);
    if (!clear && field.selectionStart === null) getSelection().modify("move", "forward", "documentboundary");
  } else if (field.isContentEditable) {
    getSelection().selectAllChildren(field);
    if (!clear) getSelection().collapseToEnd();
  }
  if (text !== null) {
    expectedValues.set(field, clear ? text : value + text);
    typedTexts.set(field, text);
    if (isPassword(field)) secretValues.set(field, text);
  }
  return { id: idOf(field), empty: !value, watched: mayListenFor("keys") };
}

export const watchesFields = () => mayListenFor("keys") || mayListenFor("fields");

/**
 * Set [field, text] pairs, and say how many. Only where none of the page's code runs between one and the next, which
 * could otherwise open a dialog or move the focus.
 */
export function insertUnwatched(entries) {
  let count = 0;
  for (const [field, text] of watchesFields() ? [] : entries) {
    if (!field?.isConnected || !isField(field) || !isRendered(field)) break;
    try {
      if (!focusField(field, { clear: true, clicked: false, text }).empty || text)
        document.execCommand(text ? "insertText" : "delete", false, text);
    } catch (error) {
      if (error instanceof Refusal) break;
      throw error;
    }
    count++;
  }
  return count;
}

/**
 * Whether the focused editor took the text as a paste, which leaves the real clipboard alone. Inserted line breaks
 * make the browser's own blocks, which an editor may throw away with their text, and Enter may send a message.
 */
export function offerPaste(text) {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const paste = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true });
  const editor = focusedElement();
  if (!editor) return false;
  const before = editorText(editor);
  // A page may also cancel a paste only to forbid it.
  return !editor.dispatchEvent(paste) && settle(PASTE_WAIT_MS, 1).then(() => editorText(editor) !== before);
}

function fireChangeEvents(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Dates, colours and ranges have no text to type into. Setting the value from this world bypasses React's setter. */
export function pickValue(field, value) {
  requireUsable(field);
  const trial = Object.assign(document.createElement("input"), { type: field.type, value });
  const isKept = field.type === "color" ? trial.value === value.toLowerCase() : trial.value || !value;
  if (!(field.type === "range" ? value.trim() && isFinite(value) : isKept))
    throw new Refusal("INVALID_ARGUMENT", say`${describe(field)} takes a value like ${PICKED_TYPES[field.type]}.`);
  field.focus();
  field.value = value;
  expectedValues.set(field, field.type === "range" ? value : trial.value);
  fireChangeEvents(field);
}

export function optionFor(select, value) {
  const options = [...select.options];
  return (
    options.find((one) => optionLabel(one) === tidy(value)) ??
    options.find((one) => one.value === value) ??
    options.find((one) => folded(optionLabel(one)) === folded(value))
  );
}

export function chooseOptions(select, values) {
  requireUsable(select);
  const options = [...select.options];
  const chosen = values.map((value) => {
    const option = optionFor(select, value);
    if (!option) throw noSuchOption(select, value, options.map(optionLabel));
    if (option.matches(":disabled"))
      throw new Refusal("INVALID_ARGUMENT", say`The option ${quote(value)} is disabled.`);
    return option;
  });
  if (!select.multiple && chosen.length !== 1)
    throw new Refusal("INVALID_ARGUMENT", say`${describe(select)} takes exactly one value.`);
  select.focus();
  if (select.multiple) for (const option of options) option.selected = chosen.includes(option);
  else chosen[0].selected = true;
  fireChangeEvents(select);
}

function noSuchOption(list, value, labels) {
  const listed = labels.slice(0, OPTIONS_IN_ERROR_MAX).map((label) => quote(shorten(label, SUMMARY_CHARS_MAX)));
  const rest = labels.length - listed.length;
  const more = rest ? `, and ${rest} more that browser_snapshot lists for its ref` : "";
  const options = listed.length ? listed.flatMap((label) => [", ", label]).slice(1) : "none";
  const said = say`${describe(list)} has no option ${quote(value)}. Its options: ${options}${more}.`;
  return new Refusal("INVALID_ARGUMENT", said);
}

/** The shown option of a custom list with this label, or null while the list shows none. */
export function customOption(list, value) {
  const shown = inRoots("*").filter((element) => element.role === "option" && isRendered(element));
  const owners = [list, ...(list.ariaControlsElements ?? [])];
  const own = shown.filter((option) => owners.some((owner) => isWithin(option, owner)));
  const options = own.length || list.ariaExpanded === "false" ? own : shown;
  if (!options.length) return null;
  const labels = options.map((option) => nameOf(option, "option"));
  const index = labels.findIndex((label, at) => folded(label) === folded(value) || options[at].dataset.value === value);
  if (index < 0 && list.ariaExpanded === "false") return null; // a closed list may show its chosen options
  if (index < 0) throw noSuchOption(list, value, labels);
  const several = !!closest(options[index], (above) => above.ariaMultiSelectable === "true");
  return { id: idOf(options[index]), selected: options[index].ariaSelected === "true", several };
}

/** Whether the field dropped or reordered letters or digits, as a mask that listens for keys does to inserted text. */
export function lostInput(field) {
  const core = (text) => text.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
  return field?.isConnected && !core(typedValue(field)).includes(core(expectedValues.get(field)));
}

/** What was typed may have gone on into the next fields, as into the boxes of a code. */
function spillsOver(field, wanted) {
  const inputs = inRoots("input").filter(isTypable);
  let held = "";
  for (const input of inputs.slice(inputs.indexOf(field))) if (held.length < wanted.length) held += input.value;
  return field.value !== "" && held === wanted;
}

function holdsWhatWasTyped(field) {
  const [wanted, value] = [expectedValues.get(field), typedValue(field)];
  if (wanted === undefined || value === typedTexts.get(field)) return true;
  if (field.isContentEditable) return tidy(value) === tidy(wanted);
  if (field.localName === "textarea") return value === wanted.replace(/\r\n?/g, "\n");
  return (field.type === "password" ? value === wanted : isSameValue(wanted, value)) || spillsOver(field, wanted);
}

/** A sentence, in a list, if the field does not hold what it was given. */
export function readBack(field) {
  const wanted = expectedValues.get(field);
  if (typeof wanted === "boolean")
    return isChecked(field) === wanted ? [] : [say`${refOf(field)} is ${wanted ? "not" : "still"} checked`];
  if (holdsWhatWasTyped(field)) return [];
  const shown = isPassword(field) ? "something else" : quote(shorten(typedValue(field), VALUE_CHARS_MAX));
  const { maxLength } = field;
  const limit = maxLength > 0 && wanted.length > maxLength ? `; it takes ${maxLength} characters` : "";
  return [say`${refOf(field)} holds ${shown}, which differs from what was typed${limit}`];
}

/** An editor draws its text in its own way, and a terminal keeps none in its unseen field. Only a cut is certain. */
function showsItsValue(field) {
  const [wanted, value] = [expectedValues.get(field), typedValue(field)];
  if (field.isContentEditable) return !!value && tidy(wanted).startsWith(tidy(value));
  if (field.localName !== "textarea") return true;
  return styleOf(field).opacity !== "0" && field.offsetHeight > 2 && field.offsetWidth > 2;
}

/** Sentences about the fields whose values are a reason not to submit. */
export function differences(fields) {
  reportSecretValues();
  const isComparable = (field) => typeof expectedValues.get(field) === "boolean" || showsItsValue(field);
  return fields.filter(isComparable).flatMap(readBack);
}

/** A field can cut or format a secret or a password, and what it then holds must be redacted too. */
export function reportSecretValues() {
  for (const [field, reported] of secretValues) {
    if (field.value !== reported) sendEvent("password", field.value);
    if (field.isConnected) secretValues.set(field, field.value);
    else secretValues.delete(field);
  }
}
