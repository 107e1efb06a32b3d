"""The actor: one session's lease on the desktop, one call at a time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import trio

from ...protocol.errors import Refusal
from ...protocol.messages.worker import Attach, HaltCall, PerformCall, VoidRefs
from ...protocol.observations import Observation
from ...protocol.system.channel import Channel, Handler
from ..runtime.calls import Calls
from .backends.desktop import Desktop, open_desktop, release_input
from .calls.call import DesktopCall
from .calls.cursors import Cursors
from .calls.shown import ShownWindows
from .common.backend import Frozen
from .tools.handlers import HANDLERS


class Lease:
    def __init__(self, channel: Channel, attach: Attach, nursery: trio.Nursery) -> None:
        self.calls = Calls()
        self._channel = channel
        self._session = attach.session
        self._nursery = nursery
        self._shown = ShownWindows(attach.ref_prefix)
        self._cursors = Cursors()
        self._desktop: Desktop | None = None
        self._turn = trio.StrictFIFOLock()

    def void_refs(self) -> None:
        self._shown.clear()
        self._cursors.clear()

    async def run(self, request: PerformCall) -> Observation:
        call = DesktopCall(request, self._channel, self._session, self._shown, self._cursors)
        return await self.calls.run(call, self._perform)

    async def _perform(self, call: DesktopCall, tool: Any) -> Observation:
        async with self._turn:
            self._desktop = self._desktop or open_desktop(self._session.environ, self._session.settings, self._nursery)
            call.desktop = self._desktop
            try:
                async with call.exits:
                    return await HANDLERS[type(tool)](call, tool)
            except Frozen:
                # What it was sent waits in its queue and runs if it wakes, so no action on it is safe to repeat.
                call.outcome = "not_delivered" if tool.effect == "read" else "uncertain"
                raise
            except call.desktop.disconnect_errors:
                self._desktop = None
                self.void_refs()
                message = "The desktop closed its connection: the person may have logged out. Browser tools work."
                raise Refusal("TOOL_ERROR", message) from None
            except Refusal as refusal:
                if refusal.code == "ACTOR_CRASHED":
                    self.void_refs()
                raise
            finally:
                if call.has_unseen_effect:
                    self.void_refs()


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
                return await lease.run(message)
            case HaltCall():
                lease.calls.halt(message)
            case VoidRefs():
                lease.void_refs()
        return None

    async with trio.open_nursery() as nursery:
        yield handle
        nursery.cancel_scope.cancel()
