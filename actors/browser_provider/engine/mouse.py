"""Targets, points on them, and trusted mouse input."""

from collections.abc import Iterable

from ....protocol.errors import Refusal
from ..driver.input import Point
from .access import require_access
from .call import BrowserCall
from .document import Element, Question
from .reading import element_with_text
from .settling import settle

PRESS_TRIES_MAX = 3

# By what endGuard in page/input-guards.js says. Such a press is not repeated.
_DOUBTS = {
    "heard": "The target moved or was covered as the mouse was pressed, and the page may have heard that press.",
    "unseen": "The press did not reach the target: a frame or a prompt of the browser's came over it. "
    "Navigating to about:blank closes such a prompt.",
}


Target = Element | Point


async def find_target(call: BrowserCall, ref: str | None, text: str | None, x: float | None, y: float | None) -> Target:
    if ref:
        return call.element(ref)
    if text:
        element = await element_with_text(call.tab, text)
        await require_access(call, element.document.url)
        return element
    shot = call.tab.shown.screenshot
    request = {"x": shot.x + (x or 0) * shot.scale, "y": shot.y + (y or 0) * shot.scale, "ofDocument": shot.of_document}
    point = await (await call.tab.documents.main()).ask("screenshotPoint", **request)
    return Point(point["x"], point["y"])


def aim_question(target: Element, *, press: bool = True, scroll: bool = True) -> Question:
    return Question("aim", {"id": target.id, "press": press, "scroll": scroll})


async def aim(call: BrowserCall, target: Target, *, press: bool = False, scroll: bool = True) -> Point:
    """Scroll the target into view and find a point where it is hit. With `press`, the page swallows a stray press."""
    if isinstance(target, Point):
        return target
    document = call.acted_in = target.document
    point = await document.ask_ahead(aim_question(target, press=press, scroll=scroll))
    scrolled = point["scrolled"]
    call.target = document.line(point["target"]) if point["target"] else None
    try:
        while document.frame:
            document, frame = document.frame
            point = await document.ask("pointThrough", id=frame, x=point["x"], y=point["y"], scroll=scroll)
            scrolled |= point["scrolled"]
    except Refusal:
        await target.document.ask("endPressGuard")
        raise
    if call.tab.documents.has_frames and (scrolled or not target.document.world.shares_process_with(document.world)):
        # The browser routes input between processes by what was last painted.
        await document.ask("frames", count=2)
        if scrolled and target.document.frame:
            return await aim(call, target, press=press, scroll=False)
    return Point(point["x"], point["y"])


async def click(
    call: BrowserCall,
    target: Target,
    button: str = "left",
    clicks: int = 1,
    modifiers: Iterable[str] = (),
    *,
    settles: bool = True,
    report_follows: bool = False,
) -> None:
    outcome = call.outcome
    for _ in range(PRESS_TRIES_MAX):
        point = await aim(call, target, press=True)
        with call.sending():
            await call.tab.page.input.click(point, button, clicks, modifiers)
        if settles:
            missed = await settle(call, predicted=() if report_follows else None)
        else:
            missed = "" if isinstance(target, Point) else await target.document.ask("endPressGuard")
        if not missed:
            return
        if missed in _DOUBTS:
            call.outcome = "uncertain"
            raise Refusal("COVERED", f"{_DOUBTS[missed]} Take a snapshot before you try again.", "uncertain")
        call.outcome = outcome  # the press was swallowed before the page heard of it
    raise Refusal("COVERED", "The target moves away or gets covered whenever the mouse comes. Take a snapshot.")
