"""Newline-delimited messages over Unix sockets."""

from pathlib import Path

import trio


class LineTooLong(Exception):
    pass


async def listen_unix(path: Path) -> trio.SocketListener:
    sock = trio.socket.socket(trio.socket.AF_UNIX)
    await sock.bind(str(path))
    path.chmod(0o600)
    sock.listen(128)
    return trio.SocketListener(sock)


class Lines:
    """Iterates over a stream's whole lines, until it ends or breaks."""

    def __init__(self, stream: trio.abc.ReceiveStream, bytes_max: int) -> None:
        self._stream = stream
        self._bytes_max = bytes_max
        self._buffer = bytearray()

    def __aiter__(self) -> "Lines":
        return self

    async def __anext__(self) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if searched > self._bytes_max:
                raise LineTooLong(f"A line is over the limit of {self._bytes_max} bytes.")
            try:
                received = await self._stream.receive_some()
            except trio.BrokenResourceError:
                received = b""
            if not received:
                raise StopAsyncIteration
            self._buffer += received
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line
