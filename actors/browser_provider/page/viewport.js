// Scrolling, and the geometry and labels of screenshots.
/* global NAMED_SECTIONS, Refusal, SECTIONS, closest, descendant, elementOf, idOf, inRoots, observer, openModal,
   probe, record, refOf, say, scrolls, search, styleOf, surfacesOf, surveyOnce */
/* exported controlsInSight, drawLabels, scrollPlace, scrollStep, spotAt, viewportMetrics */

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
  surveyOnce();
  return (
    inRoots("*")
      .filter(moves)
      .sort((a, b) => area(b) - area(a))[0] ?? page
  );
}

function scrollStep({ id, dx, dy, y, pages }) {
  const element = id && elementOf(id);
  const scroller = scrollerFor(element, dx && !dy);
  const [left, top] = [scroller.scrollLeft, scroller.scrollTop];
  if (dx || dy || pages || y !== null) {
    scroller.scrollTo({ left: left + dx, top: (y ?? top) + dy + pages * scroller.clientHeight, behavior: "instant" });
  } else {
    element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  }
  return { scroller: idOf(scroller), moved: left !== scroller.scrollLeft || top !== scroller.scrollTop };
}

function scrollPlace(scroller) {
  const [x, y] = [scroller.scrollLeft, scroller.scrollTop].map(Math.round);
  const end = scroller.scrollHeight - scroller.clientHeight;
  const what = scroller === document.scrollingElement ? "the page" : refOf(scroller);
  return { said: say`${what} is at ${x ? `x=${x}, ` : ""}y=${y} of ${end}`, atEnd: y >= end - 1 };
}

function viewportMetrics() {
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
  return {
    x: scrollX,
    y: scrollY,
    width: innerWidth,
    height: innerHeight,
    ratio: devicePixelRatio,
    scrollWidth,
    scrollHeight,
  };
}

/** A point of the last screenshot in the viewport, scrolled to if the screenshot went beyond it. */
function spotAt({ x, y, ofDocument }) {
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
    if (element.offsetParent === null && element.offsetHeight) closest(element, (above) => !holders.add(above)); // fixed
  }
  return (block) => {
    const box = block.getBoundingClientRect();
    return (
      holders.has(block) ||
      !box.height ||
      (box.top < innerHeight && box.top + Math.max(box.height, block.scrollHeight) > 0)
    );
  };
}

/** The controls that a screenshot shows, and the frames in it. */
function controlsInSight({ wholePage }) {
  const inSight = ({ line }) => {
    if (!line.element || SECTIONS.has(line.role) || NAMED_SECTIONS.has(line.role)) return false;
    return wholePage || probe(line.node, line.element).point;
  };
  const lines = search("", "", wholePage ? {} : { among: mayBeInSight() })
    .hits.filter(inSight)
    .map(({ line }) => line);
  return {
    controls: lines,
    frames: lines.filter((line) => line.role === "iframe").map((line) => idOf(line.element)),
  };
}

/** Draw each [id, label] pair; with none, remove the labels. */
function drawLabels(labels) {
  record(observer.takeRecords());
  labelLayer?.remove();
  labelLayer = null;
  if (labels.length) {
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
  observer.takeRecords();
}
