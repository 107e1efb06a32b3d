"""Targets, points on them, and trusted mouse input."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ....protocol.errors import Refusal
from ..bridge import wait_all
from ..safety.access import admit
from ..step import Step
from .reading import element_with_text, main_world
from .refs import Element
from .settling import settle
from .world import Question

PRESS_TRIES_MAX = 3

MODIFIER_BITS = {"alt": 1, "ctrl": 2, "meta": 4, "shift": 8}
_BUTTON_BITS = {"left": 1, "right": 2, "middle": 4}
# By what endGuard in page/guards.js says. Such a press is not repeated.
_DOUBTS = {
    "heard": "The target moved or was covered as the mouse was pressed, and the page may have heard that press.",
    "unseen": "The press did not reach the target: a frame or a prompt of the browser's came over it. "
    "Navigating to about:blank closes such a prompt.",
}


class Point(NamedTuple):
    """In CSS pixels of the tab's viewport."""

    x: float
    y: float


Target = Element | Point


async def find_target(step: Step, ref: str | None, text: str | None, x: float | None, y: float | None) -> Target:
    if ref:
        return step.element(ref)
    if text:
        element = await element_with_text(step.tab, text)
        await admit(step, element.world.url)
        return element
    shot = step.tab.shot
    request = {"x": shot.x + (x or 0) * shot.scale, "y": shot.y + (y or 0) * shot.scale, "ofDocument": shot.of_document}
    point = await (await main_world(step.tab)).call("spot", **request)
    return Point(point["x"], point["y"])


def aiming(target: Element, *, press: bool = True, scroll: bool = True) -> Question:
    return Question("aim", {"id": target.id, "press": press, "scroll": scroll})


async def aim(step: Step, target: Target, *, press: bool = False, scroll: bool = True) -> Point:
    """Scroll the target into view and find a point where it is hit. With `press`, the page swallows a stray press."""
    if isinstance(target, Point):
        return target
    world = step.acted_in = target.world
    point = await world.ask(aiming(target, press=press, scroll=scroll))
    scrolled = point["scrolled"]
    step.target = world.line(point["target"]) if point["target"] else None
    try:
        while world.owner:
            world, frame = world.owner
            point = await world.call("through", id=frame, x=point["x"], y=point["y"], scroll=scroll)
            scrolled |= point["scrolled"]
    except Refusal:
        await target.world.call("unguard")
        raise
    if len(step.tab.worlds) > 1 and (scrolled or target.world.session is not world.session):
        # The browser routes input between processes by what was last painted.
        await world.call("frames", count=2)
        if scrolled and target.world.owner:
            return await aim(step, target, press=press, scroll=False)
    return Point(point["x"], point["y"])


def mouse_event(kind: str, point: Point, button: str = "none", **fields: Any) -> dict[str, Any]:
    held = 0 if kind == "mouseReleased" else _BUTTON_BITS.get(button, 0)
    force = 0.5 if held else 0
    return {"type": kind, "x": point.x, "y": point.y, "button": button, "buttons": held, "force": force, **fields}


async def send_mouse(step: Step, events: Iterable[dict[str, Any]]) -> None:
    """Sent together, a move does not wait for a frame, and no stop can come between a press and its release."""
    with step.call.sending():
        await wait_all(step.tab.session.send("Input.dispatchMouseEvent", event) for event in events)


async def click(
    step: Step,
    target: Target,
    button: str = "left",
    clicks: int = 1,
    modifiers: Iterable[str] = (),
    *,
    settles: bool = True,
    is_last: bool = False,
) -> None:
    bits = sum(MODIFIER_BITS[modifier] for modifier in set(modifiers))
    outcome = step.call.outcome
    for _ in range(PRESS_TRIES_MAX):
        point = await aim(step, target, press=True)
        events = [mouse_event("mouseMoved", point, modifiers=bits)]
        for count in range(1, clicks + 1):
            for kind in ("mousePressed", "mouseReleased"):
                events.append(mouse_event(kind, point, button, clickCount=count, modifiers=bits))
        await send_mouse(step, events)
        if settles:
            missed = await settle(step, then=() if is_last else None)
        else:
            missed = "" if isinstance(target, Point) else await target.world.call("unguard")
        if not missed:
            return
        if missed in _DOUBTS:
            step.call.outcome = "uncertain"
            raise Refusal("COVERED", f"{_DOUBTS[missed]} Take a snapshot before you try again.", "uncertain")
        step.call.outcome = outcome  # the press was swallowed before the page heard of it
    raise Refusal("COVERED", "The target moves away or gets covered whenever the mouse comes. Take a snapshot.")
