"""Downloads, from their start in the browser until they are in the quarantine, where the broker takes over."""

import re
import secrets
import shutil
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import trio

from ....protocol.errors import Refusal
from ....protocol.home.paths import Home
from ....protocol.messages.provider import Quarantined
from ....protocol.system.channel import ChannelClosed
from ....protocol.urls import origin_of
from ...runtime.redaction import redactor
from ...runtime.rendering import quoted
from .. import timing
from ..backends.base import Backend
from ..driver.errors import BrowserError
from ..driver.files import BrowserDownload
from .tab import Tab

DOWNLOAD_BYTES_MAX = 8 * 2**30
WAITING_MAX = 100  # downloads of one session that are running or in quarantine
NAME_BYTES_MAX = 200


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
        self._running: dict[BrowserDownload, Transfer] = {}

    def watch(self, tab: Tab) -> None:
        tab.page.on_download.append(partial(self._on_download, tab))
        tab.page.on_download_size.append(self._on_size)

    async def await_start(self, tab: Tab, count_before: int, is_expected: bool, wait_s: float) -> None:
        """Let a download that an action has set off be named in that action's reply."""
        if len(self.all) == count_before and (is_expected or tab.navigation.error.is_aborted):
            usual_s = timing.DOWNLOAD_FIRST_BYTE_S if is_expected else timing.DOWNLOAD_ANNOUNCED_S
            with trio.move_on_after(min(wait_s, usual_s)):
                await tab.page.until(lambda: len(self.all) > count_before)

    def _on_download(self, tab: Tab, download: BrowserDownload) -> None:
        if sum(transfer.is_waiting for transfer in self.all[-10 * WAITING_MAX :]) >= WAITING_MAX:
            tab.notices.add(f"a download was dropped, because {WAITING_MAX} are waiting to be saved")
            download.cancel()
            return
        origin = origin_of(download.url) or origin_of(tab.url) or "this page"
        transfer = Transfer(len(self.all) + 1, safe_name(redactor.apply(download.suggested_name)), str(origin))
        self.all.append(transfer)
        self._running[download] = transfer
        tab.notices.add(f"download {transfer.id} {quoted(transfer.name)} started; browser_download saves it")
        self._backend.nursery.start_soon(self._quarantine, transfer, download)

    def _on_size(self, url: str, size: int) -> None:
        for download, transfer in self._running.items():
            if size > DOWNLOAD_BYTES_MAX and download.url == url:
                transfer.problem = f"it is over the limit of {DOWNLOAD_BYTES_MAX // 2**30} GiB"
                download.cancel()

    async def _quarantine(self, transfer: Transfer, download: BrowserDownload) -> None:
        draft = Path(transfer.key).absolute()  # in the actor's folder, so that a crash leaves no half of a file
        try:
            draft.mkdir(mode=0o700)
            await download.move_to(draft / transfer.name, self._backend.owns_browser)
            transfer.size = (draft / transfer.name).stat().st_size
            Home().quarantine.mkdir(mode=0o700, exist_ok=True)
            shutil.move(draft, Home().quarantine / transfer.key)
            await self._backend.channel.ask(Quarantined(transfer.key, transfer.origin), type(None))
        except BrowserError:
            transfer.problem = transfer.problem or "the transfer broke off"
        except (OSError, Refusal, ChannelClosed) as error:
            transfer.problem = str(error) or "the session ended"
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            del self._running[download]
            transfer.ended.set()
