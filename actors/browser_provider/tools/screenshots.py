"""Screenshots, and the mapping from their pixels back to the page."""

from contextlib import suppress

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Line
from ....protocol.tools.page import Screenshot
from .. import timing
from ..driver.bridge import Sent
from ..engine.acting import catch_up
from ..engine.call import BrowserCall
from ..engine.document import Document, Question
from ..engine.reading import fitting
from ..engine.shown import ScreenshotScale
from ..engine.tab import Tab
from .handlers import handles

SIDE_MAX_PX = 1568
IMAGE_BYTES_MAX = 740_000  # under 1 MB as base64
PAGE_HEIGHT_MAX_PX = 8000  # scaled to fit, anything taller could not be read
QUALITIES = (80, 50, 20)


@handles(Screenshot, "observes")
async def screenshot(call: BrowserCall, tool: Screenshot) -> list[Item]:
    tab = call.tab
    # Most pictures need no clip, so the browser can take one while the page is asked whether this one does.
    is_likely_plain = not (tool.ref or tool.full_page or tool.labels or tab.navigation.pending or tab.shown.needs_clip)
    early = tab.page.commands.screenshot(QUALITIES[0]) if is_likely_plain else None
    commits = tab.navigation.commits
    await catch_up(call, Question("metrics", {}))
    is_same_page = tab.navigation.commits == commits and not tab.navigation.pending
    return await take_screenshot(call, tool, early if is_same_page else None)


async def take_screenshot(call: BrowserCall, tool: Screenshot, early: Sent[bytes] | None = None) -> list[Item]:
    tab = call.tab
    main = await tab.documents.main()
    area = await _box(call, tool.ref) if tool.ref else None
    view = await main.ask("metrics")
    tab.note_title(view["title"])
    if area:
        area |= {"x": area["x"] + view["x"], "y": area["y"] + view["y"]}
    elif tool.full_page:
        top = 0 if view["scrollHeight"] <= PAGE_HEIGHT_MAX_PX else view["y"]
        height = min(view["scrollHeight"] - top, PAGE_HEIGHT_MAX_PX)
        area = {"x": 0, "y": top, "width": min(view["scrollWidth"], PAGE_HEIGHT_MAX_PX), "height": height}
        if height < view["scrollHeight"]:
            call.remarks.add(f"this shows y={top:.0f} to {top + height:.0f} of {view['scrollHeight']}; scroll for more")
    clip = area or {side: view[side] for side in ("x", "y", "width", "height")}
    scale = min(1, SIDE_MAX_PX / max(clip["width"], clip["height"]))
    needs_clip = scale < 1 or view["ratio"] != 1
    scaled = clip | {"scale": scale / view["ratio"]} if area or needs_clip else None
    fits = all(
        view[edge] <= clip[edge] and clip[edge] + clip[size] <= view[edge] + view[size]
        for edge, size in (("x", "width"), ("y", "height"))
    )
    if scaled and early:
        await early.result()  # a clip changes the view while it is taken
        early = None
    labelled: list[Document] = []
    try:
        legend = await _label(tab, main, tool.full_page, labelled) if tool.labels else []
        for quality in QUALITIES:
            image, early = await (early or tab.page.commands.screenshot(quality, scaled, not fits)).result(), None
            if len(image) <= IMAGE_BYTES_MAX:
                break
    finally:
        with trio.move_on_after(timing.LABEL_REMOVAL_S, shield=True):
            for document in labelled:
                with suppress(Refusal):
                    await document.ask("label", labels=[])
    if area:
        tab.shown.note_screenshot(ScreenshotScale(clip["x"], clip["y"], 1 / scale, True), tab.shown.needs_clip)
    else:
        tab.shown.note_screenshot(ScreenshotScale(scale=1 / scale), needs_clip)
    call.remarks.add(f"the image is {round(clip['width'] * scale)}x{round(clip['height'] * scale)}")
    call.image = image
    return legend


async def _box(call: BrowserCall, ref: str) -> dict[str, float]:
    """An element's box in the tab's viewport."""
    document, element_id = call.element(ref)
    box = await document.ask("box", id=element_id)
    x, y, width, height = (box[side] for side in ("x", "y", "width", "height"))
    if width < 1 or height < 1:
        raise Refusal("COVERED", f"{ref} is hidden or has no size. Take a snapshot.")
    while document.frame:
        document, frame = document.frame
        await document.ask("frames", count=2)  # scrolling reaches a frame's parent a little later
        outer = await document.ask("contentBox", id=frame)
        x, y, width, height = (outer["scale"] * length for length in (x, y, width, height))
        x, y = x + outer["x"], y + outer["y"]
    return {"x": x, "y": y, "width": min(width, PAGE_HEIGHT_MAX_PX), "height": min(height, PAGE_HEIGHT_MAX_PX)}


async def _label(tab: Tab, main: Document, whole_page: bool, labelled: list[Document]) -> list[Item]:
    legend: list[Line] = []
    async for document, answer in tab.documents.ask_everywhere("controls", main, wholePage=whole_page):
        legend += map(document.line, answer["controls"])
        labelled.append(document)
        await document.ask("label", labels=[(id_, document.ref(id_)) for _, _, id_, *_ in answer["controls"]])
    return fitting(legend, "more labels; browser_snapshot lists them")
