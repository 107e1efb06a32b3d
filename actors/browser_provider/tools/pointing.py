"""Clicking, hovering, dragging and scrolling."""

import trio

from ....protocol.observations import Item
from ....protocol.tools.page import Click, Drag, Hover, Scroll
from ..driver.input import Point
from ..engine.acting import begin, finish, report
from ..engine.call import BrowserCall
from ..engine.mouse import Target, aim, aim_question, click, find_target
from ..engine.settling import settle
from .handlers import handles

DRAG_STEPS = 6
DRAG_START_PX = 12  # past the distance at which libraries begin a drag
DRAG_PAST_PX = 3  # more than a library loses by rounding the pointer and the item's box
SWEEP_STEP = 0.8  # of the scroller's height
STILL_STEPS_MAX = 2


@handles(Click, "acts")
async def click_target(call: BrowserCall, tool: Click) -> list[Item]:
    await begin(call, *([aim_question(call.element(tool.ref))] if tool.ref else []))
    target = await find_target(call, tool.ref, tool.text, tool.x, tool.y)
    await click(call, target, tool.button, 2 if tool.double else 1, tool.modifiers, report_follows=not tool.expect)
    return await report(call, tool.expect)


@handles(Hover, "acts")
async def hover(call: BrowserCall, tool: Hover) -> list[Item]:
    await begin(call)
    point = await aim(call, await find_target(call, tool.ref, tool.text, tool.x, tool.y))
    with call.sending():
        await call.tab.page.input.move_to(point)
    return await finish(call, tool.expect)


@handles(Drag, "acts")
async def drag(call: BrowserCall, tool: Drag) -> list[Item]:
    await begin(call)
    source = await find_target(call, tool.ref, tool.text, tool.x, tool.y)
    goal = await find_target(call, tool.to_ref, tool.to_text, tool.to_x, tool.to_y)
    await aim(call, goal)  # refuse a goal that cannot be reached before anything is held
    origin = await aim(call, source)
    dragged = call.target
    # Where the goal is now: a sortable list shifts its items as soon as the drag begins.
    end = await aim(call, goal, scroll=False) if await _is_in_sight(goal) else None
    mouse = call.tab.page.input
    with call.sending():
        await mouse.drag_to(origin)
        try:
            await mouse.hold_button()
            await mouse.drag_to(_towards(origin, end or Point(origin.x, origin.y + DRAG_START_PX)), steps=2)
            end = end or await aim(call, goal)
            await mouse.drag_to(end, steps=DRAG_STEPS)
            await mouse.drag_to(end if isinstance(goal, Point) else _past(origin, end))
        finally:
            released = mouse.release_button()
        await released.result()
    call.target = dragged
    return await finish(call, tool.expect)


async def _is_in_sight(target: Target) -> bool:
    return isinstance(target, Point) or bool(await target.document.ask("isInSight", id=target.id))


def _towards(origin: Point, end: Point) -> Point:
    share = min(1, DRAG_START_PX / (abs(complex(end.x - origin.x, end.y - origin.y)) or 1))
    return Point(origin.x + (end.x - origin.x) * share, origin.y + (end.y - origin.y) * share)


def _past(origin: Point, end: Point) -> Point:
    """Just beyond the goal's centre, which is the line that sortable lists wait to see crossed."""
    axes = zip(origin, end, strict=True)
    return Point(*(to + DRAG_PAST_PX * ((to > at) - (to < at)) for at, to in axes))


@handles(Scroll, "acts")
async def scroll(call: BrowserCall, tool: Scroll) -> list[Item]:
    await begin(call)
    document, element_id = call.element(tool.ref) if tool.ref else (await call.tab.documents.main(), None)
    call.acted_in = document
    aimless = not (tool.dx or tool.dy or tool.y is not None or tool.ref)
    pages = SWEEP_STEP if tool.until or aimless else 0
    deadline = trio.current_time() + call.time_left(float("inf")) * 0.8
    still_steps = 0
    for count in range(1, tool.max_steps + 1):
        with call.sending():
            moved = await document.ask("scroll", id=element_id, dx=tool.dx, dy=tool.dy, y=tool.y, pages=pages)
        element_id = moved["scroller"]
        call.remarks.clear()
        await settle(call, frames=2)
        place = await document.ask("scrollPlace", id=element_id)
        if not tool.until:
            break
        still_steps = 0 if moved["moved"] else still_steps + 1
        if still_steps == STILL_STEPS_MAX or count == tool.max_steps or trio.current_time() > deadline:
            reason = "the end" if place["atEnd"] else "no movement" if still_steps else "the limit, before the end"
            call.remarks.add(f"stopped at {reason} after {count} steps")
            break
        if place["atEnd"]:  # more may be on its way, by means that settling cannot follow
            await trio.sleep(min(tool.step_wait_ms / 1000, max(0, deadline - trio.current_time())))
    call.remarks.add(document.sentence(place["said"]))
    if not call.tab.shown.is_whole:
        call.tab.shown.forget_document()  # what is in sight now may never have been shown
    return await report(call)
