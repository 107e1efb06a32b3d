"""Screenshots, and their pixels as points in a window."""

import io

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Observation, Text
from ..common.backend import Backend, Point, Window
from ..common.settling import FRAME_S, is_busy
from .shown import ShownWindow

SIDE_MAX_PX = 1568
BYTES_MAX = 700_000  # under 1 MB as base64
REPAINT_MAX_S = 0.6


async def add_to(reply: Observation, backend: Backend, shown: ShownWindow) -> None:
    """An application paints some time after it changes, so this waits until two captures agree."""
    deadline = trio.current_time() + REPAINT_MAX_S
    picture = await backend.capture(shown.window)
    while True:
        await trio.sleep(2 * FRAME_S)
        is_painting = is_busy(shown.window.pid)
        earlier, picture = picture, await backend.capture(shown.window)
        if (picture == earlier and not is_painting) or trio.current_time() > deadline:
            break
    picture.thumbnail((SIDE_MAX_PX, SIDE_MAX_PX))
    shown.sizes = (shown.window.width, shown.window.height), picture.size
    for kind, options in (("png", {"compress_level": 1}), *(("jpeg", {"quality": each}) for each in (80, 50, 20, 5))):
        output = io.BytesIO()
        picture.save(output, kind, **options)
        if output.tell() <= BYTES_MAX:
            break
    reply.image, reply.image_type = output.getvalue(), f"image/{kind}"
    reply.items.append(Text(f"screenshot {picture.width}x{picture.height}"))


def point_at(shown: ShownWindow, window: Window, x: float, y: float) -> Point:
    if not shown.sizes or shown.sizes[0] != (window.width, window.height):
        why = "The window has been resized since its screenshot" if shown.sizes else "x and y are screenshot pixels"
        raise Refusal("OBSERVE_FIRST", f"{why}. Call desktop_observe with screenshot=true.")
    width, height = shown.sizes[1]
    if not (x < width and y < height):
        raise Refusal("INVALID_ARGUMENT", f"{x:g},{y:g} is outside the screenshot, which is {width}x{height}.")
    return Point(int((int(x) + 0.5) * window.width / width), int((int(y) + 0.5) * window.height / height))
