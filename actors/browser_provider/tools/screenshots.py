"""Screenshots, and the mapping from their pixels back to the page."""

import base64
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import (
    Item,
    Line,
)
from ....protocol.tools.page import Screenshot
from ..bridge import start, wait
from ..engine.acting import catch_up
from ..engine.reading import ask_everywhere, fitting, main_world
from ..engine.tab import Shot
from ..engine.world import Question, World
from ..step import Step, handles

SIDE_MAX_PX = 1568
IMAGE_BYTES_MAX = 740_000  # under 1 MB as base64
PAGE_HEIGHT_MAX_PX = 8000  # scaled to fit, anything taller could not be read
QUALITIES = (80, 50, 20)
PLAIN: dict[str, Any] = {"format": "jpeg", "optimizeForSpeed": True, "quality": QUALITIES[0]}


@handles(Screenshot, "observes")
async def screenshot(step: Step, tool: Screenshot) -> list[Item]:
    tab = step.tab
    # Most pictures need no clip, so the browser can take one while the page is asked whether this one does.
    is_likely_plain = not (tool.ref or tool.full_page or tool.labels or tab.navigation or tab.needs_clip)
    early = start(tab.session.send("Page.captureScreenshot", PLAIN)) if is_likely_plain else None
    commits = tab.commits
    await catch_up(step, Question("metrics", {}))
    return await take_screenshot(step, tool, early if tab.commits == commits and not tab.navigation else None)


async def take_screenshot(step: Step, tool: Screenshot, early: Awaitable[Any] | None = None) -> list[Item]:
    tab = step.tab
    main = await main_world(tab)
    area = await _box(step, tool.ref) if tool.ref else None
    view = await main.call("metrics")
    tab.title = view["title"]
    if area:
        area |= {"x": area["x"] + view["x"], "y": area["y"] + view["y"]}
    elif tool.full_page:
        top = 0 if view["scrollHeight"] <= PAGE_HEIGHT_MAX_PX else view["y"]
        height = min(view["scrollHeight"] - top, PAGE_HEIGHT_MAX_PX)
        area = {"x": 0, "y": top, "width": min(view["scrollWidth"], PAGE_HEIGHT_MAX_PX), "height": height}
        if height < view["scrollHeight"]:
            step.remarks.add(f"this shows y={top:.0f} to {top + height:.0f} of {view['scrollHeight']}; scroll for more")
    clip = area or {side: view[side] for side in ("x", "y", "width", "height")}
    scale = min(1, SIDE_MAX_PX / max(clip["width"], clip["height"]))
    options = dict(PLAIN)
    if not area:
        tab.needs_clip = scale < 1 or view["ratio"] != 1
    if area or tab.needs_clip:
        fits = all(
            view[edge] <= clip[edge] and clip[edge] + clip[size] <= view[edge] + view[size]
            for edge, size in (("x", "width"), ("y", "height"))
        )
        options |= {"clip": clip | {"scale": scale / view["ratio"]}, "captureBeyondViewport": not fits}
        if early:
            await wait(early)  # a clip changes the view while it is taken
    labelled: list[World] = []
    try:
        legend = await _label(main, tool.full_page, labelled) if tool.labels else []
        for quality in QUALITIES:
            options["quality"] = quality
            taking = early if early and options == PLAIN else tab.session.send("Page.captureScreenshot", options)
            image = base64.b64decode((await wait(taking))["data"])
            if len(image) <= IMAGE_BYTES_MAX:
                break
    finally:
        with trio.move_on_after(1, shield=True):
            for world in labelled:
                with suppress(Refusal):
                    await world.call("label", labels=[])
    tab.shot = Shot(clip["x"], clip["y"], 1 / scale, of_document=True) if area else Shot(scale=1 / scale)
    step.remarks.add(f"the image is {round(clip['width'] * scale)}x{round(clip['height'] * scale)}")
    step.image = image
    return legend


async def _box(step: Step, ref: str) -> dict[str, float]:
    """An element's box in the tab's viewport."""
    world, element_id = step.element(ref)
    box = await world.call("box", id=element_id)
    x, y, width, height = (box[side] for side in ("x", "y", "width", "height"))
    if width < 1 or height < 1:
        raise Refusal("COVERED", f"{ref} is hidden or has no size. Take a snapshot.")
    while world.owner:
        world, frame = world.owner
        await world.call("frames", count=2)  # scrolling reaches a frame's parent a little later
        outer = await world.call("contentBox", id=frame)
        x, y, width, height = (outer["scale"] * length for length in (x, y, width, height))
        x, y = x + outer["x"], y + outer["y"]
    return {"x": x, "y": y, "width": min(width, PAGE_HEIGHT_MAX_PX), "height": min(height, PAGE_HEIGHT_MAX_PX)}


async def _label(main: World, whole_page: bool, labelled: list[World]) -> list[Item]:
    legend: list[Line] = []
    async for world, answer in ask_everywhere(main, "controls", wholePage=whole_page):
        lines = [world.line(control) for control in answer["controls"]]
        labelled.append(world)
        await world.call("label", labels=[(main.tab.refs.element(line.ref).id, line.ref) for line in lines])
        legend += lines
    return fitting(legend, "more labels; browser_snapshot lists them")
