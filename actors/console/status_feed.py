"""The status and the newest steps, as the open pages are sent them. With no page open, nothing is read."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
import trio

from ...protocol.home.journal import Entry, read_steps
from ...protocol.messages.console import Watching
from ...protocol.messages.control import Status
from ...protocol.system.channel import Channel

STEPS_MAX = 100
JOURNAL_TAIL_BYTES = 2**17


class StatusFeed:
    def __init__(self, channel: Channel, journal: Path) -> None:
        self.watchers = 0
        self.next_change = trio.Event()
        self._channel = channel
        self._journal = journal
        self._status: Status | None = None
        self._view: str | None = None

    def update(self, status: Status) -> None:
        self._status = status
        self._view = None
        self.next_change.set()
        self.next_change = trio.Event()

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        self.watchers += 1
        if self.watchers == 1:
            self._status = self._view = None  # it went stale while nobody watched
            self._channel.tell(Watching(True))
        try:
            yield
        finally:
            self.watchers -= 1
            if not self.watchers:
                self._channel.tell(Watching(False))

    def view(self) -> str | None:
        """As JSON, made once for all pages. None until the supervisor has sent a status."""
        if self._view is None and self._status:
            steps: list[Entry] = []
            with contextlib.suppress(OSError):  # the status names a journal's trouble, and stop must still work
                steps = sorted(read_steps(self._journal, JOURNAL_TAIL_BYTES)[0], key=lambda step: step.at)
            self._view = msgspec.json.encode({"status": self._status, "steps": steps[-STEPS_MAX:]}).decode()
        return self._view
