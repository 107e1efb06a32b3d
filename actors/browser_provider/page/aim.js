// Bringing a target into view, and finding a point where input reaches it.
import { Refusal, elementOf, idOf, say } from "./answers.js";
import { changeLog } from "./change-log.js";
import { boxOf, childrenOf, closest, descendant, inRoots, isElement, isField, isRendered, isWithin, parentOf,
  scrollToShow, shadowOf, styleOf } from "./dom.js";
import { areasOf, describe } from "./lines.js";
import { labelsOf } from "./names.js";
import { POPUPS, isControl, isDisabled } from "./roles.js";
import { nextFrame } from "./settle.js";
import { textOf } from "./text.js";

const STILL_WAIT_MS = 600;
const UNCOVER_WAIT_MS = 400;
const SPOTS = [0.5, 0.2, 0.8].flatMap((y) => [0.5, 0.2, 0.8, 0.04, 0.96].map((x) => [x, y]));

export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (let inner; element && (inner = shadowOf(element)?.elementFromPoint(x, y)) && inner !== element;) {
    if (inner.getRootNode() !== shadowOf(element)) break;
    element = inner;
  }
  return element;
}

export function reaches(hit, target) {
  if (!hit) return false;
  if (isWithin(hit, target)) return true;
  // Text slotted into a shadow root is hit as its host.
  if (shadowOf(hit) && isWithin(target, hit) && descendant(target, (inner) => inner.localName === "slot")) return true;
  const acting = closest(hit, (element) => element.localName === "label" || isControl(element));
  return acting?.control === target;
}

function boxesOf(element) {
  const boxes = [...element.getClientRects()].filter((box) => box.width >= 1 && box.height >= 1);
  if (boxes.length) return boxes;
  return childrenOf(element).flatMap((child) =>
    isElement(child) ? boxesOf(child) : child.data?.trim() ? [boxOf(child)] : [],
  );
}

/** A point in the viewport where `target` is hit, or else what is hit in its place. */
export function hitTest(surface, target) {
  let cover = null;
  let fallback = null;
  for (const box of boxesOf(surface)) {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (right - left < 1 || bottom - top < 1) continue;
    for (const [across, down] of SPOTS) {
      const point = { x: left + (right - left) * across, y: top + (bottom - top) * down };
      const hit = elementAt(point.x, point.y);
      if (!reaches(hit, target)) cover ??= hit;
      // A button inside a card would take the click for itself.
      else if (closest(hit, (element) => element === surface || isControl(element)) === surface) return { point };
      else fallback ??= point;
    }
  }
  return { point: fallback, cover };
}

/** What a person would click to work the element: itself, or the label of a hidden input. */
export function surfacesOf(element) {
  if (element.localName === "area") return [];
  return [element, ...labelsOf(element)].filter((surface) => isRendered(surface) && boxesOf(surface).length);
}

function isMoving(element) {
  const moves = (animation) => animation.playState === "running" && isWithin(element, animation.effect?.target);
  return document.getAnimations().some(moves) || closest(element, (above) => changeLog.restyled.has(above)) !== null;
}

async function untilStill(element) {
  const place = () => JSON.stringify(element.getBoundingClientRect());
  for (let last = null, end = performance.now() + STILL_WAIT_MS; last !== place() && performance.now() < end;) {
    last = place();
    await nextFrame();
    await nextFrame();
  }
}

function areaPoint(area) {
  const image = inRoots("img[usemap]").find((one) => [...areasOf(one)].includes(area));
  scrollToShow(image, "nearest");
  const numbers = area.coords.split(/[\s,]+/).map(Number).slice(0, area.shape.startsWith("circ") ? 2 : undefined);
  const mean = (axis) =>
    (2 * numbers.reduce((sum, number, index) => sum + (index % 2 === axis ? number : 0), 0)) / numbers.length;
  const box = image.getBoundingClientRect();
  return { x: box.left + mean(0), y: box.top + mean(1), scrolled: true };
}

/** @returns {Promise<{x: number, y: number, scrolled: boolean, overlay?: Element}>} */
export async function pointOn(element, { scroll = true } = {}) {
  if (element.localName === "area") return areaPoint(element);
  if (isMoving(element)) await untilStill(element);
  let cover = null;
  let scrolled = false;
  const end = performance.now() + UNCOVER_WAIT_MS;
  for (const alignments = scroll ? [null, "center", "end", "start"] : [null]; ;) {
    const block = alignments.shift();
    for (const surface of surfacesOf(element)) {
      if (block) scrollToShow(surface, block, "center");
      scrolled ||= !!block;
      const found = hitTest(surface, element);
      if (found.point) return { ...found.point, scrolled };
      cover = found.cover ?? cover;
    }
    if (alignments.length) continue;
    if (!scroll || performance.now() > end) break;
    await nextFrame(); // what covers it may be fading out
    elementOf(idOf(element));
  }
  if (cover && isOverlayOf(cover, element)) return { ...hitTest(element, cover).point, scrolled, overlay: cover };
  throw unreachable(element, cover);
}

/** A styled control often lies under its own decoration: a box drawn over a checkbox, a placeholder over a field. */
function isOverlayOf(cover, element) {
  if (!isField(element) || isControl(cover) || !isWithin(cover, parentOf(parentOf(element)))) return false;
  const isThin = boxOf(cover).height <= Math.max(2 * boxOf(element).height, 48);
  return styleOf(cover).position !== "fixed" && isThin && hitTest(element, cover).point;
}

export function unreachable(element, cover) {
  const select = element.localName === "option" && element.closest("select");
  if (select)
    return new Refusal("WRONG_ELEMENT_KIND", say`That option is in ${describe(select)}. Use browser_select on it.`);
  const covered = (why) => new Refusal("COVERED", say`${describe(element)} ${why}`);
  if (!cover) return covered("is hidden or out of reach. Open what holds it first, or take a new snapshot.");
  if (isWithin(element, cover)) {
    cover = openModal();
    if (!cover || isWithin(element, cover))
      return covered("takes no pointer input now: it is clipped, inert or switched off.");
  }
  const floats = (above) => above.matches(POPUPS) || styleOf(above).position === "fixed";
  const layer = closest(cover, (above) => !isWithin(element, above) && floats(above));
  return covered(say`is covered by ${describe(layer ?? cover)}. Deal with that first.`);
}

export const openModal = () =>
  inRoots(":modal, [aria-modal=true]").findLast((modal) => isRendered(modal) && textOf(modal));

export function requireEnabled(element) {
  if (isDisabled(element))
    throw new Refusal("WRONG_ELEMENT_KIND", say`${describe(element)} takes no input while it is disabled.`);
}

/** Where a frame's content lies in this document's viewport, and at what scale. */
export function contentBox(frame) {
  const box = frame.getBoundingClientRect();
  const style = styleOf(frame);
  const scale = box.width / frame.offsetWidth || 1;
  const x = box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale;
  return { x, y: box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale, scale };
}

/** Carry a point of a frame's viewport out into this one, scrolling it into view. */
export async function pointThrough(frame, x, y, scroll) {
  if (isMoving(frame)) await untilStill(frame);
  let hit = null;
  for (const step of scroll ? ["look", "frame", "point"] : ["look"]) {
    if (step === "frame") scrollToShow(frame, "center", "center");
    const outer = () => {
      const box = contentBox(frame);
      return { x: box.x + x * box.scale, y: box.y + y * box.scale };
    };
    if (step === "point")
      scrollBy({ left: outer().x - innerWidth / 2, top: outer().y - innerHeight / 2, behavior: "instant" });
    hit = elementAt(outer().x, outer().y);
    if (hit === frame) return { ...outer(), scrolled: step !== "look" };
  }
  throw unreachable(frame, hit);
}
