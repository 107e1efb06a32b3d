// Getting fields ready for input, and reading them back.
/* global say, PICKED_TYPES, Refusal, SUMMARY_CHARS_MAX, TEXT_ROLES, VALUE_CHARS_MAX, closest, descendant, describe,
   editorText, focusedElement, folded, hasHabit, idOf, inRoots, isDisabled, isEditingHost, isField, isPassword,
   isRendered, isSameValue, isToggle, isWithin, nameOf, openModal, optionLabel, probe, quote, refOf, requireEnabled,
   roleOf, settle, shorten, styleOf, tellProvider, tidy, unreachable */
/* exported chooseOptions, customOption, differences, expected, focusField, hiddenValues, insertUnwatched, inspectField,
   isChecked, isTypable, lostInput, offerPaste, optionFor, pickValue, readBack, tellHiddenValues, typedValue,
   watchesFields */

const OPTIONS_IN_ERROR_MAX = 60;
const PASTE_WAIT_MS = 2000;

// What each field should hold once the input has arrived.
const expected = new WeakMap();
// A field may replace its content with what is typed, as a date's month does.
const typed = new WeakMap();
// Each field that was given a secret or a password → the value that the provider knows of.
const hiddenValues = new Map();

const isChecked = (field) => (isToggle(field) ? field.checked : field.ariaChecked === "true");
const isTypable = (element) =>
  element.localName === "textarea" ||
  element.isContentEditable ||
  (element.localName === "input" && TEXT_ROLES.has(roleOf(element)));

/** The field that an element stands for: itself, its label's control, or the one inside a wrapper. */
function fieldOf(element) {
  if (isField(element) || element.isContentEditable) return element;
  if (element.ariaChecked !== null || roleOf(element) === "listbox") return element;
  return (
    element.control ??
    descendant(
      element,
      (inner) => (isField(inner) || isEditingHost(inner)) && isRendered(inner) && !isControlWithin(inner, element),
    ) ??
    element
  );
}

// Only a thin wrapper stands for its field; a form or a page does not stand for its first one.
const isControlWithin = (field, wrapper) =>
  descendant(wrapper, (other) => other !== field && isField(other) && isTypable(other) && isRendered(other)) !== null;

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

function inspectField(element) {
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

const typedValue = (field) => (isField(field) ? field.value : editorText(field));

function requireUsable(field) {
  requireEnabled(field);
  const modal = openModal();
  if (modal && !isWithin(field, modal) && !probe(field, field).point) throw unreachable(field, modal);
}

/** Focus the field and select its content, or put the caret at its end, ready for `text`. */
function focusField(field, { clear, clicked, text }) {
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
    expected.set(field, clear ? text : value + text);
    typed.set(field, text);
    if (isPassword(field)) hiddenValues.set(field, text);
  }
  return { id: idOf(field), empty: !value, watched: hasHabit("keys") };
}

const watchesFields = () => hasHabit("keys") || hasHabit("fields");

/**
 * Set [field, text] pairs, and say how many. Only where none of the page's code runs between one and the next, which
 * could otherwise open a dialog or move the focus.
 */
function insertUnwatched(entries) {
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
function offerPaste(text) {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const paste = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true });
  const editor = focusedElement();
  if (!editor) return false;
  const before = editorText(editor);
  // A page may also cancel a paste only to forbid it.
  return !editor.dispatchEvent(paste) && settle(PASTE_WAIT_MS, 1).then(() => editorText(editor) !== before);
}

function announce(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Dates, colours and ranges have no text to type into. From this world the setter passes by React's own. */
function pickValue(field, value) {
  requireUsable(field);
  const trial = Object.assign(document.createElement("input"), { type: field.type, value });
  const valid =
    field.type === "range"
      ? value.trim() && isFinite(value)
      : field.type === "color"
        ? trial.value === value.toLowerCase()
        : trial.value || !value;
  if (!valid)
    throw new Refusal("INVALID_ARGUMENT", say`${describe(field)} takes a value like ${PICKED_TYPES[field.type]}.`);
  field.focus();
  field.value = value;
  expected.set(field, field.type === "range" ? value : trial.value);
  announce(field);
}

function optionFor(select, value) {
  const options = [...select.options];
  return (
    options.find((one) => optionLabel(one) === tidy(value)) ??
    options.find((one) => one.value === value) ??
    options.find((one) => folded(optionLabel(one)) === folded(value))
  );
}

function chooseOptions(select, values) {
  requireUsable(select);
  const options = [...select.options];
  const chosen = values.map((value) => {
    const option = optionFor(select, value);
    if (!option) throw noSuchOption(select, value, options.map(optionLabel));
    if (option.matches(":disabled")) throw new Refusal("INVALID_ARGUMENT", say`The option ${quote(value)} is disabled.`);
    return option;
  });
  if (!select.multiple && chosen.length !== 1)
    throw new Refusal("INVALID_ARGUMENT", say`${describe(select)} takes exactly one value.`);
  select.focus();
  if (select.multiple) for (const option of options) option.selected = chosen.includes(option);
  else chosen[0].selected = true;
  announce(select);
}

function noSuchOption(list, value, labels) {
  const listed = labels.slice(0, OPTIONS_IN_ERROR_MAX).map((label) => quote(shorten(label, SUMMARY_CHARS_MAX)));
  const more =
    labels.length > listed.length
      ? `, and ${labels.length - listed.length} more that browser_snapshot lists for its ref`
      : "";
  const options = listed.length ? listed.flatMap((label) => [", ", label]).slice(1) : "none";
  const said = say`${describe(list)} has no option ${quote(value)}. Its options: ${options}${more}.`;
  return new Refusal("INVALID_ARGUMENT", said);
}

/** The shown option of a custom list with this label, or null while the list shows none. */
function customOption(list, value) {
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
function lostInput(field) {
  const core = (text) => text.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
  return field?.isConnected && !core(typedValue(field)).includes(core(expected.get(field)));
}

/** What was typed may have gone on into the next fields, as into the boxes of a code. */
function runsOver(field, wanted) {
  const inputs = inRoots("input").filter(isTypable);
  let held = "";
  for (const input of inputs.slice(inputs.indexOf(field))) if (held.length < wanted.length) held += input.value;
  return field.value !== "" && held === wanted;
}

function holdsWhatWasTyped(field) {
  const [wanted, value] = [expected.get(field), typedValue(field)];
  if (wanted === undefined || value === typed.get(field)) return true;
  if (field.isContentEditable) return tidy(value) === tidy(wanted);
  if (field.localName === "textarea") return value === wanted.replace(/\r\n?/g, "\n");
  return (field.type === "password" ? value === wanted : isSameValue(wanted, value)) || runsOver(field, wanted);
}

/** A sentence, in a list, if the field does not hold what it was given. */
function readBack(field) {
  const wanted = expected.get(field);
  if (typeof wanted === "boolean")
    return isChecked(field) === wanted ? [] : [say`${refOf(field)} is ${wanted ? "not" : "still"} checked`];
  if (holdsWhatWasTyped(field)) return [];
  const shown = isPassword(field) ? "something else" : quote(shorten(typedValue(field), VALUE_CHARS_MAX));
  const limit = field.maxLength > 0 && wanted.length > field.maxLength ? `; it takes ${field.maxLength} characters` : "";
  return [say`${refOf(field)} holds ${shown}, which differs from what was typed${limit}`];
}

/** An editor draws its text in its own way, and a terminal keeps none in its unseen field. Only a cut is certain. */
function showsItsValue(field) {
  const [wanted, value] = [expected.get(field), typedValue(field)];
  if (field.isContentEditable) return !!value && tidy(wanted).startsWith(tidy(value));
  return field.localName !== "textarea" || (styleOf(field).opacity !== "0" && field.offsetHeight > 2 && field.offsetWidth > 2);
}

/** The remarks that are reason not to submit. */
function differences(fields) {
  tellHiddenValues();
  return fields.filter((field) => typeof expected.get(field) === "boolean" || showsItsValue(field)).flatMap(readBack);
}

/** A field can cut or format a secret or a password, and what it then holds must be redacted too. */
function tellHiddenValues() {
  for (const [field, known] of hiddenValues) {
    if (field.value !== known) tellProvider("password", field.value);
    if (field.isConnected) hiddenValues.set(field, field.value);
    else hiddenValues.delete(field);
  }
}
