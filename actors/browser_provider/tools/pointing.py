"""Clicking, hovering, dragging and scrolling."""

import trio

from ....protocol.observations import (
    Item,
)
from ....protocol.tools.page import Click, Drag, Hover, Scroll
from ..bridge import start, wait
from ..engine.acting import begin, finish, report
from ..engine.mouse import Point, Target, aim, aiming, click, find_target, mouse_event, send_mouse
from ..engine.reading import main_world
from ..engine.settling import settle, time_left
from ..step import Step, handles

DRAG_STEPS = 6
DRAG_START_PX = 12  # past the distance at which libraries begin a drag
DRAG_PAST_PX = 3  # more than a library loses by rounding the pointer and the item's box
SWEEP_STEP = 0.8  # of the scroller's height
STILL_STEPS_MAX = 2


@handles(Click, "acts")
async def click_target(step: Step, tool: Click) -> list[Item]:
    await begin(step, *([aiming(step.element(tool.ref))] if tool.ref else []))
    target = await find_target(step, tool.ref, tool.text, tool.x, tool.y)
    await click(step, target, tool.button, 2 if tool.double else 1, tool.modifiers, is_last=not tool.expect)
    return await report(step, tool.expect)


@handles(Hover, "acts")
async def hover(step: Step, tool: Hover) -> list[Item]:
    await begin(step)
    point = await aim(step, await find_target(step, tool.ref, tool.text, tool.x, tool.y))
    await send_mouse(step, [mouse_event("mouseMoved", point)])
    return await finish(step, tool.expect)


@handles(Drag, "acts")
async def drag(step: Step, tool: Drag) -> list[Item]:
    await begin(step)
    source = await find_target(step, tool.ref, tool.text, tool.x, tool.y)
    goal = await find_target(step, tool.to_ref, tool.to_text, tool.to_x, tool.to_y)
    await aim(step, goal)  # refuse a goal that cannot be reached before anything is held
    origin = await aim(step, source)
    # Where the goal is now: a sortable list shifts its items as soon as the drag begins.
    end = await aim(step, goal, scroll=False) if await _is_in_sight(goal) else None
    mouse = step.tab.page.mouse  # Playwright's mouse also carries HTML5 drags, which raw events do not
    with step.call.sending():
        await wait(mouse.move(*origin))
        try:
            await wait(mouse.down())
            await wait(mouse.move(*_towards(origin, end or Point(origin.x, origin.y + DRAG_START_PX)), steps=2))
            end = end or await aim(step, goal)
            await wait(mouse.move(*end, steps=DRAG_STEPS))
            await wait(mouse.move(*(end if isinstance(goal, Point) else _past(origin, end))))
        finally:
            released = start(mouse.up())
        await wait(released)
    return await finish(step, tool.expect)


async def _is_in_sight(target: Target) -> bool:
    return isinstance(target, Point) or bool(await target.world.call("isInSight", id=target.id))


def _towards(origin: Point, end: Point) -> Point:
    share = min(1, DRAG_START_PX / (abs(complex(end.x - origin.x, end.y - origin.y)) or 1))
    return Point(origin.x + (end.x - origin.x) * share, origin.y + (end.y - origin.y) * share)


def _past(origin: Point, end: Point) -> Point:
    """Just beyond the goal's centre, which is the line that sortable lists wait to see crossed."""
    axes = zip(origin, end, strict=True)
    return Point(*(to + DRAG_PAST_PX * ((to > at) - (to < at)) for at, to in axes))


@handles(Scroll, "acts")
async def scroll(step: Step, tool: Scroll) -> list[Item]:
    await begin(step)
    world, element_id = step.element(tool.ref) if tool.ref else (await main_world(step.tab), None)
    step.acted_in = world
    aimless = not (tool.dx or tool.dy or tool.y is not None or tool.ref)
    pages = SWEEP_STEP if tool.until or aimless else 0
    deadline = trio.current_time() + time_left(step, float("inf")) * 0.8
    still_steps = 0
    for count in range(1, tool.max_steps + 1):
        with step.call.sending():
            moved = await world.call("scroll", id=element_id, dx=tool.dx, dy=tool.dy, y=tool.y, pages=pages)
        element_id = moved["scroller"]
        step.remarks.clear()
        await settle(step, frames=2)
        place = await world.call("scrollPlace", id=element_id)
        if not tool.until:
            break
        still_steps = 0 if moved["moved"] else still_steps + 1
        if still_steps == STILL_STEPS_MAX or count == tool.max_steps or trio.current_time() > deadline:
            reason = "the end" if place["atEnd"] else "no movement" if still_steps else "the limit, before the end"
            step.remarks.add(f"stopped at {reason} after {count} steps")
            break
        if place["atEnd"]:  # more may be on its way, by means that settling cannot follow
            await trio.sleep(min(tool.step_wait_ms / 1000, max(0, deadline - trio.current_time())))
    step.remarks.add(world.sentence(place["said"]))
    if not step.tab.told_whole:
        step.tab.told = None  # what is in sight now may never have been shown
    return await report(step)
