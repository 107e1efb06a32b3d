"""One WebSocket connection, on which sending never blocks."""

import contextlib
import math
from collections.abc import Awaitable, Callable

import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, WebSocketRequest, wrap_server_stream

from .host_messages import encode

MESSAGE_BYTES_MAX = 128 * 2**20
UNSENT_BYTES_MAX = 2 * MESSAGE_BYTES_MAX
UNTRUSTED_BYTES_MAX = 2**15
HANDSHAKE_S = 10
READ_BYTES = 2**16


class Peer(trio.abc.Stream):
    """Until it is trusted it gets little time and few bytes. Cancelling `scope` ends the connection."""

    def __init__(self, stream: trio.abc.Stream) -> None:
        self.scope = trio.CancelScope(deadline=trio.current_time() + HANDSHAKE_S)
        self._stream = stream
        self._bytes_left: float = UNTRUSTED_BYTES_MAX
        self._queue, self._unsent = trio.open_memory_channel[str](math.inf)
        self._unsent_bytes = 0

    @property
    def is_trusted(self) -> bool:
        return self._bytes_left == math.inf

    async def serve(self, handle: Callable[["Peer", WebSocketRequest], Awaitable[None]]) -> None:
        try:
            with self.scope:
                async with trio.open_nursery() as nursery:
                    with contextlib.suppress(ConnectionClosed):
                        await handle(self, await wrap_server_stream(nursery, self, 0, MESSAGE_BYTES_MAX, READ_BYTES))
                    self.scope.cancel()
        finally:
            await trio.aclose_forcefully(self._stream)

    def send(self, message: object) -> None:
        """A peer that stops reading is dropped, so that it holds up nobody else."""
        self._queue.send_nowait(text := encode(message))
        self._unsent_bytes += len(text)
        if self._unsent_bytes > UNSENT_BYTES_MAX:
            self.scope.cancel()

    async def exchange(self, socket: WebSocketConnection, receive: Callable[[str | bytes], None]) -> None:
        """Trust the peer, and pass messages until either side ends the connection."""
        self._bytes_left = self.scope.deadline = math.inf
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._write, socket)
            try:
                while True:
                    receive(await socket.get_message())
            except ConnectionClosed:
                self.scope.cancel()

    async def _write(self, socket: WebSocketConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            async for text in self._unsent:
                self._unsent_bytes -= len(text)
                await socket.send_message(text)

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        await self._stream.send_all(data)

    async def wait_send_all_might_not_block(self) -> None:
        await self._stream.wait_send_all_might_not_block()

    async def receive_some(self, max_bytes: int | None = None) -> bytes | bytearray:
        data = await self._stream.receive_some(max_bytes)
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            self.scope.cancel()
            await trio.lowlevel.checkpoint()
        return data

    async def aclose(self) -> None:
        """The library closes the stream without a word when a request is plain HTTP."""
        self.scope.cancel()
