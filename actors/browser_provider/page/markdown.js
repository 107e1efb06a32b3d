// The page as Markdown, block by block, for the same pager as snapshots.
import { Line, bytesOf } from "./answers.js";
import { childrenOf, closest, hasNoBox, isElement, isField, isFrame, isInline, parentOf, shadowRoots,
  styleOf } from "./dom.js";
import { FRAME_SIDE_MIN_PX, MEDIA, TEXT_CHARS_MAX, cellsOf } from "./lines.js";
import { nameOf } from "./names.js";
import { headingLevel, heldValue, isToggle, roleOf } from "./roles.js";
import { noteHost } from "./shadow-hosts.js";
import { drawnText, isUnseen, showsText, splitText, tidy, unspaced } from "./text.js";

const MARKS = { strong: "**", b: "**", em: "*", i: "*", code: "`", kbd: "`", del: "~~", s: "~~" };
const LINK_CHARS_MAX = 300;
const BLOCK_MARK = `\x03${Math.random()}\x03`; // stands for an inner block, and no page can guess it

// A backslash before whatever could pass for a header, remark, cursor or ref of ours.
const escapeMarks = (text) =>
  text
    .toWellFormed()
    .replace(/\r\n?|[\x85\u2028\u2029]/g, "\n")
    .replace(/(?![\n\t])\p{Cc}/gu, "")
    .replace(/^(?=\p{Cf}*(?:tab\p{Zs}\d+\p{Zs}·|!\p{Zs}|…))/gmu, "\\")
    .replace(/\[ref=/g, "[ref\\=");

const inlineFrames = []; // met where no block can stand, as in a row or a link; they follow that line

/** A line that is Markdown already. */
class MarkdownLine extends Line {
  get bytes() {
    return bytesOf(this.name);
  }

  toJSON() {
    return this.name;
  }
}

/** Whether this is the title of a closed section. A menu's button and a combobox are not. */
function hidesSection(element) {
  if (element.localName === "summary") return element.parentNode.open === false;
  return element.ariaExpanded === "false" && (element.ariaHasPopup ?? "false") === "false" && !isField(element);
}

/** The Markdown of an inline element. Blocks inside it go to `onBlock`, or are run in without one. */
function inlineMarkdown(element, style, onBlock, isCode = false) {
  const text = contentMarkdown(element, style, onBlock, isCode);
  return hidesSection(element) && text.trim() ? `${text} (collapsed) ` : text;
}

const drawingOf = ({ textTransform, webkitTextSecurity }) => ({ textTransform, webkitTextSecurity });

function contentMarkdown(element, style, onBlock, isCode) {
  noteHost(element);
  const tag = element.localName;
  const role = roleOf(element);
  if (tag === "br") return "\0";
  if (tag === "img") return showsText(style) && element.alt ? `![${element.alt}]` : "";
  if (isField(element)) {
    const shown = isToggle(element) ? (element.checked ? "x" : " ") : heldValue(element, role) || nameOf(element, role);
    return showsText(style) ? ` [${shown}] ` : "";
  }
  if (role === "iframe") inlineFrames.push(element);
  if (MEDIA.has(role)) return "";
  const wraps = !isCode && (role === "link" || Object.hasOwn(MARKS, tag));
  let text = "";
  let visible;
  let drawn;
  for (const child of childrenOf(element)) {
    const type = child.nodeType;
    if (type === Node.TEXT_NODE && (visible ??= showsText(style)))
      text += drawnText(child.data, (drawn ??= drawingOf(style)));
    if (type !== Node.ELEMENT_NODE) continue;
    const inner = styleOf(child);
    const { display } = inner;
    if (isUnseen(child, inner, display)) continue;
    if (onBlock && !wraps && (!isInline(display) || isFrame(child))) text += onBlock(child);
    else {
      const gap = hasNoBox(display) ? "" : " ";
      text += gap + inlineMarkdown(child, inner, wraps ? null : onBlock, isCode) + gap;
    }
  }
  if (!wraps) return text;
  const [, lead, core, trail] = /^(\s*)([^]*?)(\s*)$/.exec(text);
  if (role !== "link") return core ? lead + MARKS[tag] + core + MARKS[tag] + trail : text;
  const label = core || (showsText(style) ? nameOf(element, role) : "");
  return label && lead + linkMarkdown(label, element) + trail;
}

function linkMarkdown(label, link) {
  if (link.getAttribute("href")?.[0] === "#" && document.baseURI === document.URL) return label;
  const { href } = link;
  if (typeof href !== "string" || !/^(https?|mailto|tel):/.test(href) || href.length > LINK_CHARS_MAX) return label;
  const here = href.startsWith(`${location.origin}/`);
  if (here && link.hash && link.pathname === location.pathname) return label;
  return `[${label}](${(here ? href.slice(location.origin.length) : href).replace(/\)/g, "%29")})`;
}

const flatMarkdown = (element) => tidy(inlineMarkdown(element, styleOf(element), null).replaceAll("\0", " "));

function rowMarkdown(row) {
  const cells = childrenOf(row).filter((cell) => isElement(cell) && !isUnseen(cell, styleOf(cell)));
  const line = `| ${cells.map((cell) => flatMarkdown(cell).replaceAll("|", "\\|")).join(" | ")} |`;
  const table = closest(row, (element) => element.matches("table, [role=table], [role=grid], [role=treegrid]"));
  const isFirst = table?.querySelector("tr, [role=row]") === row;
  return isFirst ? `\n${line}\n|${" --- |".repeat(cells.length)}` : line;
}

/** What starts the first line of a block: the markers of the list items and quotations that it opens or is in. */
function marginOf(block) {
  let margin = "";
  let opens = true;
  if (!shadowRoots.size && !block.closest("li, blockquote")) return margin;
  for (let at = block; at; at = parentOf(at)) {
    if (at.localName === "blockquote") margin = `> ${margin}`;
    if (at.localName === "li") {
      const list = at.parentNode;
      const marker = list.localName === "ol" ? `${list.start + [...list.children].indexOf(at)}. ` : "- ";
      margin = (opens ? marker : " ".repeat(marker.length)) + margin;
      opens = false;
    }
    opens &&= !at.previousElementSibling && !at.previousSibling?.data?.trim();
  }
  return margin;
}

/** `innerText` is quick, but leaves out fields, frames, shadow roots and what the browser has not drawn yet. */
function codeIn(pre) {
  const quick = pre.innerText;
  const holdsOnlyText = !shadowRoots.size && !pre.querySelector("input, select, textarea, iframe");
  if (holdsOnlyText && unspaced(quick) === unspaced(pre.textContent)) return quick;
  const read = (block) => inlineMarkdown(block, styleOf(block), (line) => `${read(line)}${BLOCK_MARK}`, true);
  return read(pre).replaceAll(`${BLOCK_MARK}\n`, "\n").replaceAll(BLOCK_MARK, "\n").replaceAll("\0", "\n");
}

export const expandMarkdown = (block) => [...blockMarkdown(block), ...inlineFrames.splice(0)];

function blockMarkdown(block) {
  const style = styleOf(block);
  if (!block.isConnected || isUnseen(block, style)) return [];
  const role = roleOf(block);
  const toLine = (piece) => new MarkdownLine("text", escapeMarks(piece), block);
  const split = (text) => splitText(escapeMarks(text), TEXT_CHARS_MAX).map(toLine);
  if (role === "iframe") return block.clientWidth < FRAME_SIDE_MIN_PX ? [] : [new MarkdownLine(role, "", block)];
  if (role === "heading") {
    const text = flatMarkdown(block);
    return text ? split(`\n${"#".repeat(Math.min(6, headingLevel(block)))} ${text}`) : [];
  }
  if (role === "row" && cellsOf(block)) return split(rowMarkdown(block));
  if (block.localName === "hr") return split("\n---");
  if (block.localName === "pre") {
    const code = codeIn(block).trimEnd();
    const fence = code.includes("```") ? "~~~~" : "```";
    return split(`\n${fence}\n${code}\n${fence}`);
  }
  const blocks = [];
  const runs = inlineMarkdown(block, style, (inner) => blocks.push(inner) && BLOCK_MARK).split(BLOCK_MARK);
  return runs.flatMap((run, index) => {
    const text = run.split("\0").map(tidy).join("\n").trim();
    const margin = text && (index ? marginOf(block).replace(/[^>]/g, " ") : marginOf(block));
    const item = margin.trim() && closest(block, (element) => element.localName === "li");
    const tight = item && (item.previousElementSibling || margin.startsWith(" "));
    return [...(text ? split(`${tight ? "" : "\n"}${margin}${text}`) : []), ...blocks.slice(index, index + 1)];
  });
}
