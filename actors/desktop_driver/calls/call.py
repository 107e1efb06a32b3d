"""One desktop call: the checks before it, and the sending of its input."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext

import trio

from ....protocol.errors import Refusal
from ....protocol.messages.common import SessionInfo
from ....protocol.messages.desktop import AwaitNoPrompt
from ....protocol.messages.worker import PerformCall
from ....protocol.observations import Item, Line, Observation, WindowHeader
from ....protocol.system.channel import Channel
from ....protocol.tools.desktop import Action
from ...runtime.calls import Call
from ...runtime.rendering import quoted
from ..backends.desktop import WAYLAND, Desktop
from ..common.backend import LINE_CHARS_MAX, Application, Backend, Point, Reading, Target, Window
from ..common.settling import AppState
from . import off_limits
from .cursors import Cursors
from .shown import ShownWindows, line_of

FRESH_S = 0.1
PAUSE_WAIT_S = 5  # for the person to stop typing
REPLY_S = 1.5  # kept back from a call's time, to answer in


class DesktopCall(Call):
    desktop: Desktop  # set when the call's turn comes
    window: Window  # set by `select`, as is `application`
    application: Application
    before: AppState  # set by `prepare_action`

    def __init__(
        self, request: PerformCall, channel: Channel, session: SessionInfo, shown: ShownWindows, cursors: Cursors
    ) -> None:
        super().__init__(request, channel, session.settings)
        self.session = session
        self.shown = shown
        self.cursors = cursors
        self.exits = AsyncExitStack()  # closed once the call has its answer
        self.target: Line | None = None
        self.sent_at = 0.0
        self._siblings: list[Window] = []

    @property
    def backend(self) -> Backend:
        return self.desktop.backend

    async def select(self, window_id: int | None, *refs: str | None, pid: int | None = None) -> None:
        """Find the window, and get the grant for its application."""
        keys = {self.shown.resolve(ref)[0] for ref in refs if ref}
        if len(keys) > 1 or any(window_id not in (None, key[0]) for key in keys):
            raise Refusal("INVALID_ARGUMENT", "The window and the refs of one call must be of the same window.")
        await self._find_window(*(keys.pop() if keys else (window_id, pid)))
        self.application = await self.desktop.identify(self.window, self._siblings)
        off_limits.check_allowed(self.application, self.session.settings, self.window)
        await self.require("app", self.application.name)

    async def _find_window(self, window_id: int | None, pid: int | None) -> None:
        windows = await self.backend.windows(pid)
        found = next((each for each in windows if each.id == window_id), None)
        if not found:
            raise Refusal("STALE_REF", f"There is no window {window_id}. Call desktop_windows.")
        self.window, self._siblings = found, [each for each in windows if each.pid == found.pid]

    async def prepare_action(self, tool: Action, ref: str | None = None, to_ref: str | None = None) -> Reading:
        """Select the window, check that it may be acted on now, and read it."""
        arrived = trio.current_time()
        await self.select(tool.window, ref, to_ref)
        last = self.shown.current(self.window)
        if getattr(tool, "foreground", False):
            if self.desktop.is_wayland:
                raise Refusal("TOOL_ERROR", f"{WAYLAND} Foreground input cannot arrive. Browser tools work.")
            await self.require("foreground", self.application.name)
            await self._await_pause()
        await self.await_no_prompt()
        if trio.current_time() - arrived > FRESH_S:  # the person took a while
            await self._find_window(*self.window.key)
        if dialog := next((each for each in self._siblings if each.blocks == self.window.id), None):
            name = f"{quoted(dialog.title, LINE_CHARS_MAX)} (window {dialog.id})"
            raise Refusal("DIALOG_OPEN", f"The dialog {name} blocks this window. Answer it first.")
        # Only a fresh reading tells the action's effects from earlier ones.
        reading = await self.backend.read(self.window) if self.backend.reads_quickly else last.reading
        self.check_terminal(reading)
        for each in filter(None, (ref, to_ref)):
            self.shown.check_name(each, reading)
        self.target = line_of(self.shown.resolve(ref)[1], ref) if ref else None
        self.before = AppState(tuple(self._siblings), self.window, reading)
        return reading

    def resolve(self, ref: str | None, x: float | None, y: float | None) -> Target:
        """The element with that ref, or the point in the window that a pixel of its last screenshot shows."""
        if x is None or y is None:
            assert ref
            return self.shown.resolve(ref)[1]
        window, sizes = self.window, self.shown.current(self.window).sizes
        if not sizes or sizes[0] != (window.width, window.height):
            why = "The window has been resized since its screenshot" if sizes else "x and y are screenshot pixels"
            raise Refusal("OBSERVE_FIRST", f"{why}. Call desktop_observe with screenshot=true.")
        width, height = sizes[1]
        if not (x < width and y < height):
            raise Refusal("INVALID_ARGUMENT", f"{x:g},{y:g} is outside the screenshot, which is {width}x{height}.")
        return Point(int((int(x) + 0.5) * window.width / width), int((int(y) + 0.5) * window.height / height))

    def check_terminal(self, reading: Reading) -> None:
        if any(node.role == "terminal" for node in reading.nodes):
            try:
                off_limits.check_terminal(self.application, self.session.settings, self.window)
            except Refusal:
                self.shown.clear()
                raise

    async def await_no_prompt(self) -> None:
        with trio.move_on_after(max(self.remaining_s - REPLY_S, self.remaining_s / 2)):
            return await self.channel.ask(AwaitNoPrompt(), type(None))
        raise Refusal("GRANT_PENDING", "Desktop input is paused while a request waits for the person. Try again.")

    async def _await_pause(self) -> None:
        if self.desktop.guard:
            await self.desktop.guard.await_pause(self.window, min(PAUSE_WAIT_S, self.remaining_s / 2))

    def guarded(self, windows: Iterable[Window]) -> AbstractAsyncContextManager[None]:
        """Inside this, these windows' applications can take neither the person's focus nor their keys."""
        return self.desktop.guard.acting({each.pid for each in windows}) if self.desktop.guard else nullcontext()

    @asynccontextmanager
    async def sending_input(self, foreground: bool = False) -> AsyncIterator[None]:
        """Use this in place of `sending`: it also guards the person's input."""
        if self.sent_at:
            await self.await_no_prompt()
        else:
            if foreground:
                await self._await_pause()  # they may have answered a request since
            await self.exits.enter_async_context(self.guarded(self._siblings))
            if foreground and self.desktop.guard:
                await self.desktop.guard.start_foreground(self.window)
        self.sent_at = trio.current_time()
        with self.sending():
            yield

    def reply(self, *items: Item, header: WindowHeader | None = None) -> Observation:
        return Observation(list(items), header, target=self.target, place=self.application.name)
