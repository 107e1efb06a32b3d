"""Screenshots, and their pixels as places in a window."""

import io
from typing import TYPE_CHECKING

import trio

from ....protocol.errors import Refusal
from ..common.backend import Backend, Point, Window
from ..common.settling import FRAME_S, is_busy
from .shown import ShownWindow

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE_MAX_PX = 1568
BYTES_MAX = 700_000  # under 1 MB as base64
REPAINT_MAX_S = 0.6


async def take(driver: Backend, view: ShownWindow) -> tuple[bytes, str, str]:
    """The image, its media type and a line about it. An application paints some time after it changes."""
    deadline = trio.current_time() + REPAINT_MAX_S
    picture = await driver.capture(view.window)
    while True:
        await trio.sleep(2 * FRAME_S)
        is_painting = is_busy(view.window.pid)
        earlier, picture = picture, await driver.capture(view.window)
        if (picture == earlier and not is_painting) or trio.current_time() > deadline:
            break
    picture.thumbnail((SIDE_MAX_PX, SIDE_MAX_PX))
    view.picture = (view.window.width, view.window.height), picture.size
    return *_encode(picture), f"screenshot {picture.width}x{picture.height}"


def _encode(picture: "Image") -> tuple[bytes, str]:
    for kind, options in (("png", {"compress_level": 1}), *(("jpeg", {"quality": each}) for each in (80, 50, 20, 5))):
        output = io.BytesIO()
        picture.save(output, kind, **options)
        if output.tell() <= BYTES_MAX:
            break
    return output.getvalue(), f"image/{kind}"


def point_at(view: ShownWindow, window: Window, x: float, y: float) -> Point:
    if not view.picture or view.picture[0] != (window.width, window.height):
        why = "The window has been resized since its screenshot" if view.picture else "x and y are screenshot pixels"
        raise Refusal("OBSERVE_FIRST", f"{why}. Call desktop_observe with screenshot=true.")
    width, height = view.picture[1]
    if not (x < width and y < height):
        raise Refusal("INVALID_ARGUMENT", f"{x:g},{y:g} is outside the screenshot, which is {width}x{height}.")
    return Point(int((int(x) + 0.5) * window.width / width), int((int(y) + 0.5) * window.height / height))
