"""File choosers and downloads."""

import asyncio
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import trio
from playwright import async_api as playwright

from .. import timing
from .bridge import Sent, wait


class FileContent(NamedTuple):
    name: str
    media_type: str
    content: bytes


class FileChooser:
    def __init__(self, chooser: playwright.FileChooser) -> None:
        self.takes_several = chooser.is_multiple()
        self._chooser = chooser

    async def frame_url(self) -> str:
        """A frame without an address of its own counts as its parent."""
        frame = await wait(self._chooser.element.owner_frame())
        while frame and frame.url.startswith("about:") and frame.parent_frame:
            frame = frame.parent_frame
        return frame.url if frame else ""

    async def choose(self, paths: Sequence[Path], files: Sequence[FileContent]) -> None:
        payloads = [playwright.FilePayload(name=name, mimeType=kind, buffer=content) for name, kind, content in files]
        await wait(self._chooser.set_files(paths or payloads))


class ChooserInterceptor:
    """A chooser that the agent's click opens goes to `on_opened` instead of appearing on the person's screen."""

    def __init__(self, page: playwright.Page, on_opened: Callable[[FileChooser], None]) -> None:
        self._page = page
        self._listener = lambda chooser: on_opened(FileChooser(chooser))
        self._is_listening = False
        self._stopping: asyncio.TimerHandle | None = None

    @contextmanager
    def during_action(self, has_window: bool) -> Iterator[None]:
        if self._stopping:
            self._stopping.cancel()
        if not self._is_listening:
            self._is_listening = True
            self._page.on("filechooser", self._listener)
        try:
            yield
        finally:
            if has_window:
                self._stopping = asyncio.get_running_loop().call_later(timing.CHOOSER_KEPT_S, self.stop)

    def stop(self) -> None:
        if self._is_listening:
            self._is_listening = False
            self._page.remove_listener("filechooser", self._listener)


class BrowserDownload:
    def __init__(self, download: playwright.Download) -> None:
        self.url = download.url
        self.suggested_name = download.suggested_filename
        self._download = download

    async def move_to(self, path: Path, is_on_this_disk: bool) -> None:
        """Once it has finished."""
        try:
            if is_on_this_disk:
                await trio.to_thread.run_sync(shutil.move, await wait(self._download.path()), path)
            else:
                await wait(self._download.save_as(path))
        finally:
            Sent(self._download.delete())

    def cancel(self) -> None:
        Sent(self._download.cancel())
        Sent(self._download.delete())
