"""What the agent has been shown of a tab. Diffs and coordinates build on it."""

from typing import NamedTuple

from ....protocol.observations import Item, Remark
from .document import Document

EARLIER_LINES_MAX = 60


class ScreenshotScale(NamedTuple):
    """Maps the pixels of a screenshot to the page: CSS = origin + pixel * scale."""

    x: float = 0
    y: float = 0
    scale: float = 1
    of_document: bool = False  # the origin is in the document, not in the viewport


class Shown:
    def __init__(self) -> None:
        self.document: Document | None = None  # without one, the next report is a snapshot
        self.is_whole = False
        self.needs_snapshot = False  # before the agent may act
        self.screenshot = ScreenshotScale()
        self.needs_clip = False  # the viewport, when last seen, was too large or too dense to be taken as it is
        self._earlier: list[Item] = []

    def note_snapshot(self, document: Document, is_whole: bool) -> None:
        self.document, self.is_whole = document, is_whole

    def note_screenshot(self, scale: ScreenshotScale, needs_clip: bool) -> None:
        self.screenshot, self.needs_clip = scale, needs_clip

    def note_reply(self, is_observation: bool) -> None:
        if is_observation or self.document:
            self.needs_snapshot = False

    def note_earlier(self, changes: list[Item] | None) -> None:
        """Changes from between calls open the next reply. None says that they cannot be listed."""
        self._earlier += changes or []
        if changes is None or len(self._earlier) > EARLIER_LINES_MAX:
            self._earlier = [Remark("the page changed too much to list")]
            self.forget_document()

    def take_earlier(self) -> list[Item]:
        earlier, self._earlier = self._earlier, []
        return earlier

    def forget_document(self) -> None:
        self.document = None

    def forget_screenshot(self) -> None:
        self.screenshot = ScreenshotScale()

    def void(self) -> None:
        self.needs_snapshot, self.document, self._earlier = True, None, []
