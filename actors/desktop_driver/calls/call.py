"""One call: the gate before it, and the reply after it."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext

import trio
from msgspec import structs

from ....protocol.errors import Refusal
from ....protocol.messages.common import SessionInfo
from ....protocol.messages.desktop import AwaitQuiet
from ....protocol.observations import Observation
from ....protocol.system.channel import Channel
from ....protocol.tools.desktop import Action
from ...runtime.calls import Call
from ..backends.desktop import WAYLAND, Desktop
from ..common.applications import Application, identify
from ..common.backend import Node, Reading, Target, Window
from ..common.settling import NO_CHANGE_S, SETTLE_MAX_S, STARTING_S, AppState, await_tree, read_state, settle
from . import off_limits, screenshots
from .cursors import Pages, each_of
from .shown import ShownWindows, header, plain_reply, quote

DIFF_BYTES_MAX = 6000
FRESH_S = 0.1
PAUSE_WAIT_S = 5  # for the person to stop typing
REPLY_S = 1.5  # kept back from a call's time, to answer in
NO_TREE_YET = (
    "This window has no accessibility tree yet, and may still be opening. Observe again, or use screenshot=true."
)
MENU_CLOSED = (
    "A menu opened and was closed again, because it takes the person's keyboard. desktop_menu chooses from a menu bar "
    "and desktop_type from a combobox; any other menu needs foreground=true."
)


class Step:
    """`admit` sets the window and application that the other methods work on."""

    window: Window
    application: Application

    def __init__(
        self, call: Call, channel: Channel, session: SessionInfo, desktop: Desktop, views: ShownWindows, pages: Pages
    ) -> None:
        self.call = call
        self.session = session
        self.desktop = desktop
        self.driver = desktop.backend
        self.views = views
        self.pages = pages
        self.exits = AsyncExitStack()  # closed once the call has its answer
        self._channel = channel
        self._siblings: list[Window] = []
        self._before: AppState | None = None
        self._started = 0.0

    async def identify(self, window: Window, windows: Iterable[Window]) -> Application:
        """A dialog often has a class of its own, so it goes by its process's other windows, or by what started it."""
        installed = await self.desktop.launcher.installed()
        own = identify(window, installed)
        others = (identify(each, installed) for each in windows if each.pid == window.pid and each.id != window.id)
        if own.command or not window.pid:
            return own
        known = next((each for each in others if each.command), None) or self.desktop.launcher.starter_of(window.pid)
        return structs.replace(known, aliases=known.aliases | own.aliases) if known else own

    async def admit(self, window_id: int | None, *refs: str | None) -> None:
        """Find the window, and get the grant for its application."""
        keys = {self.views.resolve(ref)[0] for ref in refs if ref}
        if len(keys) > 1 or any(window_id not in (None, key[0]) for key in keys):
            raise Refusal("INVALID_ARGUMENT", "The window and the refs of one call must be of the same window.")
        await self.admit_window(*(keys.pop() if keys else (window_id, None)))

    async def admit_window(self, window_id: int | None, pid: int | None) -> None:
        await self._locate(window_id, pid)
        self.application = await self.identify(self.window, self._siblings)
        off_limits.check_allowed(self.application, self.session.settings, self.window)
        await self.call.require("app", self.application.name)

    async def _locate(self, window_id: int | None, pid: int | None) -> None:
        windows = await self.driver.windows(pid)
        found = next((each for each in windows if each.id == window_id), None)
        if not found:
            raise Refusal("STALE_REF", f"There is no window {window_id}. Call desktop_windows.")
        self.window, self._siblings = found, [each for each in windows if each.pid == found.pid]

    async def admit_action(self, tool: Action, *refs: str | None) -> Reading:
        arrived = trio.current_time()
        await self.admit(tool.window, *refs)
        view = self.views.current(self.window)
        if getattr(tool, "foreground", False):
            if self.desktop.is_wayland:
                raise Refusal("TOOL_ERROR", f"{WAYLAND} Foreground input cannot arrive. Browser tools work.")
            await self.call.require("foreground", self.application.name)
            await self._await_pause()
        await self.await_quiet()
        if trio.current_time() - arrived > FRESH_S:  # the person took a while
            await self._locate(*self.window.key)
        if dialog := next((each for each in self._siblings if each.blocks == self.window.id), None):
            message = f"The dialog {quote(dialog.title)} (window {dialog.id}) blocks this window. Answer it first."
            raise Refusal("DIALOG_OPEN", message)
        # Only a fresh look tells the action's effects from earlier ones.
        reading = await self.driver.read(self.window) if self.driver.reads_quickly else view.reading
        self._check_terminal(reading)
        for ref in filter(None, refs):
            self.views.check_name(ref, reading)
        self._before = AppState(tuple(self._siblings), self.window, reading)
        return reading

    def target(self, ref: str | None, x: float | None, y: float | None) -> Target:
        if x is None or y is None:
            assert ref
            return self.views.resolve(ref)[1]
        return screenshots.point_at(self.views.current(self.window), self.window, x, y)

    async def await_quiet(self) -> None:
        with trio.move_on_after(max(self.call.remaining_s - REPLY_S, self.call.remaining_s / 2)):
            return await self._channel.ask(AwaitQuiet(), type(None))
        raise Refusal("GRANT_PENDING", "Desktop input is paused while a request waits for the person. Try again.")

    async def _await_pause(self) -> None:
        if self.desktop.guard:
            await self.desktop.guard.await_pause(self.window, min(PAUSE_WAIT_S, self.call.remaining_s / 2))

    def guarded(self, windows: Iterable[Window]) -> AbstractAsyncContextManager[None]:
        """Inside this, these windows' applications can take neither the person's focus nor their keys."""
        return self.desktop.guard.acting({each.pid for each in windows}) if self.desktop.guard else nullcontext()

    @asynccontextmanager
    async def sending(self, foreground: bool = False) -> AsyncIterator[None]:
        """Wrap each piece of input."""
        if self._started:
            await self.await_quiet()
        else:
            if foreground:
                await self._await_pause()  # they may have answered a request since
            await self.exits.enter_async_context(self.guarded(self._siblings))
            if foreground and self.desktop.guard:
                await self.desktop.guard.start_foreground(self.window)
        self._started = trio.current_time()
        with self.call.sending():
            yield

    def _check_terminal(self, reading: Reading) -> None:
        if any(node.role == "terminal" for node in reading.nodes):
            try:
                off_limits.check_terminal(self.application, self.session.settings, self.window)
            except Refusal:
                self.views.void()
                raise

    async def finish(self, tool: Action, is_read_back: bool = False) -> Observation:
        """Wait for the effects, and reply with them. This is the next observation."""
        assert self._before
        self.pages.drop(self.window.key)
        begun_by = self._started + (0 if is_read_back else NO_CHANGE_S)
        now, pending = await settle(self.driver, self._before, begun_by, tool.expect, self.call.remaining_s - REPLY_S)
        if (guard := self.desktop.guard) and await guard.has_closed_menu():
            now, pending = await read_state(self.driver, self._before), MENU_CLOSED
        was, remaining = {each.id for each in self._before.windows}, {each.id for each in now.windows}
        notes = [f"Window {each} has closed." for each in sorted(was - remaining)]
        notes += [
            f"Window {each.id} has opened: {quote(each.title)}"
            for each in now.windows
            if each.id not in was and each != now.window
        ]
        if tool.expect and not now.has_text(tool.expect):
            message = f"The input arrived, but {quote(tool.expect)} did not appear. Observe the window."
            raise Refusal("TIMEOUT", message, "delivered")
        if not now.window:
            return plain_reply("\n".join(notes), place=self.application.name)
        if now.window.id != self.window.id:
            other = await self.identify(now.window, now.windows)
            if other.name != self.application.name:  # one process can be several applications
                return plain_reply(
                    "\n".join([*notes, f"Window {now.window.id} of {other.name} is open."]), place=self.application.name
                )
            notes += [f"Window {now.window.id} has opened."] * (now.window.id not in was)
        self.window = now.window
        return await self.show(now.reading, tool.screenshot, [*notes, *filter(None, [pending])], as_diff=True)

    async def show(self, reading: Reading, screenshot: bool, notes: list[str], as_diff: bool = False) -> Observation:
        window, old = self.window, self.views.find(self.window)
        if not old:
            idle_s = 0 if self._started else SETTLE_MAX_S  # an action has waited that long already
            first = await await_tree(self.driver, window, reading, idle_s, self.call.remaining_s / 2)
            if first is None:
                closed = f"Window {window.id} has closed. Call desktop_windows."
                return plain_reply("\n".join([*notes, closed]), place=self.application.name)
            reading = first
        is_new = not old or trio.current_time() < old.first_seen_at + STARTING_S
        if reading.missing and not reading.nodes and is_new:
            reading = structs.replace(reading, gap=NO_TREE_YET)
        self._check_terminal(reading)
        lines: Iterable[str] = (self.views.line(window, node) for node in reading.nodes)
        if as_diff and old:
            changes = self.views.diff(window, old.reading.nodes, reading.nodes)
            if sum(len(line.encode()) for line in changes) <= DIFF_BYTES_MAX:
                is_same = not notes and old.window.title == window.title
                lines = changes or ["No element changed."] * is_same
        self.views.record(window, reading)
        return await self.reply([*notes, *filter(None, [reading.missing])], each_of(lines), screenshot)

    async def reply(self, notes: list[str], lines: AsyncIterator[str], screenshot: bool = False) -> Observation:
        image, kind = None, ""
        if screenshot:
            try:
                image, kind, line = await screenshots.take(self.driver, self.views.current(self.window))
            except Refusal as refusal:
                if refusal.code == "TIMEOUT":
                    raise
                line = f"No screenshot: {refusal.message}"
            notes = [*notes, line]
        text = await self.pages.fill(self.window.key, [header(self.window, self.application), *notes], lines)
        return plain_reply(text, image, kind, self.application.name)

    async def lines(self, parts: AsyncIterator[Node | str]) -> AsyncIterator[str]:
        async for part in parts:
            yield part if isinstance(part, str) else self.views.line(self.window, part)
