"""The actor: it waits as a spare, then serves one relay."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, cast

import trio
from mcp import Client
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...protocol.messages import front
from ...protocol.messages.common import SessionInfo
from ...protocol.messages.front import AwaitingApproval, ClientNamed, ServeSession
from ...protocol.settings import Settings
from ...protocol.system.channel import FRAME_BYTES_MAX, Channel, Handler
from ...protocol.system.lines import Lines, listen_unix
from .calls_in_progress import CallsInProgress
from .server import make_server


class _TextStream:
    """As much of a text file as the SDK's stdio transport uses."""

    def __init__(self, stream: trio.SocketStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in Lines(self._stream, FRAME_BYTES_MAX):
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        with contextlib.suppress(trio.BrokenResourceError):
            await self._stream.send_all(text.encode())

    async def flush(self) -> None:
        pass


async def _serve_relay(server: Server[Any], listener: trio.SocketListener) -> None:
    async with listener:
        stream = await listener.accept()
    text = cast(Any, _TextStream(stream))
    async with stream, stdio_server(text, text) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _warm_up(channel: Channel, nursery: trio.Nursery) -> None:
    """The SDK builds its validators on first use. A spare has the time for that; a starting client does not."""
    server = make_server(CallsInProgress(channel, SessionInfo("", Settings(), {}, ""), nursery), lambda _: None)
    for mode in ("legacy", "auto"):
        async with Client(server, mode=mode) as client:
            await client.list_tools()
            await client.call_tool("warm_up")


@contextlib.asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    calls: CallsInProgress | None = None

    async def handle(message: front.Inbox) -> None:
        nonlocal calls
        match message:
            case ServeSession():
                calls = CallsInProgress(channel, message.session, nursery)
                server = make_server(calls, lambda name: channel.tell(ClientNamed(name)))
                nursery.start_soon(_serve_relay, server, await listen_unix(Path(message.socket)))
            case AwaitingApproval() if calls:
                calls.on_awaiting_approval(message)

    async with trio.open_nursery() as nursery:
        await _warm_up(channel, nursery)
        yield handle
        nursery.cancel_scope.cancel()
