"""The run's tabs, read and driven through the ordinary tools."""

import msgspec

from .....protocol.errors import Refusal
from .....protocol.observations import Change, Line, Observation, Omission, Remark, TabHeader
from .....protocol.tools.base import BrowserTool
from .....protocol.tools.page import Navigate, Snapshot, Tabs
from ...client_call import ClientCall
from .page import PageLine, PageView, header_of, signatures
from .privacy import Privacy
from .task import failure

PAGE_LINES_MAX = 20_000
READING_TRIES_MAX = 3
REPLY_LINES = 5000
LARGE_PAGE_LINES = 100


class RunTabs:
    _call: ClientCall

    def __init__(self, privacy: Privacy) -> None:
        self.stack: list[int] = []  # the run's own tab, then the popups that it followed
        self.has_begun = False
        self.header = TabHeader(0)  # of the last reply
        self._privacy = privacy
        self._unread: Observation | None = None  # a fresh snapshot that came as an action's reply
        self._options: dict[tuple[str, str], list[PageLine]] = {}

    def begin_call(self, call: ClientCall) -> None:
        self._call = call
        self._unread = None  # between two calls anyone may have used the tab

    async def open(self, url: str) -> None:
        tool = Navigate(url=url, tab_id=self.stack[0]) if self.stack else Tabs(action="new", url=url)
        try:
            self._unread = await self._submit(tool)
        except Refusal as refusal:
            if refusal.observation and (kept := refusal.observation.remark("tab_kept")):
                self.stack = [kept.tab]
            raise
        self.stack, self.has_begun = [self.header.id], True

    async def act(self, tool: BrowserTool) -> None:
        self._unread = None
        reply = await self._submit(msgspec.structs.replace(tool, tab_id=self.stack[-1]))
        popups = [item.tab for item in reply.items if isinstance(item, Remark) and item.kind == "tab_opened"]
        if reply.remark("tab_closed") and len(self.stack) > 1:
            self.stack.pop()
        elif popups:
            self.stack.append(popups[-1])
        elif any(isinstance(item, Line) for item in reply.items) and not _has_changes(reply):
            self._unread = reply

    async def read(self) -> PageView:
        """The whole page, frames included."""
        for _ in range(READING_TRIES_MAX):
            try:
                return await self._read()
            except Refusal as refusal:
                if refusal.code == "DIALOG_OPEN" and refusal.observation and (dialog := refusal.observation.target):
                    page = PageView.of(Observation(header=self.header), self._privacy)
                    page.dialog = PageLine.of(dialog, page.origin, self._privacy)
                    return page
                if refusal.code == "NO_ACTIVE_TAB" and len(self.stack) > 1:
                    self.stack.pop()
                elif refusal.code != "STALE_REF":
                    raise
        raise failure("PAGE_CHANGED", f"The page was replaced {READING_TRIES_MAX} times while it was being read.")

    async def is_untouched(self, page: PageView, line: PageLine) -> bool:
        """A short look that can spare reading a large page again. False is no proof of a change."""
        if len(page.lines) < LARGE_PAGE_LINES or page.was_changing:
            return False
        try:
            reply = await self._submit(Snapshot(ref=line.ref, limit=1))
        except Refusal as refusal:
            if refusal.code in ("STALE_REF", "DIALOG_OPEN"):
                return False
            raise
        now = PageView.of(reply, self._privacy)
        return not _has_changes(reply) and now.url == page.url and signatures(now.lines) == [line.signature]

    async def _read(self) -> PageView:
        first, self._unread = self._unread, None
        if first is None or first.remark("dialog"):
            first = await self._submit(Snapshot(tab_id=self.stack[-1], limit=REPLY_LINES))
        page = await self._read_on(first)
        known, self._options = self._options, {}
        for select, listed in zip(page.lines, page.lines[1:], strict=False):
            if listed.role == "options" and select.is_usable:
                # That line is only a summary, without refs, so the select itself is read.
                key = select.ref, listed.name
                if key not in known:
                    whole = await self._read_on(await self._submit(Snapshot(ref=select.ref, limit=REPLY_LINES)))
                    page.was_changing |= whole.was_changing
                    known[key] = [line for line in whole.lines if line.role == "option" and line.is_usable]
                page.options[select.ref] = self._options[key] = known[key]
        return page

    async def _read_on(self, reply: Observation) -> PageView:
        """What this reply shows, and all that its cursor leads to."""
        page = PageView.of(reply, self._privacy)
        while True:
            page.was_changing |= _has_changes(reply)
            if len(page.lines) > PAGE_LINES_MAX:
                raise failure("PAGE_TOO_LARGE", f"The page has over {PAGE_LINES_MAX} lines. Start from a smaller one.")
            cursor = next((item.cursor for item in reply.items if isinstance(item, Omission) and item.cursor), None)
            if not cursor:
                return page
            reply = await self._submit(Snapshot(cursor=cursor, limit=REPLY_LINES))
            page.lines += PageView.of(reply, self._privacy).lines

    async def _submit(self, tool: BrowserTool) -> Observation:
        reply = await self._call.submit(tool)
        self.header = header_of(reply)
        return reply


def _has_changes(reply: Observation) -> bool:
    return bool(reply.earlier) or any(isinstance(item, Change) for item in reply.items)
