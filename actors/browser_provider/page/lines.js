// The page as lines. A block is an element that starts on a new line; `readBlock` reads one block into its own
// lines and the blocks directly inside it, so a reader pays only for the blocks that it opens.
import { Line, isLine } from "./answers.js";
import { watchField } from "./change-log.js";
import { childrenOf, closest, descendant, hasNoBox, isElement, isField, isInline, isRendered, parentOf, shadowOf,
  styleOf, wordSet } from "./dom.js";
import { NAMED_BY_CONTENT, nameOf } from "./names.js";
import { CONTROLS, SECTIONS, TEXT_ROLES, heldValue, isControl, isSectionRole, isToggle, optionLabel, roleOf, scrolls,
  statesOf } from "./roles.js";
import { noteHost } from "./shadow-hosts.js";
import { drawnText, isCollapsed, isHidden, shorten, showsText, splitText, textOf, tidy } from "./text.js";
import { iconIn, isClickable, isHiddenButton, isIconInSentence, markupOf } from "./unlabelled.js";

export const NAME_CHARS_MAX = 300;
export const VALUE_CHARS_MAX = 500;
export const TEXT_CHARS_MAX = 1500; // longer text goes on in the next line
const ROW_CHARS_MAX = 1000; // a longer row is layout, not data
export const SUMMARY_CHARS_MAX = 60;
const OPTIONS_LISTED_MAX = 25;
export const FRAME_SIDE_MIN_PX = 4;
const HAIRLINE_PX = 1;

const SEPARATOR = /^[\s|¦,.;:·•/»«›‹()[\]]{1,5}$/;
export const MEDIA = wordSet("audio canvas iframe video");

/** @param {{name?: string, hasRef?: boolean, states?: string[], node?: Element}} options */
export function lineOf(element, role, options = {}) {
  const { name = nameOf(element, role), hasRef = true, states = [], node = element } = options;
  watchField(element);
  const value = heldValue(element, role);
  const all = [...statesOf(element, role), ...states];
  if (value.length > VALUE_CHARS_MAX) all.push(`length=${value.length}`);
  const shownValue = shorten(value, VALUE_CHARS_MAX);
  return new Line(role, shorten(name, NAME_CHARS_MAX), node, hasRef ? element : null, all, shownValue);
}

/** Any element as one line with a ref, for messages. */
export function describe(element) {
  const role = roleOf(element) || "element";
  const fallback = () => (isControl(element) ? "" : shorten(textOf(element), SUMMARY_CHARS_MAX) || markupOf(element));
  return lineOf(element, role, { name: nameOf(element, role) || fallback() });
}

export const textLines = (text, node) => splitText(text, TEXT_CHARS_MAX).map((piece) => new Line("text", piece, node));

function optionsLine(select) {
  const labels = [...select.options].filter((option) => !option.hidden).map(optionLabel);
  const more = labels.length > OPTIONS_LISTED_MAX ? [`… ${labels.length - OPTIONS_LISTED_MAX} more`] : [];
  const listed = labels.slice(0, OPTIONS_LISTED_MAX).map((label) => shorten(label, SUMMARY_CHARS_MAX));
  return new Line("options", [...listed, ...more].join(" | "), select);
}

function cellText(cell) {
  const sorted = ["ascending", "descending"].includes(cell.ariaSort) ? ` (sorted ${cell.ariaSort})` : "";
  return (textOf(cell) || iconIn(cell)) + sorted;
}

/** The cells' texts, or null for a row that only lays out other things. */
export function cellsOf(row) {
  if (row.querySelector("table, [role=row], h1, h2, h3, form") || row.textContent.length > 4 * ROW_CHARS_MAX)
    return null;
  const cells = childrenOf(row).filter((cell) => isElement(cell) && styleOf(cell).display !== "none");
  const texts = cells.map(cellText);
  return texts.join(" | ").length > ROW_CHARS_MAX ? null : texts;
}

/** @typedef {(Line | Element)[] & {withSeparators?: Items}} Items */

class BlockReader {
  items = [];
  run = "";
  runNode = null;
  keepsBreaks = false;

  flush() {
    const text = this.keepsBreaks ? this.run.replace(/^\s*\n|\s+$/g, "") : this.run && tidy(this.run);
    if (text) this.items.push(...textLines(text, this.runNode));
    this.run = "";
    this.runNode = null;
    this.keepsBreaks = false;
  }

  push(item) {
    this.flush();
    this.items.push(item);
  }

  /** `muted` is set where the text has been listed already, or cannot be seen: only controls are then listed. */
  element(element, style, muted, display = style.display) {
    if (isHidden(element, style, display)) {
      if (isHiddenButton(element, style))
        this.push(lineOf(element, "clickable", { name: element.title || markupOf(element) }));
      return;
    }
    if (isCollapsed(element, style, display)) return;
    noteHost(element);
    if (style.visibility !== "visible") return this.children(element, style, muted);
    const tag = element.localName;
    if (style.opacity === "0" && !isField(element)) {
      if (style.pointerEvents === "none") return;
      muted = true;
    }
    if (tag === "br") return this.flush();
    if (tag === "label" && element.control) return this.label(element, style, muted);
    const role = roleOf(element);
    if (CONTROLS.has(role)) return this.control(element, style, role);
    if (MEDIA.has(role)) return this.media(element, role);
    const clickable = isClickable(element, style);
    if (role === "row" && !muted && this.row(element, style, clickable)) return;
    if (role === "heading" && !muted) {
      const line = lineOf(element, role, { hasRef: clickable });
      if (line.name) this.push(line);
      return this.children(element, style, !line.name.endsWith("…"));
    }
    const scrollable = !hasNoBox(display) && style.overflow !== "visible" && scrolls(element, style);
    if (clickable && !scrollable && !SECTIONS.has(role)) return this.clickable(element, style, role, muted);
    const standsForWord = !muted && isIconInSentence(element);
    if (role === "img" || tag === "svg" || standsForWord) {
      const name = muted ? "" : nameOf(element, "img") || (standsForWord && markupOf(element));
      if (name) this.push(lineOf(element, "img", { name, hasRef: false }));
      for (const area of areasOf(element)) this.push(lineOf(area, "link", { node: element }));
    } else if (role === "progressbar" || role === "meter") {
      return this.push(lineOf(element, role, { hasRef: false }));
    } else if (scrollable || isSectionRole(role)) {
      const name = nameOf(element, role);
      const wanted = SECTIONS.has(role) ? role !== "alert" || textOf(element) : name;
      if (wanted || scrollable)
        this.push(lineOf(element, role || "group", { name, states: scrollable ? ["scrollable"] : [] }));
    }
    this.children(element, style, muted);
  }

  children(element, style, muted) {
    const onlyBlocks = !muted && element.firstElementChild && style.display === "table-row-group";
    for (const child of childrenOf(element)) {
      if (child.nodeType === Node.TEXT_NODE) {
        if (!muted) this.text(child, style);
      } else if (isElement(child)) {
        const inner = onlyBlocks ? null : styleOf(child);
        const display = inner?.display ?? "block";
        if (display === "none") continue;
        if (!muted && !isInline(display)) {
          this.push(child);
          continue;
        }
        const gap = hasNoBox(display) ? "" : " ";
        this.run += gap;
        this.element(child, inner, muted, display);
        this.run += gap;
      }
    }
  }

  text(node, style) {
    if (!/\S/.test(node.data)) {
      if (this.runNode) this.run += node.data;
    } else if (showsText(style)) {
      this.keepsBreaks ||= style.whiteSpaceCollapse !== "collapse";
      this.run += drawnText(node.data, style);
      this.runNode ??= node;
    }
  }

  label(label, style, muted) {
    const control = label.control;
    const listed = isRendered(control) && control.ariaHidden !== "true";
    // A styled checkbox or file button hides the real input, and its label stands in for it.
    const standsIn = !listed && (isToggle(control) || control.type === "file");
    if (standsIn) this.push(lineOf(control, roleOf(control), { node: label }));
    const isItsName = (listed || standsIn) && !control.ariaLabel;
    this.children(label, style, muted || isItsName);
  }

  control(element, style, role) {
    const tag = element.localName;
    const stated = nameOf(element, role);
    if (!stated && role === "link" && !element.firstElementChild && !element.getBoundingClientRect().width) return;
    const name = stated || (role === "button" || role === "link" ? markupOf(element) : "");
    const states = role === "listbox" && scrolls(element, style) ? ["scrollable"] : [];
    this.push(lineOf(element, role, { name, states }));
    if (tag === "select" && role === "combobox") this.push(optionsLine(element));
    else if (tag === "select") for (const option of element.options) this.push(lineOf(option, "option"));
    if (isField(element)) return;
    if (!element.firstElementChild && !shadowOf(element) && !element.ariaLabel && name.length <= NAME_CHARS_MAX) return;
    // Text that the name leaves out, such as a count beside a labelled icon, follows the line.
    const isTextListed = NAMED_BY_CONTENT.has(role)
      ? name.length <= NAME_CHARS_MAX && (!hasTextBeyond(element, name) || this.restOf(element, name))
      : TEXT_ROLES.has(role) && heldValue(element, role) !== "";
    this.children(element, style, isTextListed);
  }

  /** Where a control's text starts with its name, as "Bold Ctrl+B" does, list only the rest. */
  restOf(element, name) {
    const text = textOf(element);
    if (!text.startsWith(`${name} `) || descendant(element, isControl)) return false;
    this.items.push(...textLines(text.slice(name.length + 1), element));
    return true;
  }

  media(element, role) {
    if (element.clientWidth < FRAME_SIDE_MIN_PX || element.clientHeight < FRAME_SIDE_MIN_PX) return;
    this.push(lineOf(element, role));
  }

  row(element, style, clickable) {
    const cells = cellsOf(element);
    if (!cells) return false;
    if (cells.some(Boolean))
      this.push(new Line("row", cells.join(" | "), element, clickable ? element : null, statesOf(element, "row")));
    this.children(element, style, true);
    return true;
  }

  clickable(element, style, role, muted) {
    const name = nameOf(element, "clickable");
    const whole = name.length <= NAME_CHARS_MAX && !hasTextBeyond(element, name);
    const box = name ? null : element.getBoundingClientRect();
    const control = name && closest(parentOf(element), isControl);
    const repeats = control && nameOf(control, roleOf(control)) === name;
    // A picture has no size until it has loaded, and its arrival mutates nothing.
    const isPicture = element.complete === false || style.content.startsWith("url(");
    if (name ? !repeats : isPicture || Math.min(box.width, box.height) > HAIRLINE_PX) {
      const shown = whole ? name || markupOf(element) : shorten(name, SUMMARY_CHARS_MAX);
      this.push(lineOf(element, role === "gridcell" ? role : "clickable", { name: shown }));
    }
    this.children(element, style, muted || whole);
  }
}

function hasTextBeyond(element, name) {
  if (!element.ariaLabel && !element.hasAttribute("aria-labelledby")) return false;
  const text = textOf(element).toLowerCase();
  return /[\p{L}\p{N}]/u.test(text) && text.length > 1 && !name.toLowerCase().includes(text);
}

export function areasOf(image) {
  const map = image.useMap && image.getRootNode().querySelector(`map[name="${CSS.escape(image.useMap.slice(1))}"]`);
  return map ? map.querySelectorAll("area[href]") : [];
}

/** Punctuation beside a link, which says nothing once the link has a line of its own. */
function isSeparator(item, index, items) {
  if (!isLine(item) || item.role !== "text" || !SEPARATOR.test(item.name)) return false;
  const isLink = (other) => isLine(other) && other.role === "link";
  if (!isLink(items[index - 1]) && !isLink(items[index + 1])) return false;
  return !closest(item.node, (element) => element.matches("code, pre, kbd, samp, math"));
}

/**
 * A block's lines and inner blocks. `withSeparators` is for searches, which must see the text as it is written.
 * @returns {Items}
 */
export function readBlock(block) {
  const reader = new BlockReader();
  if (block.isConnected) reader.element(block, styleOf(block), false);
  reader.flush();
  const { items } = reader;
  if (!items.some(isSeparator)) return items;
  const kept = items.filter((item, index) => !isSeparator(item, index, items));
  return Object.assign(kept, { withSeparators: items });
}
