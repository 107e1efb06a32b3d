"""The status socket, which only talks, and the control socket. Both speak JSON lines."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import trio
from msgspec import Raw, Struct

from ..protocol.errors import Refusal
from ..protocol.messages import control
from ..protocol.messages.broker import ListGrants, Listing
from ..protocol.messages.control import Hello, Reconnect, Shutdown, StayWarm
from ..protocol.system.lines import Lines, LineTooLong, listen_unix
from ..protocol.version import VERSION
from .routing import obey
from .session import Session
from .status import describe

if TYPE_CHECKING:
    from .service import Service

REQUEST_BYTES_MAX = 4 * 2**20
STATUS_PAUSE_S = 0.05
READER_CHECK_S = 1


class Envelope(Struct):
    """Every version reads this shape and its answer: `{"ok": …}` or `{"error": "…", "restarting": bool}`."""

    version: str
    request: Raw


class _Named(Struct):
    type: str


async def serve(service: "Service", task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
    async with trio.open_nursery() as nursery:
        for path, handle in ((service.home.status_socket, _report), (service.home.control_socket, _control)):
            await nursery.start(_listen, service, path, handle)
        task_status.started()


async def _listen(service: "Service", path: Path, handle: Any, task_status: trio.TaskStatus[Any]) -> None:
    async def guarded(stream: trio.SocketStream) -> None:
        try:
            await handle(service, stream)
        except (trio.BrokenResourceError, trio.ClosedResourceError):  # it has left, or the service is leaving
            pass
        except Exception as error:
            service.report_fault(error)

    listener = await listen_unix(path)
    bound = path.stat()
    try:
        await trio.serve_listeners(guarded, [listener], task_status=task_status)
    finally:
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(path.stat(), bound):  # in a home that was deleted and made anew it is a successor's
                path.unlink()


async def _report(service: "Service", stream: trio.SocketStream) -> None:
    """The status at once, then again on every change. A reader that falls behind only misses the ones between."""
    sent = b""
    while True:
        change = service.next_change
        line = msgspec.json.encode(describe(service)) + b"\n"
        if line != sent:
            await stream.send_all(sent := line)
        while not change.is_set():
            with trio.move_on_after(READER_CHECK_S):
                await change.wait()
            try:
                await stream.socket.send(b"")  # fails once the reader has gone, without reading anything from it
            except OSError:
                return
        await trio.sleep(STATUS_PAUSE_S)


async def _control(service: "Service", stream: trio.SocketStream) -> None:
    connection = _Connection(service, stream)
    try:
        async for line in Lines(stream, REQUEST_BYTES_MAX):
            await stream.send_all(msgspec.json.encode(await connection.answer(line)) + b"\n")
    except LineTooLong as error:
        await stream.send_all(msgspec.json.encode({"error": str(error)}) + b"\n")
    finally:
        if connection.session:
            service.pool.nursery.start_soon(service.end_session, connection.session)


class _Connection:
    def __init__(self, service: "Service", stream: trio.SocketStream) -> None:
        self.session: Session | None = None
        self._stream = stream
        self._service = service

    async def answer(self, line: bytes) -> dict[str, Any]:
        try:
            envelope = msgspec.json.decode(line, type=Envelope)
            if envelope.version != VERSION and msgspec.json.decode(envelope.request, type=_Named).type == "Hello":
                return self._other_version(envelope.version)
            request = msgspec.json.decode(envelope.request, type=control.Inbox)
        except (ValueError, RecursionError) as error:
            return {"error": f"The service (version {VERSION}) cannot read this request: {error}"}
        try:
            return {"ok": await self._perform(request)}
        except Refusal as refusal:
            return {"error": refusal.message, "restarting": self._service.is_stopping}

    def _other_version(self, version: str) -> dict[str, Any]:
        if not self._service.sessions:
            self._service.stop()
        return {
            "error": f"This client runs Reins {version[:40]} but the service runs {VERSION}. Close the other clients "
            "or run `reins service stop`, then restart this one.",
            "restarting": self._service.is_stopping,
        }

    async def _perform(self, request: control.Inbox) -> object:
        match request:
            case Hello() if self.session is None:
                self.session = await self._service.open_session(request, self._stream)
                return await self._service.welcome(self.session)
            case Reconnect() if self.session:
                self._service.workers.void(self.session)  # the replies that its front took along were never seen
                return await self._service.welcome(self.session)
            case Hello() | Reconnect():
                raise Refusal("INVALID_ARGUMENT", "A connection says Hello once, before it reconnects.")
            case ListGrants():
                return await (await self._service.broker.get()).ask(request, Listing)
            case StayWarm():
                self._service.stay_warm()
                return None
            case Shutdown():
                self._service.stop()
                return os.getpid()
            case _:
                return await obey(self._service, request)
