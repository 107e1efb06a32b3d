"""One open page: it is sent every change, and its requests go to the supervisor.

The page sends `{id, request}` and gets `{id, ok}` or `{id, error}`. Each request has its own task, so that a stop never
waits behind a browser that hangs.
"""

import contextlib
from typing import Any

import msgspec
import trio
from msgspec import Raw, Struct
from starlette.websockets import WebSocket, WebSocketDisconnect

from ...protocol.errors import Refusal
from ...protocol.messages.console import ToBrowser
from ...protocol.messages.control import Command
from ...protocol.messages.provider import LiveFrame
from ...protocol.system.channel import Channel, ChannelClosed
from .status_feed import StatusFeed

BROWSER_WAIT_S = 15
NOT_A_REQUEST = 1003  # a WebSocket close code

_FRAME: Any = LiveFrame | None
_decode_request = msgspec.json.Decoder(Command | ToBrowser).decode


class _Envelope(Struct):
    id: int
    request: Raw


class Viewer:
    def __init__(self, page: WebSocket, channel: Channel, feed: StatusFeed) -> None:
        self._page = page
        self._channel = channel
        self._feed = feed
        self._sending = trio.StrictFIFOLock()

    async def serve(self) -> None:
        with self._feed.watched():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._push_changes)
                while (message := await self._page.receive())["type"] == "websocket.receive":
                    try:
                        nursery.start_soon(self._answer, msgspec.json.decode(message.get("text") or "", type=_Envelope))
                    except (ValueError, RecursionError):
                        await self._page.close(NOT_A_REQUEST)
                        break
                nursery.cancel_scope.cancel()

    async def _push_changes(self) -> None:
        sent = None
        while True:
            change = self._feed.next_change
            if (view := self._feed.view()) and view != sent:
                await self._send(sent := view)
            await change.wait()

    async def _answer(self, envelope: _Envelope) -> None:
        answer: dict[str, object] = {"id": envelope.id}
        try:
            answer["ok"] = await self._perform(_decode_request(envelope.request))
        except (Refusal, ValueError) as error:
            answer["error"] = str(error)
        except ChannelClosed:
            return
        await self._send(msgspec.json.encode(answer).decode())

    async def _perform(self, request: Command | ToBrowser) -> object:
        if not isinstance(request, ToBrowser):
            return await self._channel.ask(request, str)
        with trio.move_on_after(BROWSER_WAIT_S):
            return await self._channel.ask(request, _FRAME)
        raise Refusal("TIMEOUT", f"The session's browser did not answer within {BROWSER_WAIT_S} s.")

    async def _send(self, text: str) -> None:
        async with self._sending:
            with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # the page has just closed
                await self._page.send_text(text)
