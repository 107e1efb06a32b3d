"""A loopback SOCKS5 proxy for the private browser, because CDP cannot stop a WebSocket or a bare connection."""

import ipaddress
import socket
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from .. import timing

READ_BYTES = 2**18

_CONNECTED, _NOT_ALLOWED, _UNREACHABLE = 0, 2, 4
_ADDRESS_BYTES = {1: 4, 4: 16}
_BROKEN = (OSError, ValueError, trio.BrokenResourceError, trio.ClosedResourceError)

# Gives the addresses of a host that may be connected to. The proxy never resolves a name a second time.
MayConnect = Callable[[str, int], Awaitable[list[str]]]


async def serve(may_connect: MayConnect, task_status: trio.TaskStatus[int]) -> None:
    """Reports its port when it has started."""

    async def serve_one(browser: trio.SocketStream) -> None:
        with suppress(*_BROKEN):
            with trio.move_on_after(timing.PROXY_HANDSHAKE_S) as handshake:
                server = await _connect(browser, may_connect)
            if not handshake.cancelled_caught and server:
                async with server, trio.open_nursery() as nursery:
                    nursery.start_soon(_copy, browser, server, nursery.cancel_scope)
                    nursery.start_soon(_copy, server, browser, nursery.cancel_scope)

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    task_status.started(listener.socket.getsockname()[1])
    await trio.serve_listeners(serve_one, [listener])


async def _connect(browser: trio.SocketStream, may_connect: MayConnect) -> trio.SocketStream | None:
    await _read(browser, (await _read(browser, 2))[1])
    await browser.send_all(b"\x05\x00")
    version, command, _, kind = await _read(browser, 4)
    if kind in _ADDRESS_BYTES:
        host = str(ipaddress.ip_address(await _read(browser, _ADDRESS_BYTES[kind])))
    else:
        host = (await _read(browser, (await _read(browser, 1))[0])).decode("ascii").strip("[]")
    port = int.from_bytes(await _read(browser, 2))
    addresses = await may_connect(host, port) if (version, command) == (5, 1) else []
    server = await _first_to_answer(addresses, port)
    result = _CONNECTED if server else _UNREACHABLE if addresses else _NOT_ALLOWED
    await browser.send_all(bytes([5, result, 0, 1]) + bytes(6))
    return server


async def _first_to_answer(addresses: list[str], port: int) -> trio.SocketStream | None:
    opened: list[trio.SocketStream] = []

    async def attempt(address: str, failed: trio.Event) -> None:
        with suppress(OSError):
            opened.append(await trio.open_tcp_stream(address, port))
            nursery.cancel_scope.cancel()
        failed.set()

    async with trio.open_nursery() as nursery:
        for address in addresses:
            nursery.start_soon(attempt, address, failed := trio.Event())
            with trio.move_on_after(timing.NEXT_ADDRESS_S):
                await failed.wait()
    for late in opened[1:]:
        late.socket.close()
    return opened[0] if opened else None


async def _read(stream: trio.SocketStream, count: int) -> bytes:
    received = b""
    while len(received) < count:
        if not (more := await stream.receive_some(count - len(received))):
            raise trio.BrokenResourceError
        received += more
    return received


async def _copy(source: trio.SocketStream, sink: trio.SocketStream, both: trio.CancelScope) -> None:
    try:
        while received := await source.receive_some(READ_BYTES):
            await sink.send_all(received)
    except _BROKEN:
        with suppress(OSError):  # closing then resets, so that a cut answer does not pass for a whole one
            sink.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            sink.socket.close()
    both.cancel()
