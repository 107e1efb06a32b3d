"""The status socket, which only sends, and the control socket. Both speak JSON lines."""

import contextlib
import logging
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import trio
from msgspec import Raw, Struct

from ...protocol.errors import Refusal
from ...protocol.messages import control
from ...protocol.messages.broker import GrantListing, ListGrants
from ...protocol.messages.control import Hello, Reconnect, Shutdown, Status, StayWarm
from ...protocol.system.lines import Lines, LineTooLong, listen_unix
from ...protocol.version import VERSION
from .broker import Broker
from .changes import REPORT_PAUSE_S, ChangeSignal
from .lifecycle import Lifecycle
from .routing import Router
from .session import Session, Sessions

REQUEST_BYTES_MAX = 4 * 2**20
READER_CHECK_S = 1

log = logging.getLogger(__name__)


class Envelope(Struct):
    """Every version reads this shape and its answer: `{"ok": …}` or `{"error": "…", "restarting": bool}`."""

    version: str
    request: Raw


class _Named(Struct):
    type: str


async def listen(
    path: Path, serve: Callable[[trio.SocketStream], Awaitable[None]], task_status: trio.TaskStatus[Any]
) -> None:
    async def guarded(stream: trio.SocketStream) -> None:
        try:
            await serve(stream)
        except (trio.BrokenResourceError, trio.ClosedResourceError):  # it has left, or the service is leaving
            pass
        except Exception:  # a bug met on one connection must not end the service for the others
            log.exception("internal fault")

    listener = await listen_unix(path)
    bound = path.stat()
    try:
        await trio.serve_listeners(guarded, [listener], task_status=task_status)
    finally:
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(path.stat(), bound):  # if the home was deleted, a newer service may own the path
                path.unlink()


async def stream_status(changes: ChangeSignal, status: Callable[[], Status], stream: trio.SocketStream) -> None:
    """The status at once, then again on every change. A reader that falls behind only misses the ones between."""
    sent = b""
    while True:
        change = changes.next
        line = _json_line(status())
        if line != sent:
            await stream.send_all(sent := line)
        while not change.is_set():
            with trio.move_on_after(READER_CHECK_S):
                await change.wait()
            try:
                await stream.socket.send(b"")  # fails once the reader has gone, without reading anything from it
            except OSError:
                return
        await trio.sleep(REPORT_PAUSE_S)


def _json_line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"


@dataclass
class ControlSocket:
    _nursery: trio.Nursery
    _sessions: Sessions
    _stopping: trio.Event
    _broker: Broker
    _lifecycle: Lifecycle
    _router: Router

    async def serve(self, stream: trio.SocketStream) -> None:
        try:
            async for line in Lines(stream, REQUEST_BYTES_MAX):
                await stream.send_all(_json_line(await self._answer(stream, line)))
        except LineTooLong as error:
            await stream.send_all(_json_line({"error": str(error)}))
        finally:
            if session := self._session_on(stream):
                self._nursery.start_soon(self._lifecycle.end_session, session)

    def _session_on(self, stream: trio.SocketStream) -> Session | None:
        return next((session for session in self._sessions.values() if session.relay is stream), None)

    async def _answer(self, stream: trio.SocketStream, line: bytes) -> dict[str, Any]:
        try:
            envelope = msgspec.json.decode(line, type=Envelope)
            if envelope.version != VERSION and msgspec.json.decode(envelope.request, type=_Named).type == "Hello":
                return self._refuse_version(envelope.version)
            request = msgspec.json.decode(envelope.request, type=control.Inbox)
        except (ValueError, RecursionError) as error:
            return {"error": f"The service (version {VERSION}) cannot read this request: {error}"}
        try:
            return {"ok": await self._perform(stream, request)}
        except Refusal as refusal:
            return {"error": refusal.message, "restarting": self._stopping.is_set()}

    def _refuse_version(self, version: str) -> dict[str, Any]:
        if not self._sessions:
            self._stopping.set()
        return {
            "error": f"This client runs Reins {version[:40]} but the service runs {VERSION}. Close the other clients "
            "or run `reins service stop`, then restart this one.",
            "restarting": self._stopping.is_set(),
        }

    async def _perform(self, stream: trio.SocketStream, request: control.Inbox) -> object:
        session = self._session_on(stream)
        match request:
            case Hello() if session is None:
                return await self._lifecycle.start_front(await self._lifecycle.open_session(request, stream))
            case Reconnect() if session:
                return await self._lifecycle.replace_front(session)
            case Hello() | Reconnect():
                raise Refusal("INVALID_ARGUMENT", "A connection says Hello once, before it reconnects.")
            case ListGrants():
                return await self._broker.ask(request, GrantListing)
            case StayWarm():
                self._lifecycle.stay_warm()
                return None
            case Shutdown():
                self._stopping.set()
                return os.getpid()
            case _:
                return await self._router.run_command(request)
