"""The console's web server, and who it lets in.

The page's files are no secret. Everything else travels over one WebSocket, whose first message is the token. There is
no cookie, because a browser would send it to every other port of the host.
"""

import contextlib
import hmac
import logging
import secrets
import socket
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import cast

import hypercorn.trio
import trio
from hypercorn.config import Config
from hypercorn.typing import Framework
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, Router, WebSocketRoute
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from ...protocol.home.paths import Home
from ...protocol.messages import console
from ...protocol.system import console_entry
from ...protocol.system.channel import Channel, Handler
from ...protocol.system.processes import is_own_connection
from .status_feed import StatusFeed
from .viewer import Viewer

PAGES_MAX = 32
TOKEN_WAIT_S = 10
MESSAGE_BYTES_MAX = 2**20
# WebSocket close codes that the page explains.
WRONG_TOKEN = 4401
TOO_MANY_PAGES = 4429

_FILES = Path(__file__).with_name("page")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".mjs": "text/javascript", ".svg": "image/svg+xml"}


class ConsoleApp:
    def __init__(self, channel: Channel, feed: StatusFeed, port: int) -> None:
        self._channel = channel
        self._feed = feed
        self._port = port
        self._host = f"127.0.0.1:{port}"
        self._token = secrets.token_urlsafe(32)
        self._used_tickets: set[str] = set()
        # Read now, so that an upgrade under a running service cannot pair a new page with this server.
        self._files = {
            file.name: (file.read_bytes(), _MEDIA_TYPES[file.suffix])
            for file in _FILES.iterdir()
            if file.suffix in _MEDIA_TYPES
        }
        self._headers = {
            "Content-Security-Policy": (
                "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:;"
                f" connect-src ws://{self._host}; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
                " require-trusted-types-for 'script'"
            ),
            "Cache-Control": "no-store",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
        self._router = Router(
            [
                WebSocketRoute("/live", self._live),
                Route("/enter/{ticket}", self._enter),
                Route("/{name:path}", self._file),
            ]
        )

    @property
    def url(self) -> str:
        """A fragment is never sent to a server, so it reaches no log and no Referer."""
        return f"http://{self._host}/#{self._token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._is_addressed_to_us(scope):
            await self._router(scope, receive, send)
        else:
            refusal = PlainTextResponse("Open the address that `reins console` prints.", 403, self._headers)
            await refusal(scope, receive, send)

    def _is_addressed_to_us(self, scope: Scope) -> bool:
        """The Host check defeats DNS rebinding, and the Origin check any other site's scripts."""
        headers = Headers(scope=scope)
        origin = f"http://{self._host}"
        unstated = origin if scope["type"] == "http" else None
        return headers.get("host") == self._host and headers.get("origin", unstated) == origin

    async def _file(self, request: Request) -> Response:
        found = self._files.get(request.path_params["name"] or "index.html")
        if found is None:
            return PlainTextResponse("Not found.", 404, self._headers)
        return Response(found[0], headers=self._headers, media_type=found[1])

    async def _enter(self, request: Request) -> Response:
        ticket = request.path_params["ticket"]
        is_admitted = (
            console_entry.is_live(ticket, self._token, time.time())
            and request.client is not None
            and request.client.host == "127.0.0.1"
            and await trio.to_thread.run_sync(is_own_connection, request.client.port, self._port)
            and ticket not in self._used_tickets
        )
        if is_admitted:
            self._used_tickets.add(ticket)
        return RedirectResponse(self.url if is_admitted else "/", 303, self._headers)

    async def _live(self, page: WebSocket) -> None:
        with contextlib.suppress(WebSocketDisconnect):
            await page.accept()
            offered = ""
            with trio.move_on_after(TOKEN_WAIT_S):
                first = await page.receive()
                if first["type"] == "websocket.disconnect":
                    return
                offered = first.get("text") or ""
            if not hmac.compare_digest(offered.encode(), self._token.encode()):
                await page.close(WRONG_TOKEN)
            elif self._feed.watchers >= PAGES_MAX:
                await page.close(TOO_MANY_PAGES)
            else:
                await Viewer(page, self._channel, self._feed).serve()


@contextlib.asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    listener = socket.create_server(("127.0.0.1", 0))
    feed = StatusFeed(channel, Home().journal)
    app = ConsoleApp(channel, feed, listener.getsockname()[1])
    config = Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.errorlog = logging.getLogger("console")
    config.include_server_header = False
    config.websocket_max_message_size = MESSAGE_BYTES_MAX
    config.graceful_timeout = 0

    async def handle(message: console.Inbox) -> str | None:
        if isinstance(message, console.Listen):
            return app.url
        feed.update(message.status)
        return None

    async with trio.open_nursery() as nursery:
        await nursery.start(partial(hypercorn.trio.serve, cast(Framework, app), config, mode="asgi"))
        yield handle
        nursery.cancel_scope.cancel()
