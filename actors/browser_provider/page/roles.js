// What an element is, what it holds, and what state it is in.
import { childrenOf, descendant, isElement, isField, isFrame, isInline, styleOf, wordSet } from "./dom.js";
import { masksText, textOf, tidy } from "./text.js";

export const CONTROLS = wordSet(
  "button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider " +
    "spinbutton switch tab textbox treeitem",
);
// These get a line of their own before their content: the first kind always, the second only when named.
export const SECTIONS = wordSet(
  "alert alertdialog dialog grid main menu menubar navigation radiogroup tablist tree treegrid",
);
export const NAMED_SECTIONS = wordSet("complementary form group region search status table tabpanel toolbar");
const OTHER_ROLES = wordSet("cell columnheader gridcell heading img meter progressbar row rowheader");
export const TEXT_ROLES = wordSet("combobox searchbox spinbutton textbox");

const TAG_ROLES = new Map([
  ["aside", "complementary"],
  ["fieldset", "group"],
  ["frame", "iframe"],
  ["nav", "navigation"],
  ["progress", "progressbar"],
  ["summary", "button"],
  ["textarea", "textbox"],
  ["tr", "row"],
]);
for (const tag of wordSet("audio button canvas dialog form iframe img main meter option table video"))
  TAG_ROLES.set(tag, tag);
for (const tag of wordSet("h1 h2 h3 h4 h5 h6")) TAG_ROLES.set(tag, "heading");
export const INPUT_ROLES = {
  button: "button",
  checkbox: "checkbox",
  file: "button",
  image: "button",
  number: "spinbutton",
  radio: "radio",
  range: "slider",
  reset: "button",
  search: "searchbox",
  submit: "button",
};
// Inputs whose value is picked, not typed, with an example of the form that it takes.
export const PICKED_TYPES = {
  color: "#ff8800",
  date: "2030-12-31",
  "datetime-local": "2030-12-31T23:59",
  month: "2030-12",
  range: "50",
  time: "23:59",
  week: "2030-W52",
};
// Many pages show a state by a class alone.
const STATE_CLASS = /^(is-)?(active|checked|disabled|selected)$/;
export const POPUPS = "dialog[open], [role=dialog], [role=alertdialog], [role=alert], [aria-modal=true], :popover-open";
const HOST_CHARS_MAX = 80;
export const PASSWORD_MASK = "••••••";

// A "show password" button turns the field into plain text; its value must still be hidden.
export const passwordFields = new WeakSet();

export function roleOf(element) {
  const stated = element.getAttribute("role");
  for (const role of stated ? stated.toLowerCase().split(/\s+/) : []) {
    if (CONTROLS.has(role) || isSectionRole(role) || OTHER_ROLES.has(role)) return role;
    if (role === "image") return "img";
    if (/^doc-(backlink|biblioref|glossref|noteref)$/.test(role)) return "link";
    if ((role === "none" || role === "presentation") && element.tabIndex < 0) return "";
  }
  const tag = element.localName;
  if (tag === "a" || tag === "area") return element.hasAttribute("href") || element.href?.baseVal ? "link" : "";
  if (tag === "input") return element.list ? "combobox" : (INPUT_ROLES[element.type] ?? "textbox");
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  return isEditingHost(element) ? "textbox" : (TAG_ROLES.get(tag) ?? "");
}

export function isEditingHost(element) {
  if (element === document.body && document.designMode === "on") return true;
  return element.hasAttribute("contenteditable") && element.isContentEditable && !element.parentNode.isContentEditable;
}

export const isSectionRole = (role) => SECTIONS.has(role) || NAMED_SECTIONS.has(role);
export const isControl = (element) => CONTROLS.has(roleOf(element)) || isFrame(element);
export const isToggle = (element) => element.localName === "input" && ["checkbox", "radio"].includes(element.type);
export const isDisabled = (element) => element.matches(":disabled") || !!element.closest("[aria-disabled=true]");
export const isModal = (element) => element.matches(":modal, [aria-modal=true]");
export const isChecked = (field) => (isToggle(field) ? field.checked : field.ariaChecked === "true");

export const isTypable = (element) =>
  element.localName === "textarea" ||
  element.isContentEditable ||
  (element.localName === "input" && TEXT_ROLES.has(roleOf(element)));

export const headingLevel = (heading) => parseInt(heading.ariaLevel) || Number(heading.localName[1]) || 2;

export function isPassword(element) {
  if (isField(element) && masksText(styleOf(element))) passwordFields.add(element);
  if (element.localName === "input" && (element.type === "password" || /-password/.test(element.autocomplete)))
    passwordFields.add(element);
  return passwordFields.has(element);
}

export function scrolls(element, style) {
  if (element === document.documentElement || element === document.scrollingElement) return false;
  if (element === document.body && styleOf(document.documentElement).overflow === "visible") return false;
  return (
    (/auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight + 1) ||
    (/auto|scroll/.test(style.overflowX) && element.scrollWidth > element.clientWidth + 1)
  );
}

/** An editor's text, a line for each block. `innerText` would double the breaks around paragraphs and empty lines. */
export function editorText(element) {
  const lines = [""];
  const endLine = () => lines.at(-1) && lines.push("");
  const visit = (node) => {
    if (node.nodeType === Node.TEXT_NODE) lines[lines.length - 1] += node.data;
    if (!isElement(node) || node.ariaHidden === "true") return;
    const display = styleOf(node).display;
    if (node.localName === "br") lines.push("");
    if (display === "none") return;
    if (!isInline(display)) endLine();
    childrenOf(node).forEach(visit);
    if (!isInline(display)) endLine();
  };
  visit(element);
  return lines.join("\n").replace(/\u00a0/g, " ").replace(/[\u200b\ufeff]|\n$/g, "");
}

export const optionLabel = (option) => tidy(option.label || option.text);

export function heldValue(element, role) {
  const tag = element.localName;
  if (tag === "select") return [...element.selectedOptions].map(optionLabel).join(", ");
  if (tag === "input" && element.type === "file") return [...element.files].map((file) => file.name).join(", ");
  if (isPassword(element)) return element.value && PASSWORD_MASK;
  if (tag === "input" || tag === "textarea") return role === "button" || isToggle(element) ? "" : element.value;
  if (tag === "progress" || tag === "meter") return String(element.value);
  if (isEditingHost(element)) return editorText(element).replace(/^\n+$/, "");
  const stated = element.ariaValueText ?? element.ariaValueNow;
  return stated ?? (TEXT_ROLES.has(role) && !descendant(element, isControl) ? textOf(element) : "");
}

const withoutWww = (host) => host.replace(/^www\./, "");

/** The host that a link leads to, unless it is this document's. A frame with no address has its parent's origin. */
function otherHost(link) {
  if (link.protocol !== "https:" && link.protocol !== "http:") return "";
  const host = withoutWww(link.host);
  if (host === withoutWww(location.host || (self.origin.split("//")[1] ?? ""))) return "";
  return host.length > HOST_CHARS_MAX ? `…${host.slice(-HOST_CHARS_MAX)}` : host;
}

export function statesOf(element, role) {
  const states = [];
  const add = (state, applies) => applies && states.push(state);
  const tag = element.localName;
  if (role === "heading") states.push(`level=${headingLevel(element)}`);
  if (tag === "input") {
    const type = isPassword(element) ? "password" : element.type;
    add(`type=${type}`, type === "password" || type === "file" || (type in PICKED_TYPES && type !== "range"));
    add(`min=${Number(element.min || 0)} max=${Number(element.max || 100)}`, type === "range");
  }
  const checked = isToggle(element) ? (element.indeterminate ? "mixed" : String(element.checked)) : element.ariaChecked;
  const expanded = tag === "summary" ? String(element.parentNode.open) : element.ariaExpanded;
  add("checked", checked === "true");
  add("mixed", checked === "mixed");
  add("pressed", element.ariaPressed === "true");
  add("selected", tag === "option" ? element.selected : element.ariaSelected === "true");
  add("current", element.ariaCurrent && element.ariaCurrent !== "false");
  add("expanded", expanded === "true");
  add("collapsed", expanded === "false");
  if (CONTROLS.has(role)) add("disabled", isDisabled(element));
  if (isField(element) || TEXT_ROLES.has(role)) {
    add("readonly", element.readOnly || element.ariaReadOnly === "true");
    add("required", element.required || element.ariaRequired === "true");
    add("invalid", element.ariaInvalid === "true" || element.matches(":user-invalid"));
  }
  const mayUseClass = (CONTROLS.has(role) || role === "clickable") && !isField(element);
  const marked = mayUseClass && [...element.classList].find((name) => STATE_CLASS.test(name));
  add(`class=${marked}`, marked && !states.some((state) => state !== "collapsed"));
  add("haspopup", !expanded && role !== "combobox" && element.ariaHasPopup && element.ariaHasPopup !== "false");
  add("multiline", tag === "textarea" || element.ariaMultiLine === "true");
  add(`rows=${parseInt(element.ariaRowCount)}`, parseInt(element.ariaRowCount) > 0);
  add("modal", role.endsWith("dialog") && isModal(element));
  add("draggable", element.getAttribute("draggable") === "true");
  const host = role === "link" && otherHost(element);
  add(`to=${host}`, host);
  return states;
}
