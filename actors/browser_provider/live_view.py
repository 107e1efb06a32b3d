"""The person's live view of a tab, and their mouse and keys in it. Neither waits for the tab's turn."""

import io
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import trio

from ...protocol.errors import Refusal
from ...protocol.messages.provider import LiveFrame, Look, PersonInput
from ..runtime.redaction import PASSWORD, redactor
from . import timing
from .driver.bridge import Sent
from .driver.commands import Commands
from .driver.errors import BrowserError
from .engine.browser import Browser
from .engine.tab import Tab

PICTURE_QUALITY = 60


@dataclass
class _View:
    jpeg: bytes = b""
    width: int = 1280
    height: int = 720
    taking: Sent[None] | None = None
    taking_since: float = 0

    async def refresh(self, commands: Commands) -> None:
        """A picture that outlasts this wait is still kept."""
        if not self.taking or self.taking.is_done or trio.current_time() - self.taking_since > timing.PICTURE_GIVE_UP_S:
            self.taking, self.taking_since = commands.take_picture(PICTURE_QUALITY, self._keep), trio.current_time()
        await self.taking.result()

    def _keep(self, size: object, jpeg: bytes) -> None:
        self.jpeg = jpeg
        match size:
            case [int(width), int(height)] if 0 < min(width, height) <= max(width, height) < 2**16:
                self.width, self.height = width, height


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
        self._views = {known: view for known, view in self._views.items() if not known.page.lost}
        view = self._views.setdefault(tab, _View())
        with trio.move_on_after(timing.PICTURE_S), suppress(BrowserError):
            await tab.page.connected()
            if trio.current_time() - self._titles_at > timing.TITLES_EVERY_S:
                self._titles_at = trio.current_time()
                await self._browser.listing()
            if not (tab.page.dialog or tab.page.lost):
                if not self._browser.backend.always_paints:
                    tab.page.commands.keep_painting()
                await view.refresh(tab.page.commands)
        titles = tuple((each.id, _well_formed(each.title)) for each in tabs.values())
        dialog = tab.page.dialog
        text = _well_formed(dialog.message or f"({dialog.kind})") if dialog else None
        is_prompt = bool(dialog and dialog.kind == "prompt")
        return LiveFrame(view.jpeg or _blank(), view.width, view.height, tab.id, tab.url, titles, text, is_prompt)

    async def send(self, event: PersonInput) -> None:
        tab = self._browser.tabs.get(event.tab)
        if tab is None or tab.page.lost:
            raise Refusal("NO_ACTIVE_TAB", f"Tab {event.tab} is gone.")
        self._browser.last_used = tab
        try:
            if event.kind in ("accept", "dismiss"):
                await tab.page.answer_dialog(event.kind == "accept", event.text or None)
            elif not tab.page.dialog:
                await self._send_in_turn(tab, event)
        except BrowserError as error:
            raise error.as_refusal() from None

    async def _send_in_turn(self, tab: Tab, event: PersonInput) -> None:
        async with self._turn:
            if event.kind == "down" or (event.kind == "key" and event.text.endswith(("Enter", "Tab"))):
                await _remember_passwords(tab)
            await tab.page.connected()
            sending = tab.page.input.send_for_person(event, tab.page.wake)
            # Input that opens a dialog is not confirmed until that is answered.
            with trio.move_on_after(timing.PERSON_INPUT_S):
                await tab.page.until(lambda: sending.is_done or tab.page.dialog)
            if sending.is_done:
                await sending.result()


async def _remember_passwords(tab: Tab) -> None:
    """What the person has typed into password fields must not reach the agent if the page repeats it."""
    with trio.move_on_after(timing.PICTURE_S), suppress(Refusal, BrowserError):
        await tab.page.ready()
        await tab.documents.enter_main()
        for document in tab.documents:
            for value in await document.ask("passwordValues"):
                redactor.add(value, PASSWORD)


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()
