"""A loopback SOCKS5 relay for the private browser, because CDP cannot stop a WebSocket or a bare connection."""

import ipaddress
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

HANDSHAKE_S = 600  # it may include the person's answer
READ_BYTES = 2**18

_CONNECTED, _NOT_ALLOWED, _UNREACHABLE = 0, 2, 4
_ADDRESS_BYTES = {1: 4, 4: 16}
_BROKEN = (OSError, ValueError, trio.BrokenResourceError, trio.ClosedResourceError)


async def serve(may_connect: Callable[[str, int], Awaitable[bool]], task_status: trio.TaskStatus[int]) -> None:
    """Reports its port when it has started."""

    async def relay(browser: trio.SocketStream) -> None:
        with suppress(*_BROKEN):
            with trio.move_on_after(HANDSHAKE_S) as handshake:
                server = await _connect(browser, may_connect)
            if not handshake.cancelled_caught and server:
                async with server, trio.open_nursery() as nursery:
                    nursery.start_soon(_copy, browser, server, nursery.cancel_scope)
                    nursery.start_soon(_copy, server, browser, nursery.cancel_scope)

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    task_status.started(listener.socket.getsockname()[1])
    await trio.serve_listeners(relay, [listener])


async def _connect(
    browser: trio.SocketStream, may_connect: Callable[[str, int], Awaitable[bool]]
) -> trio.SocketStream | None:
    await _read(browser, (await _read(browser, 2))[1])
    await browser.send_all(b"\x05\x00")
    version, command, _, kind = await _read(browser, 4)
    if kind in _ADDRESS_BYTES:
        host = str(ipaddress.ip_address(await _read(browser, _ADDRESS_BYTES[kind])))
    else:
        host = (await _read(browser, (await _read(browser, 1))[0])).decode("ascii").strip("[]")
    port = int.from_bytes(await _read(browser, 2))
    server, result = None, _NOT_ALLOWED
    if (version, command) == (5, 1) and await may_connect(host, port):
        try:
            server = await trio.open_tcp_stream("localhost" if host.endswith(".localhost") else host, port)
            result = _CONNECTED
        except OSError:
            result = _UNREACHABLE
    await browser.send_all(bytes([5, result, 0, 1]) + bytes(6))
    return server


async def _read(stream: trio.SocketStream, count: int) -> bytes:
    received = b""
    while len(received) < count:
        if not (more := await stream.receive_some(count - len(received))):
            raise trio.BrokenResourceError
        received += more
    return received


async def _copy(source: trio.SocketStream, sink: trio.SocketStream, both: trio.CancelScope) -> None:
    with suppress(*_BROKEN):
        while received := await source.receive_some(READ_BYTES):
            await sink.send_all(received)
    both.cancel()
