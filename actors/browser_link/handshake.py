"""The link's port. Any local program can connect, so host and service first prove that they hold the key."""

import errno
import hmac
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

import msgspec
import trio
from trio_websocket import WebSocketConnection, WebSocketRequest

from ...protocol.errors import Refusal
from ...protocol.home.pairing import read_pairing
from ...protocol.home.paths import Home
from ...protocol.messages.link import HostKind
from .host_messages import LINK_VERSION, Greeting, Hello, Proof, encode, sign
from .peer import Peer

PATH = "/mcp"
PORTS_MAX = 8
UNTRUSTED_MAX = 64

Reason = Literal["unpaired", "version", "occupied", "early"]
OnHost = Callable[[Peer, WebSocketConnection, Hello, str], Awaitable[None]]

log = logging.getLogger(__name__)


class HostListener:
    def __init__(self, home: Home, nursery: trio.Nursery, admit: OnHost) -> None:
        self.refused: dict[HostKind, tuple[float, Reason, int]] = {}  # the latest: when, why, and its version
        self._home = home
        self._nursery = nursery
        self._admit = admit
        self._opened_at: dict[int, float] = {}
        self._opening = trio.Lock()
        self._untrusted: dict[Peer, trio.CancelScope] = {}  # oldest first

    async def listen(self, port: int) -> None:
        async with self._opening:
            if port in self._opened_at:
                return
            if len(self._opened_at) >= PORTS_MAX:
                raise Refusal("BUSY", f"The link already listens on {PORTS_MAX} ports, which is its limit.")
            try:
                listeners = await trio.open_tcp_listeners(port, host="127.0.0.1")
            except OSError as error:
                cause = "another program has taken it" if error.errno == errno.EADDRINUSE else error.strerror
                raise Refusal(
                    "EXTENSION_NOT_CONNECTED",
                    f"The link cannot listen on 127.0.0.1:{port}: {cause}. The person can free the port, or set "
                    "link_port to another and run `reins extension`.",
                ) from None
            self._opened_at[port] = trio.current_time()
            self._nursery.start_soon(trio.serve_listeners, partial(self._serve, port), listeners)

    async def _serve(self, port: int, stream: trio.abc.Stream) -> None:
        peer = Peer(stream)
        self._untrusted[peer] = peer.scope
        if len(self._untrusted) > UNTRUSTED_MAX:  # idle connections must not lock a host out
            self._untrusted.pop(next(iter(self._untrusted))).cancel()
        try:
            await peer.serve(partial(self._handshake, port))
        except Exception:
            if peer.is_trusted:  # the library raises on some bad input, with which anyone could fill the log
                log.exception("a connection to the link failed")
        finally:
            self._untrusted.pop(peer, None)

    async def _handshake(self, port: int, peer: Peer, request: WebSocketRequest) -> None:
        origins = [value for name, value in request.headers if name == b"origin"]
        if request.path != PATH or not all(origin.startswith(b"chrome-extension://") for origin in origins):
            await request.reject(403)
            return
        socket = await request.accept()
        try:
            first = await socket.get_message()
            greeting = msgspec.json.decode(first, type=Greeting)
            if greeting.version != LINK_VERSION:
                await self.refuse(socket, greeting, "version")
                return
            hello = msgspec.json.decode(first, type=Hello)
            key = await self._proven_key(socket, port, hello)
        except (ValueError, RecursionError):
            return
        if not key:
            await self.refuse(socket, hello, "unpaired")
        elif time.time() - hello.at / 1000 > trio.current_time() - self._opened_at[port]:
            # It connected before we had this port, so it reached another program, which may be passing its proof on.
            await self.refuse(socket, hello, "early")
        else:
            self._untrusted.pop(peer, None)
            await self._admit(peer, socket, hello, key)

    async def _proven_key(self, socket: WebSocketConnection, port: int, hello: Hello) -> str | None:
        if not (key := self.key()):
            return None
        nonce = secrets.token_hex(16)
        proof = sign(key, "service", port, hello, nonce)
        await socket.send_message(encode({"kind": "challenge", "nonce": nonce, "proof": proof}))
        answer = msgspec.json.decode(await socket.get_message(), type=Proof)
        return key if hmac.compare_digest(answer.proof, sign(key, "host", port, hello, nonce)) else None

    def key(self) -> str | None:
        """Read each time, so that pairing again needs no restart."""
        try:
            pairing = read_pairing(self._home)
        except Refusal:
            return None
        return pairing.key if pairing else None

    async def refuse(self, socket: WebSocketConnection, greeting: Greeting, reason: Reason) -> None:
        self.refused[greeting.host] = (trio.current_time(), reason, greeting.version)
        await socket.send_message(encode({"kind": "refused", "reason": reason, "version": LINK_VERSION}))
        await socket.aclose()
