"""A tab as the agent knows it: the browser's page under a number, with what has been and is yet to be said of it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio

from ....protocol.observations import TabHeader
from .. import timing
from ..driver.errors import BrowserError
from ..driver.files import FileChooser
from ..driver.page import Page
from ..guard.visibility import Visibility
from ..policy.shown_text import address
from ..remarks import Remarks
from .document import Document, Refs
from .documents import Documents
from .failures import Failures
from .page_events import Clipboard, PageEvents
from .shown import Shown

TITLE_CHARS_MAX = 200
NOTICES_MAX = 20


class Tab:
    def __init__(self, number: int, page: Page, refs: Refs, visibility: Visibility, clipboard: Clipboard) -> None:
        self.id = number
        self.page = page
        self.navigation = page.navigation
        self.lock = trio.Lock()  # held by the running call
        self.notices = Remarks(maxlen=NOTICES_MAX)  # for the next reply
        self.documents = Documents(page, refs, lambda: self.id)
        self.shown = Shown()
        self.events = PageEvents(page, self.notices, clipboard, self.lock.locked)
        self.failures = Failures(page, self.may_show)
        self._visibility = visibility
        self.title = ""
        self._titled_url = ""  # the browser can know a new page's title before the event that changes `url`
        self._chooser: tuple[FileChooser, int] | None = None  # with the count of commits when it opened
        self._running: trio.CancelScope | None = None
        self._stopped_in: Document | None = None  # the document whose script has been stopped once
        self._is_silent = False  # still, after its script was stopped
        page.on_blocked.append(self._on_blocked)
        page.on_chooser.append(self._on_chooser)
        page.navigation.on_replaced.append(self._on_replaced)

    @property
    def url(self) -> str:
        return self.page.url

    def note_title(self, title: str) -> None:
        self.title = title

    async def refresh_title(self) -> None:
        with suppress(BrowserError):  # between two documents, or gone: the last title stands
            await self.page.connected()
            if entry := await self.page.commands.history_entry():
                self.title, self._titled_url = entry.title, entry.url

    def may_show(self, url: str) -> bool:
        return not self._visibility.hides(self.page, url)

    @property
    def address(self) -> str:
        """The URL, as the agent may be told it."""
        return address(self.url) if self.may_show(self.url) else "a site that needs approval"

    @property
    def header(self) -> TabHeader:
        if not (self.may_show(self.url) and self.may_show(self._titled_url)):
            return TabHeader(self.id, is_shared=self.page.is_shared, is_hidden=True)
        # A page without a title may be named after its address.
        title = (self.title if " " in self.title else address(self.title))[:TITLE_CHARS_MAX]
        title = " ".join("".join(char if char.isprintable() else " " for char in title).split())
        return TabHeader(self.id, title, address(self.url), self.page.is_shared)

    def renumber(self, number: int) -> None:
        self.id = number
        self.void_refs()

    def void_refs(self) -> None:
        self.shown.void()
        self.documents.void_refs()

    @property
    def chooser(self) -> FileChooser | None:
        """The open file chooser."""
        return self._chooser[0] if self._chooser and self._chooser[1] == self.navigation.commits else None

    async def await_chooser(self) -> None:
        with trio.move_on_after(timing.CHOOSER_OPENING_S):
            await self.page.until(lambda: self.chooser)

    def forget_chooser(self) -> None:
        self._chooser = None
        self.notices.withdraw("chooser")

    @contextmanager
    def interrupting(self, scope: trio.CancelScope) -> Iterator[None]:
        """A dialog, the page's loss or `interrupt` cancels this scope."""
        self._running = scope
        try:
            yield
        finally:
            self._running = None

    def interrupt(self) -> None:
        if self._running:
            self._running.cancel()

    async def stop_script(self) -> bool:
        """This keeps the page and what was typed into it. A page that hangs again is lost. Returns if it answers."""
        self.page.commands.stop_script()
        self.interrupt()
        await trio.sleep(timing.PING_EVERY_S)
        document = self.documents.entered_main
        if document and self._stopped_in is document:
            self.page.lose("hung")
        self._is_silent = not self.page.lost and not await self.page.answers(timing.REVIVE_S)
        self._stopped_in = document
        return not (self.page.lost or self._is_silent)

    async def give_up_if_silent(self) -> None:
        """A page that stayed silent after its script was stopped had until this call."""
        if self._is_silent:
            self._is_silent = False
            if not await self.page.answers(timing.REVIVE_S) and not self.page.dialog:
                self.page.lose("hung")

    def _on_blocked(self) -> None:
        if self.page.lost:
            self.documents.drop_all()
        self.interrupt()

    def _on_chooser(self, chooser: FileChooser) -> None:
        self.forget_chooser()
        self._chooser = chooser, self.navigation.commits
        self.notices.add("a file chooser opened; browser_upload_file without a target answers it", "chooser")

    def _on_replaced(self) -> None:
        self.title = self._titled_url = ""
        self.shown.forget_screenshot()
        self.events.forget_document()
