// Scrolling, and the geometry and labels of screenshots.
import { hitTest, openModal, surfacesOf } from "./aim.js";
import { Refusal, elementOf, frameIds, idOf, refOf, say } from "./answers.js";
import { scanOnce } from "./change-log.js";
import { closest, descendant, inRoots, scrollToShow, styleOf } from "./dom.js";
import { isSectionRole, scrolls } from "./roles.js";
import { search } from "./search.js";

const LABEL_STYLE =
  "position:absolute;font:bold 11px/13px sans-serif;padding:0 2px;color:#fff;background:#c2185b;white-space:nowrap";

let labelLayer = null;

/** What a wheel would move: the scroller around the element, or else the window, or else the largest scroller. */
function scrollerFor(element, sideways) {
  const room = (one) => (sideways ? one.scrollWidth - one.clientWidth : one.scrollHeight - one.clientHeight) > 1;
  const moves = (one) => room(one) && scrolls(one, styleOf(one));
  const page = document.scrollingElement ?? document.documentElement;
  if (element) return closest(element, moves) ?? page;
  const modal = openModal();
  const inModal = modal && (closest(modal, moves) ?? descendant(modal, moves));
  if (inModal || room(page)) return inModal || page;
  const area = (one) => one.clientWidth * one.clientHeight;
  scanOnce();
  return inRoots("*").filter(moves).sort((a, b) => area(b) - area(a))[0] ?? page;
}

export function scrollStep({ id, dx, dy, y, pages }) {
  const element = id && elementOf(id);
  const scroller = scrollerFor(element, dx && !dy);
  const [left, top] = [scroller.scrollLeft, scroller.scrollTop];
  if (dx || dy || pages || y !== null) {
    scroller.scrollTo({ left: left + dx, top: (y ?? top) + dy + pages * scroller.clientHeight, behavior: "instant" });
  } else {
    scrollToShow(element, "center");
  }
  return { scroller: idOf(scroller), moved: left !== scroller.scrollLeft || top !== scroller.scrollTop };
}

export function scrollPlace(scroller) {
  const [x, y] = [scroller.scrollLeft, scroller.scrollTop].map(Math.round);
  const end = scroller.scrollHeight - scroller.clientHeight;
  const what = scroller === document.scrollingElement ? "the page" : refOf(scroller);
  return { said: say`${what} is at ${x ? `x=${x}, ` : ""}y=${y} of ${end}`, atEnd: y >= end - 1 };
}

export function viewportMetrics() {
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
  const viewport = { x: scrollX, y: scrollY, width: innerWidth, height: innerHeight };
  return { ...viewport, ratio: devicePixelRatio, scrollWidth, scrollHeight };
}

/** A point of the last screenshot in the viewport, scrolled to if the screenshot went beyond it. */
export function spotAt({ x, y, ofDocument }) {
  const inSight = () => (ofDocument ? { x: x - scrollX, y: y - scrollY } : { x, y });
  const outside = (point) => point.x < 0 || point.y < 0 || point.x >= innerWidth || point.y >= innerHeight;
  if (ofDocument && outside(inSight()))
    scrollTo({ left: x - innerWidth / 2, top: y - innerHeight / 2, behavior: "instant" });
  if (outside(inSight()))
    throw new Refusal("INVALID_ARGUMENT", "That point is outside the page. Take a screenshot and use its pixels.");
  return inSight();
}

/** A test for blocks that reach into the viewport, or hold something that is pinned there. */
function mayBeInSight() {
  const holders = new Set();
  for (const element of inRoots("*")) {
    const isFixed = element.offsetParent === null && element.offsetHeight;
    if (isFixed) closest(element, (above) => !holders.add(above));
  }
  return (block) => {
    const { top, height } = block.getBoundingClientRect();
    return holders.has(block) || !height || (top < innerHeight && top + Math.max(height, block.scrollHeight) > 0);
  };
}

/** The controls that a screenshot shows, and the frames in it. */
export function controlsInSight({ wholePage }) {
  const { hits } = search("", "", { among: wholePage ? null : mayBeInSight() });
  const listed = hits.map(({ line }) => line).filter((line) => line.element && !isSectionRole(line.role));
  const controls = listed.filter((line) => wholePage || hitTest(line.node, line.element).point);
  return { controls, frames: frameIds(controls) };
}

/** Draw each [id, label] pair; with none, remove the labels. */
export function drawLabels(labels) {
  labelLayer?.remove();
  labelLayer = null;
  if (!labels.length) return;
  labelLayer = Object.assign(document.createElement("div"), { popover: "manual" });
  labelLayer.style.cssText = "all:initial;position:absolute;left:0;top:0;pointer-events:none";
  const root = labelLayer.attachShadow({ mode: "closed" });
  for (const [id, text] of labels) {
    const box = (surfacesOf(elementOf(id))[0] ?? elementOf(id)).getBoundingClientRect();
    const label = Object.assign(document.createElement("span"), { textContent: text });
    label.style.cssText = `${LABEL_STYLE};left:${box.left + scrollX}px;top:${Math.max(0, box.top - 9) + scrollY}px`;
    root.append(label);
  }
  document.documentElement.append(labelLayer);
  labelLayer.showPopover(); // the top layer, above any modal
}
