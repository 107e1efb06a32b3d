// The page as Markdown, block by block, for the same pager as snapshots.
/* global FRAME_SIDE_MIN_PX, Line, MEDIA, TEXT_CHARS_MAX, cellsOf, childrenOf, closest, heldValue, isCollapsed,
   isElement, isField, isFrame, isHidden, isInline, isToggle, nameOf, noteHost, parentOf, pieces, roleOf, showsText,
   styleOf, tidy, transformed */
/* exported expandMarkdown */

const MARKS = { strong: "**", b: "**", em: "*", i: "*", code: "`", kbd: "`", del: "~~", s: "~~" };
const LINK_CHARS_MAX = 300;

// A backslash before whatever could pass for a header, remark, cursor or ref of ours.
const defuse = (text) =>
  text
    .toWellFormed()
    .replace(/\r\n?|[\x85\u2028\u2029]/g, "\n")
    .replace(/(?![\n\t])\p{Cc}/gu, "")
    .replace(/^(?=tab \d+ ·|! |…)/gm, "\\")
    .replace(/\[ref=/g, "[ref\\=");

function prose(text, node, role = "text") {
  return Object.assign(new Line(role, "", node), { text });
}

const isUnseen = (element, style) => isHidden(element, style) || style.opacity === "0" || isCollapsed(element, style);

/** Whether this is the title of a closed section. A menu's button and a combobox are not. */
function hidesSection(element) {
  if (element.localName === "summary") return element.parentNode.open === false;
  return element.ariaExpanded === "false" && (element.ariaHasPopup ?? "false") === "false" && !isField(element);
}

/** The Markdown of an inline element. Blocks inside it go to `onBlock`, or are run in without one. */
function inlineMarkdown(element, style, onBlock) {
  const text = contentMarkdown(element, style, onBlock);
  return hidesSection(element) && text.trim() ? `${text} (collapsed) ` : text;
}

function contentMarkdown(element, style, onBlock) {
  noteHost(element);
  const tag = element.localName;
  const role = roleOf(element);
  const visible = showsText(style);
  if (tag === "br") return "\0";
  if (tag === "img") return visible && element.alt ? `![${element.alt}]` : "";
  if (isField(element)) {
    const shown = isToggle(element) ? (element.checked ? "x" : " ") : heldValue(element, role) || nameOf(element, role);
    return visible ? ` [${shown}] ` : "";
  }
  if (MEDIA.has(role)) return "";
  const wraps = role === "link" || Object.hasOwn(MARKS, tag);
  let text = "";
  for (const child of childrenOf(element)) {
    if (child.nodeType === Node.TEXT_NODE && visible) text += transformed(child.data, style);
    if (!isElement(child)) continue;
    const inner = styleOf(child);
    if (isUnseen(child, inner)) continue;
    if (onBlock && !wraps && (!isInline(inner.display) || isFrame(child))) text += onBlock(child);
    else {
      const gap = inner.display === "inline" || inner.display === "contents" ? "" : " ";
      text += gap + inlineMarkdown(child, inner, wraps ? null : onBlock) + gap;
    }
  }
  if (!wraps) return text;
  const [, lead, core, trail] = /^(\s*)([^]*?)(\s*)$/.exec(text);
  if (role !== "link") return core ? lead + MARKS[tag] + core + MARKS[tag] + trail : text;
  const label = core || (visible ? nameOf(element, role) : "");
  return label && lead + linkMarkdown(label, element) + trail;
}

function linkMarkdown(label, link) {
  if (typeof link.href !== "string" || !/^(https?|mailto|tel):/.test(link.href) || link.href.length > LINK_CHARS_MAX)
    return label;
  const here = link.origin === location.origin;
  if (here && link.hash && link.pathname === location.pathname) return label;
  return `[${label}](${(here ? link.href.slice(link.origin.length) : link.href).replace(/\)/g, "%29")})`;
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

function expandMarkdown(block) {
  const style = styleOf(block);
  if (!block.isConnected || isUnseen(block, style)) return [];
  const role = roleOf(block);
  const split = (text) => pieces(defuse(text), TEXT_CHARS_MAX).map((piece) => prose(defuse(piece), block));
  if (role === "iframe") return block.clientWidth < FRAME_SIDE_MIN_PX ? [] : [prose("", block, role)];
  if (role === "heading") {
    const text = flatMarkdown(block);
    return text
      ? split(`\n${"#".repeat(Math.min(6, parseInt(block.ariaLevel) || Number(block.localName[1]) || 2))} ${text}`)
      : [];
  }
  if (role === "row" && cellsOf(block)) return split(rowMarkdown(block));
  if (block.localName === "hr") return split("\n---");
  if (block.localName === "pre") {
    const fence = block.innerText.includes("```") ? "~~~~" : "```";
    return split(`\n${fence}\n${block.innerText.trimEnd()}\n${fence}`);
  }
  // Each inner block leaves a separator that the page cannot guess.
  const blocks = [];
  const separator = `\x03${Math.random()}\x03`;
  const runs = inlineMarkdown(block, style, (inner) => blocks.push(inner) && separator).split(separator);
  return runs.flatMap((run, index) => {
    const text = run.split("\0").map(tidy).join("\n").trim();
    const margin = text && (index ? marginOf(block).replace(/[^>]/g, " ") : marginOf(block));
    const item = margin.trim() && closest(block, (element) => element.localName === "li");
    const tight = item && (item.previousElementSibling || margin.startsWith(" "));
    return [...(text ? split(`${tight ? "" : "\n"}${margin}${text}`) : []), ...blocks.slice(index, index + 1)];
  });
}
