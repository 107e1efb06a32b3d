"""The actor: one session's lease on the desktop, one call at a time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import trio

from ...protocol.errors import Refusal
from ...protocol.messages.worker import Attach, HaltCall, PerformCall, VoidRefs
from ...protocol.observations import Observation
from ...protocol.system.channel import Channel, Handler
from ..runtime.calls import Call, Calls
from .backends.desktop import Desktop, open_desktop, release_input
from .calls.call import Step
from .calls.cursors import Pages
from .calls.shown import ShownWindows
from .common.backend import Frozen
from .tools.handlers import HANDLERS


class Lease:
    def __init__(self, channel: Channel, attach: Attach, nursery: trio.Nursery) -> None:
        self.calls = Calls()
        self._channel = channel
        self._session = attach.session
        self._nursery = nursery
        self._views = ShownWindows(attach.ref_prefix)
        self._pages = Pages()
        self._desk: Desktop | None = None
        self._turn = trio.StrictFIFOLock()

    def void(self) -> None:
        self._views.void()
        self._pages.void()

    async def perform(self, call: Call, tool: Any) -> Observation:
        async with self._turn:
            self._desk = self._desk or open_desktop(self._session.environ, self._session.settings, self._nursery)
            step = Step(call, self._channel, self._session, self._desk, self._views, self._pages)
            try:
                async with step.exits:
                    return await HANDLERS[type(tool)](step, tool)
            except Frozen as frozen:
                # What it was sent waits in its queue and runs if it wakes, so no action on it is safe to repeat.
                call.outcome = "not_delivered" if tool.effect == "read" else "uncertain"
                raise Refusal(frozen.code, frozen.message, call.outcome) from None
            except step.desktop.disconnect_errors:
                self._desk = None
                self.void()
                message = "The desktop closed its connection: the person may have logged out. Browser tools work."
                raise Refusal("TOOL_ERROR", message) from None
            except Refusal as refusal:
                if refusal.code == "ACTOR_CRASHED":
                    self.void()
                raise
            finally:
                if call.has_unseen_effect:
                    self.void()


@asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    lease: Lease

    async def handle(message: Attach | PerformCall | HaltCall | VoidRefs) -> Observation | None:
        nonlocal lease
        match message:
            case Attach():
                lease = Lease(channel, message, nursery)
                if message.after_crash:
                    await release_input(message.session.environ)
            case PerformCall():
                return await lease.calls.run(Call(message, channel, lease._session.settings), lease.perform)
            case HaltCall():
                lease.calls.halt(message)
            case VoidRefs():
                lease.void()
        return None

    async with trio.open_nursery() as nursery:
        yield handle
        nursery.cancel_scope.cancel()
