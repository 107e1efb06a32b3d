"""The run's tabs, read and driven through the ordinary tools."""

import msgspec

from .....protocol.errors import Refusal
from .....protocol.tools.base import BrowserTool
from .....protocol.tools.page import Navigate, Snapshot, Tabs
from ...run import Run
from .page import Line, Page, Part
from .privacy import Privacy
from .task import failure

PAGE_LINES_MAX = 20_000
READING_TRIES_MAX = 3
REPLY_LINES = 5000
LARGE_PAGE_LINES = 100


class RunTabs:
    def __init__(self, privacy: Privacy) -> None:
        self.stack: list[int] = []  # the run's own tab, then the popups that it followed
        self.has_begun = False
        self.last = Part()
        self._privacy = privacy
        self._unread: Part | None = None  # a fresh snapshot that came as an action's reply
        self._options: dict[tuple[str, str], list[Line]] = {}

    async def open(self, run: Run, url: str) -> None:
        tool = Navigate(url=url, tab_id=self.stack[0]) if self.stack else Tabs(action="new", url=url)
        try:
            self._unread = await self._call(run, tool)
        except Refusal as refusal:
            if refusal.observation and (kept := refusal.observation.remark("tab_kept")):
                self.stack = [kept.tab]
            raise
        self.stack, self.has_begun = [self._unread.tab], True

    def forget(self) -> None:
        """Between two calls anyone may have used the tab."""
        self._unread = None

    async def act(self, run: Run, tool: BrowserTool) -> None:
        self._unread = None
        part = await self._call(run, msgspec.structs.replace(tool, tab_id=self.stack[-1]))
        if part.has_closed and len(self.stack) > 1:
            self.stack.pop()
        elif part.popup:
            self.stack.append(part.popup)
        elif part.lines and not part.has_changes:
            self._unread = part

    async def read(self, run: Run) -> Page:
        """The whole page, frames included."""
        for _ in range(READING_TRIES_MAX):
            try:
                return await self._read(run)
            except Refusal as refusal:
                last = self.last
                if refusal.code == "DIALOG_OPEN" and refusal.observation and (dialog := refusal.observation.target):
                    return Page(last.title, last.url, last.origin, [], Line.of(dialog, last.origin, self._privacy))
                if refusal.code == "NO_ACTIVE_TAB" and len(self.stack) > 1:
                    self.stack.pop()
                elif refusal.code != "STALE_REF":
                    raise
        raise failure("PAGE_CHANGED", f"The page was replaced {READING_TRIES_MAX} times while it was being read.")

    async def is_untouched(self, run: Run, page: Page, line: Line) -> bool:
        """A short look that can spare reading a large page again. False is no proof of a change."""
        if len(page.lines) < LARGE_PAGE_LINES or page.was_changing:
            return False
        try:
            part = await self._call(run, Snapshot(ref=line.ref, limit=1))
        except Refusal as refusal:
            if refusal.code in ("STALE_REF", "DIALOG_OPEN"):
                return False
            raise
        return not part.has_changes and part.url == page.url and [one.looks for one in part.lines] == [line.looks]

    async def _read(self, run: Run) -> Page:
        first, self._unread = self._unread, None
        if first is None or first.has_dialog:
            first = await self._call(run, Snapshot(tab_id=self.stack[-1], limit=REPLY_LINES))
        page = Page(first.title, first.url, first.origin, [])
        page.lines = await self._with_the_rest(run, page, first)
        known, self._options = self._options, {}
        for select, listed in zip(page.lines, page.lines[1:], strict=False):
            if listed.role == "options" and select.is_usable:
                # That line is cut short, and cannot tell a bar in a label from the one between labels.
                key = select.ref, listed.name
                if key not in known:
                    start = await self._call(run, Snapshot(ref=select.ref, limit=REPLY_LINES))
                    whole = await self._with_the_rest(run, page, start)
                    known[key] = [line for line in whole if line.role == "option" and line.is_usable]
                page.options[select.ref] = self._options[key] = known[key]
        return page

    async def _with_the_rest(self, run: Run, page: Page, part: Part) -> list[Line]:
        lines = []
        while True:
            lines += part.lines
            page.was_changing |= part.has_changes
            if len(lines) > PAGE_LINES_MAX:
                raise failure("PAGE_TOO_LARGE", f"The page has over {PAGE_LINES_MAX} lines. Start from a smaller one.")
            if not part.cursor:
                return lines
            part = await self._call(run, Snapshot(cursor=part.cursor, limit=REPLY_LINES))

    async def _call(self, run: Run, tool: BrowserTool) -> Part:
        self.last = Part.of(await run.step(tool), self._privacy)
        return self.last
