"""Downloads, from their start in the browser until they are in the quarantine, where the broker takes over."""

import re
import secrets
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import trio
from playwright.async_api import Download, Error

from ....protocol.errors import Refusal
from ....protocol.home.paths import Home
from ....protocol.messages.provider import Quarantined
from ....protocol.system.channel import ChannelClosed
from ....protocol.urls import origin_of
from ...runtime.redaction import redactor
from ...runtime.rendering import quoted
from ..backends.base import Backend
from ..bridge import start, wait
from ..engine.tab import Tab

DOWNLOAD_BYTES_MAX = 8 * 2**30
WAITING_MAX = 100  # downloads of one session that are running or in quarantine
NAME_BYTES_MAX = 200
ANNOUNCE_S = 0.3  # the browser names a download this soon after it has given up the navigation
FIRST_BYTE_S = 2


def safe_name(suggested: str) -> str:
    """One visible file name, whatever the page or the agent proposed."""
    last = re.split(r"[/\\]", suggested)[-1]
    name = "".join(char if char.isprintable() and char not in '<>:"|?*' else "_" for char in last).strip(". ")
    stem, dot, extension = name.rpartition(".")
    if not dot or len(extension) > 16:
        stem, dot, extension = name, "", ""
    return stem.encode()[:NAME_BYTES_MAX].decode(errors="ignore") + dot + extension or "file"


@dataclass
class Transfer:
    id: int
    name: str
    origin: str
    key: str = field(default_factory=lambda: f"d{secrets.token_hex(6)}")  # its folder in the quarantine
    size: int = 0
    problem: str = ""
    saved_as: str = ""
    ended: trio.Event = field(default_factory=trio.Event)

    @property
    def is_waiting(self) -> bool:
        return not self.ended.is_set() or (Home().quarantine / self.key).exists()

    @property
    def line(self) -> str:
        if self.problem or not self.ended.is_set():
            state = f"failed: {self.problem}" if self.problem else "in progress"
        elif self.saved_as:
            state = f"{self.size} bytes, saved as {quoted(self.saved_as, 4096)}"
        else:
            state = f"{self.size} bytes, {'not saved yet' if self.is_waiting else 'out of quarantine'}"
        return f"download {self.id} {quoted(self.name)} from {self.origin}: {state}"


class Downloads:
    def __init__(self, backend: Backend) -> None:
        self.all: list[Transfer] = []
        self._backend = backend
        self._nursery = backend.nursery
        self._urls: dict[str, str] = {}  # of running downloads, by the browser's id
        self._running: dict[Download, Transfer] = {}

    def watch(self, tab: Tab) -> None:
        async def listen() -> None:
            with suppress(Error):
                await tab.connected()
                tab.session.on("Page.downloadWillBegin", lambda event: self._urls.update({event["guid"]: event["url"]}))
                tab.session.on("Page.downloadProgress", self._on_progress)

        tab.page.on("download", lambda download: self._on_download(tab, download))
        self._nursery.start_soon(listen)

    def receive(self, tab: Tab, url: str, name: str, save: Callable[[Path], Awaitable[None]]) -> Transfer | None:
        """Take a download that has begun. `save` puts the finished file at a path. None if there are too many."""
        tab.popups_expected = 0  # a new tab that becomes a download never opens
        tab.wake()
        if sum(transfer.is_waiting for transfer in self.all[-10 * WAITING_MAX :]) >= WAITING_MAX:
            tab.notices.add(f"a download was dropped, because {WAITING_MAX} are waiting to be saved")
            return None
        origin = origin_of(url) or origin_of(tab.url) or "this page"
        transfer = Transfer(len(self.all) + 1, safe_name(redactor.apply(name)), str(origin))
        self.all.append(transfer)
        tab.notices.add(f"download {transfer.id} {quoted(transfer.name)} started; browser_download saves it")
        self._nursery.start_soon(self._quarantine, transfer, save)
        return transfer

    async def await_start(self, tab: Tab, count_before: int, is_expected: bool, wait_s: float) -> None:
        """Let a download that an action has set off be named in that action's reply."""
        if len(self.all) == count_before and (is_expected or "ABORTED" in tab.traffic.load_error):
            with trio.move_on_after(min(wait_s, FIRST_BYTE_S if is_expected else ANNOUNCE_S)):
                await tab.until(lambda: len(self.all) > count_before)

    def _on_download(self, tab: Tab, download: Download) -> None:
        async def save(path: Path) -> None:
            try:
                if self._backend.owns_browser:  # it is on this disk already, and need not be copied
                    await trio.to_thread.run_sync(shutil.move, await wait(download.path()), path)
                else:
                    await wait(download.save_as(path))
            finally:
                del self._running[download]
                start(download.delete())

        if transfer := self.receive(tab, download.url, download.suggested_filename, save):
            self._running[download] = transfer
        else:
            start(download.cancel())
            start(download.delete())

    def _on_progress(self, event: Any) -> None:
        url = self._urls.get(event["guid"]) if event["state"] == "inProgress" else self._urls.pop(event["guid"], None)
        if max(event["totalBytes"], event["receivedBytes"]) > DOWNLOAD_BYTES_MAX:
            for download, transfer in self._running.items():
                if download.url == url:
                    transfer.problem = f"it is over the limit of {DOWNLOAD_BYTES_MAX // 2**30} GiB"
                    start(download.cancel())

    async def _quarantine(self, transfer: Transfer, save: Callable[[Path], Awaitable[None]]) -> None:
        draft = Path(transfer.key).absolute()  # in the actor's folder, so that a crash leaves no half of a file
        try:
            draft.mkdir(mode=0o700)
            await save(draft / transfer.name)
            transfer.size = (draft / transfer.name).stat().st_size
            Home().quarantine.mkdir(mode=0o700, exist_ok=True)
            shutil.move(draft, Home().quarantine / transfer.key)
            await self._backend.channel.ask(Quarantined(transfer.key, transfer.origin), type(None))
        except Error:
            transfer.problem = transfer.problem or "the transfer broke off"
        except (OSError, Refusal, ChannelClosed) as error:
            transfer.problem = str(error) or "the session ended"
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            transfer.ended.set()
