"""The person's live view of a tab, and their mouse and keys in it. Neither waits for the tab's turn."""

import asyncio
import base64
import io
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import trio
from playwright.async_api import Error

from ...protocol.errors import Refusal
from ...protocol.messages.provider import LiveFrame, Look, PersonInput
from ..runtime.redaction import PASSWORD, redactor
from .bridge import start, wait
from .browser import Browser
from .engine.interruptions import refusal_for
from .engine.keyboard import chord_of
from .engine.tab import Tab

PICTURE_WAIT_S = 0.5  # a page that is blocked or busy shows its last picture
PICTURE_GIVE_UP_S = 5
PICTURE_QUALITY = 60
INPUT_WAIT_S = 2
TITLES_EVERY_S = 1


@dataclass
class _View:
    jpeg: bytes = b""
    width: int = 1280
    height: int = 720
    taking: "asyncio.Future[None] | None" = None
    taking_since: float = 0


@cache
def _blank() -> bytes:
    from PIL import Image  # rarely needed, and slow to import

    Image.new("RGB", (1280, 720), "gainsboro").save(picture := io.BytesIO(), "JPEG")
    return picture.getvalue()


class LiveView:
    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._views: dict[Tab, _View] = {}
        self._titles_at = -math.inf
        self._turn = trio.Lock()

    async def look(self, look: Look) -> LiveFrame | None:
        tabs = self._browser.tabs
        last = self._browser.last_used
        tab = tabs.get(look.tab or 0) or tabs.get(last.id if last else 0) or next(iter(tabs.values()), None)
        if tab is None:
            return None
        self._views = {known: view for known, view in self._views.items() if not known.lost}
        view = self._views.setdefault(tab, _View())
        with trio.move_on_after(PICTURE_WAIT_S), suppress(Error):
            await tab.connected()
            if trio.current_time() - self._titles_at > TITLES_EVERY_S:
                self._titles_at = trio.current_time()
                await self._browser.listing()
            if not (tab.dialog or tab.lost):
                if not self._browser.backend.always_paints:
                    tab.keep_painting()
                now = trio.current_time()
                if view.taking is None or view.taking.done() or now - view.taking_since > PICTURE_GIVE_UP_S:
                    view.taking, view.taking_since = start(_take_picture(tab, view)), now
                await wait(view.taking)
        titles = tuple((each.id, _well_formed(each.title)) for each in tabs.values())
        dialog = _well_formed(tab.dialog.message or f"({tab.dialog.type})") if tab.dialog else None
        is_prompt = bool(tab.dialog and tab.dialog.type == "prompt")
        return LiveFrame(view.jpeg or _blank(), view.width, view.height, tab.id, tab.url, titles, dialog, is_prompt)

    async def send(self, event: PersonInput) -> None:
        tab = self._browser.tabs.get(event.tab)
        if tab is None or tab.lost:
            raise Refusal("NO_ACTIVE_TAB", f"Tab {event.tab} is gone.")
        self._browser.last_used = tab
        try:
            if event.kind in ("accept", "dismiss"):
                if dialog := tab.dialog:
                    tab.dialog = None
                    text = event.text or dialog.default_value
                    await wait(dialog.accept(text) if event.kind == "accept" else dialog.dismiss())
            elif not tab.dialog:
                await self._send_in_turn(tab, event)
        except Error as error:
            raise refusal_for(error) from None

    async def _send_in_turn(self, tab: Tab, event: PersonInput) -> None:
        async with self._turn:
            if event.kind == "down" or (event.kind == "key" and event.text.endswith(("Enter", "Tab"))):
                await remember_passwords(tab)
            sending = start(_send(tab, event))
            sending.add_done_callback(lambda _: tab.wake())
            with trio.move_on_after(INPUT_WAIT_S):  # input that opens a dialog is not confirmed until it is answered
                await tab.until(lambda: sending.done() or tab.dialog)
            if sending.done():
                sending.result()


async def remember_passwords(tab: Tab) -> None:
    """What the person has typed into password fields must not reach the agent if the page repeats it."""
    with trio.move_on_after(PICTURE_WAIT_S), suppress(Refusal, Error):
        await tab.ready()
        await tab.world()
        for world in list(tab.worlds.values()):
            for value in await world.call("passwordValues"):
                redactor.add(value, PASSWORD)


async def _take_picture(tab: Tab, view: _View) -> None:
    size, picture = await asyncio.gather(
        tab.session.send("Runtime.evaluate", {"expression": "[innerWidth, innerHeight]", "returnByValue": True}),
        tab.session.send(
            "Page.captureScreenshot", {"format": "jpeg", "quality": PICTURE_QUALITY, "optimizeForSpeed": True}
        ),
    )
    view.jpeg = base64.b64decode(picture["data"])
    match size["result"].get("value"):
        case [int(width), int(height)] if 0 < min(width, height) <= max(width, height) < 2**16:
            view.width, view.height = width, height


async def _send(tab: Tab, event: PersonInput) -> None:
    mouse, keyboard = tab.page.mouse, tab.page.keyboard
    if event.kind == "text" and len(event.text) > 1:
        await keyboard.insert_text(event.text)
    elif event.kind == "text" or (event.kind == "key" and len(event.text) == 1):
        await keyboard.type(event.text)
    elif event.kind == "key":
        await keyboard.press(chord_of(event.text))
    else:
        await mouse.move(event.x, event.y)
        if event.kind == "wheel":
            await mouse.wheel(event.dx, event.dy)
        elif event.kind != "move":
            await (mouse.down if event.kind == "down" else mouse.up)(button=event.button, click_count=event.clicks)


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()
