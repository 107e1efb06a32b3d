"""A host saves a download in a place of its own. This moves it to where Playwright expects it."""

import contextlib
import logging
import shutil
from pathlib import Path

import trio

from .host_messages import Downloaded, Downloading
from .targets import Emit

log = logging.getLogger(__name__)


class Downloads:
    def __init__(self, emit: Emit, nursery: trio.Nursery) -> None:
        self.folder = Path()  # where Playwright looks, under each download's id
        self.running: set[str] = set()
        self._emit = emit
        self._nursery = nursery

    def begin(self, download: Downloading, frame: str) -> None:
        self.running.add(download.download)
        about = {"frameId": frame, "guid": download.download, "url": download.url, "suggestedFilename": download.name}
        self._emit("", "Browser.downloadWillBegin", about)

    def finish(self, download: Downloaded) -> None:
        self.running.remove(download.download)
        self._nursery.start_soon(self._hand_over, download)

    async def _hand_over(self, download: Downloaded) -> None:
        state = "canceled"
        try:
            if download.path:
                await trio.to_thread.run_sync(self._fetch, Path(download.path), download)
                state = "completed"
        except (OSError, ValueError) as error:
            log.warning("a download could not be taken over: %s", error)
        self._emit("", "Browser.downloadProgress", {"guid": download.download, "state": state})

    def _fetch(self, saved: Path, download: Downloaded) -> None:
        self.folder.mkdir(exist_ok=True)
        if download.keep:
            shutil.copyfile(saved, self.folder / download.download)
        else:
            shutil.move(saved, self.folder / download.download)
            _remove_folder_of(saved)


def discard(download: Downloaded) -> None:
    """Its session has gone. Only a file that the host named after the download is Reins's to remove."""
    saved = Path(download.path or "")
    if download.path and saved.name == download.download and not download.keep:
        with contextlib.suppress(OSError):
            saved.unlink()
            _remove_folder_of(saved)


def _remove_folder_of(saved: Path) -> None:
    with contextlib.suppress(OSError):  # another download is still in it
        saved.parent.rmdir()
