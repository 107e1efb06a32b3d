"""Requests and notices, both ways, over one socket: length-prefixed MessagePack frames."""

import contextlib
import itertools
import logging
import socket
from collections.abc import Awaitable, Callable
from enum import IntEnum
from typing import Any, TypeVar

import msgspec
import trio
from msgspec import Raw, Struct

from ..errors import Code, Outcome, Refusal
from ..observations import Observation

FRAME_BYTES_MAX = 48 * 2**20
UNSENT_BYTES_MAX = 4 * FRAME_BYTES_MAX
HEADER_BYTES = 4
READ_BYTES = 2**16

T = TypeVar("T")
Handler = Callable[[Any], Awaitable[Any]]
_RefusalFields = tuple[Code, str, Outcome, Observation | None]

log = logging.getLogger(__name__)
encode = msgspec.msgpack.Encoder().encode


class ChannelClosed(Exception):
    """The other side went away, or broke the framing."""


class Kind(IntEnum):
    REQUEST = 0
    NOTICE = 1
    ANSWER = 2
    REFUSAL = 3
    CANCEL = 4


class Frame(Struct, array_like=True):
    kind: Kind
    id: int
    body: Raw


_decode_frame = msgspec.msgpack.Decoder(Frame).decode


def pack(kind: Kind, frame_id: int, body: object) -> bytes:
    frame = encode((kind, frame_id, body))
    if len(frame) > FRAME_BYTES_MAX:
        raise Refusal("INVALID_ARGUMENT", f"A message of {len(frame)} bytes is over the limit of {FRAME_BYTES_MAX}.")
    return len(frame).to_bytes(HEADER_BYTES) + frame


def unpack(buffer: bytearray) -> Frame | None:
    """Take one frame off the front of `buffer`, if a whole one is there."""
    if len(buffer) < HEADER_BYTES:
        return None
    end = HEADER_BYTES + int.from_bytes(buffer[:HEADER_BYTES])
    if end > HEADER_BYTES + FRAME_BYTES_MAX:
        raise ChannelClosed(f"a frame of {end} bytes is over the limit")
    if len(buffer) < end:
        return None
    try:
        frame = _decode_frame(bytes(buffer[HEADER_BYTES:end]))
    except (ValueError, RecursionError) as error:
        raise ChannelClosed(f"a frame is malformed: {error}") from None
    del buffer[:end]
    return frame


class _Awaited:
    def __init__(self) -> None:
        self.arrived = trio.Event()
        self.frame: Frame | None = None


class Channel:
    """Sending never blocks and cannot be cancelled halfway, so no frame is ever torn."""

    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self._socket = sock
        self._unsent = bytearray()
        self._backlog = trio.lowlevel.ParkingLot()
        self._ids = itertools.count(1)
        self._awaited: dict[int, _Awaited] = {}
        self._serving: dict[int, trio.CancelScope] = {}
        self._life = trio.CancelScope()

    @property
    def is_closed(self) -> bool:
        return self._life.cancel_called

    def close(self) -> None:
        self._life.cancel()
        for awaited in self._awaited.values():
            awaited.arrived.set()

    def tell(self, message: object) -> None:
        """Send a notice. If the channel is closed it is dropped."""
        self._send(Kind.NOTICE, 0, message)

    async def ask(self, message: object, answer_type: type[T]) -> T:
        """Send a request and return its answer, or raise its Refusal. Cancelling cancels the handler too."""
        if self.is_closed:
            raise ChannelClosed
        request_id = next(self._ids)
        awaited = self._awaited[request_id] = _Awaited()
        try:
            self._send(Kind.REQUEST, request_id, message)
            await awaited.arrived.wait()
        except trio.Cancelled:
            self._send(Kind.CANCEL, request_id, None)
            raise
        finally:
            del self._awaited[request_id]
        if awaited.frame is None:
            raise ChannelClosed
        if awaited.frame.kind is Kind.REFUSAL:
            raise Refusal(*msgspec.msgpack.decode(awaited.frame.body, type=_RefusalFields))
        return msgspec.msgpack.decode(awaited.frame.body, type=answer_type)

    async def run(self, inbox: Any, handle: Handler) -> None:
        """Serve until the channel closes. Only messages of the type `inbox` are accepted.

        Each message gets its own task, and runs up to its first checkpoint before the next one starts.
        """
        decode = msgspec.msgpack.Decoder(inbox).decode
        with self._life:  # the body runs even if the channel is closed already, so the socket always is
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._write_backlog)
                try:
                    await self._read(nursery, lambda body: handle(decode(body)))
                except ChannelClosed as error:
                    log.warning("closing a channel: %s", error)
                except OSError:
                    pass
                finally:
                    self.close()
                    trio.lowlevel.notify_closing(self._socket)
                    self._socket.close()

    async def _read(self, nursery: trio.Nursery, handle: Handler) -> None:
        buffer = bytearray()
        while True:
            await trio.lowlevel.wait_readable(self._socket)
            try:
                received = self._socket.recv(READ_BYTES)
            except BlockingIOError:
                continue
            if not received:
                return
            buffer += received
            while frame := unpack(buffer):
                if frame.kind in (Kind.REQUEST, Kind.NOTICE):
                    scope = trio.CancelScope()
                    if frame.kind is Kind.REQUEST:
                        self._serving[frame.id] = scope
                    nursery.start_soon(self._serve, frame, scope, handle)
                    if buffer:
                        await trio.lowlevel.checkpoint()
                elif frame.kind is Kind.CANCEL:
                    if frame.id in self._serving:
                        self._serving[frame.id].cancel()
                elif awaited := self._awaited.get(frame.id):
                    awaited.frame = frame
                    awaited.arrived.set()

    async def _serve(self, frame: Frame, scope: trio.CancelScope, handle: Handler) -> None:
        is_request = frame.kind is Kind.REQUEST
        try:
            with scope:
                answer = await handle(frame.body)
                if is_request:
                    self._send(Kind.ANSWER, frame.id, answer)
        except Exception as error:
            if not isinstance(error, Refusal | ChannelClosed):
                log.exception("a handler failed")
            refusal = error if isinstance(error, Refusal) else internal_fault(error)
            if is_request:
                fields: _RefusalFields = refusal.code, refusal.message, refusal.outcome, refusal.observation
                self._send(Kind.REFUSAL, frame.id, fields)
        finally:
            self._serving.pop(frame.id, None)

    def _send(self, kind: Kind, frame_id: int, body: object) -> None:
        if self.is_closed:
            return
        self._unsent += pack(kind, frame_id, body)
        self._flush()
        if len(self._unsent) > UNSENT_BYTES_MAX:
            self.close()
        elif self._unsent:
            self._backlog.unpark()

    def _flush(self) -> None:
        try:
            del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # the reader still gets what the other side sent before it left

    async def _write_backlog(self) -> None:
        with contextlib.suppress(trio.ClosedResourceError):
            while not self.is_closed:
                if not self._unsent:
                    await self._backlog.park()
                await trio.lowlevel.wait_writable(self._socket)
                self._flush()


def internal_fault(error: Exception) -> Refusal:
    message = f"Reins hit an internal fault ({type(error).__name__}); its service.log has the details."
    return Refusal("INTERNAL", message, "uncertain")
