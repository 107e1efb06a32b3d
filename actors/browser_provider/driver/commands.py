"""What can be asked of a tab as a whole."""

import asyncio
import base64
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.async_api import CDPSession

from . import scripts
from .bridge import Sent, wait
from .errors import BrowserError
from .load_errors import LoadError


class HistoryEntry(NamedTuple):
    id: int
    url: str
    title: str
    may_be_posted: bool  # the history says how a page was reached, but not by which method


class Commands:
    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._is_kept_painting = False

    async def _send(self, method: str, parameters: dict[str, Any] | None = None) -> Any:
        return await wait(self._session.send(method, parameters))

    async def navigate(self, to: str | HistoryEntry | None) -> tuple[LoadError, bool]:
        """To a URL or a history entry, or with neither a reload. Returns its error, and whether it is a download."""
        if isinstance(to, HistoryEntry):
            answer = await self._send("Page.navigateToHistoryEntry", {"entryId": to.id})
        else:
            answer = await (self._send("Page.navigate", {"url": to}) if to else self._send("Page.reload"))
        return LoadError(answer.get("errorText", "")), bool(answer.get("isDownload"))

    async def stop_loading(self) -> None:
        with suppress(BrowserError):  # refused while another process is taking the page over
            await self._send("Page.stopLoading")

    async def history_entry(self, offset: int = 0) -> HistoryEntry | None:
        """The one this many steps after the current one. The browser answers, so it works while the page is blocked."""
        history = await self._send("Page.getNavigationHistory")
        if not 0 <= (index := history["currentIndex"] + offset) < len(history["entries"]):
            return None
        entry = history["entries"][index]
        may_be_posted = entry["transitionType"] in ("form_submit", "reload")
        return HistoryEntry(entry["id"], entry["url"], entry["title"], may_be_posted)

    async def evaluate(self, source: str, origin: str, await_promise: bool, chars_max: int) -> Any:
        return await scripts.evaluate(self._session, source, origin, await_promise, chars_max)

    def stop_script(self) -> None:
        Sent(self._session.send("Runtime.terminateExecution"))

    async def cookies(self, url: str) -> Any:
        return (await self._send("Network.getCookies", {"urls": [url]}))["cookies"]

    def keep_painting(self) -> None:
        """A hidden tab paints once a second and holds input back as long, unless something records it."""
        if not self._is_kept_painting:
            self._is_kept_painting = True
            Sent(self._session.send("Emulation.setFocusEmulationEnabled", {"enabled": True}))
            Sent(self._session.send("Page.startScreencast", {"maxWidth": 16, "maxHeight": 16, "everyNthFrame": 1000}))

    def screenshot(self, quality: int, clip: dict[str, float] | None = None, beyond: bool = False) -> Sent[bytes]:
        """A JPEG. `beyond` says that the clip reaches beyond the viewport."""
        return Sent(self._capture(quality, {"clip": clip, "captureBeyondViewport": beyond} if clip else {}))

    def take_picture(self, quality: int, keep: Callable[[object, bytes], None]) -> Sent[None]:
        """`keep` gets the viewport's size, which the page can forge, and a JPEG."""

        async def take() -> None:
            request = {"expression": "[innerWidth, innerHeight]", "returnByValue": True}
            size, jpeg = await asyncio.gather(
                self._session.send("Runtime.evaluate", request), self._capture(quality, {})
            )
            keep(size["result"].get("value"), jpeg)

        return Sent(take())

    async def _capture(self, quality: int, options: dict[str, Any]) -> bytes:
        options |= {"format": "jpeg", "optimizeForSpeed": True, "quality": quality}
        return base64.b64decode((await self._session.send("Page.captureScreenshot", options))["data"])
