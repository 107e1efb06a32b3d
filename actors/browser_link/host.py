"""One connected host, and which of its tabs belong to which session."""

import itertools
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import trio
from trio_websocket import WebSocketConnection

from . import host_messages as messages
from .cdp_connection import CdpConnection
from .downloads import discard
from .host_messages import Answer, Cancelled, Hello, PersonRequest
from .peer import Peer

# An extension's worker sleeps after 30 s without a message.
PING_EVERY_S = 10
SILENCE_MAX_S = 45

log = logging.getLogger(__name__)

OnAnswer = Callable[[Answer], None]
OnPerson = Callable[["Host", PersonRequest | Cancelled], None]


class Host:
    def __init__(self, peer: Peer, hello: Hello, is_paired: Callable[[], bool], on_person: OnPerson) -> None:
        self.kind = hello.host
        self.name = hello.name
        self.is_paired = is_paired
        self.connections: dict[str, CdpConnection] = {}
        self.peer = peer
        self._on_person = on_person
        self._ids = itertools.count(1)
        self._awaited: dict[int, tuple[str, OnAnswer]] = {}
        self._heard_at = trio.current_time()

    async def run(self, socket: WebSocketConnection) -> None:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._keep_alive)
                await self.peer.exchange(socket, self.receive)
        finally:
            for cdp in list(self.connections.values()):
                self.disconnect(cdp)

    def tell(self, kind: str, **fields: Any) -> None:
        self.peer.send({"kind": kind, **fields})

    def ask(self, session: str, on_answer: OnAnswer | None, kind: str, **fields: Any) -> None:
        """Nothing waits for the answer, so a frozen tab holds up no other."""
        number = next(self._ids)
        if on_answer:
            self._awaited[number] = (session, on_answer)
        self.tell(kind, id=number, session=session, **fields)

    def connect(self, session: str, peer: Peer, nursery: trio.Nursery) -> CdpConnection:
        self.disconnect(self.connections.get(session))
        self.connections[session] = CdpConnection(session, partial(self.ask, session), peer, nursery)
        return self.connections[session]

    def disconnect(self, cdp: CdpConnection | None) -> None:
        """The session keeps its tabs, for its next connection."""
        if cdp and self.connections.get(session := cdp.session) is cdp:
            del self.connections[session]
            cdp.peer.scope.cancel()
            for download in cdp.downloads.running:  # nobody is left to take it, or to hold it to the size limit
                self.ask(session, None, "cancel", download=download)
            self._awaited = {number: entry for number, entry in self._awaited.items() if entry[0] != session}
            self.tell("release", session=session)

    def receive(self, text: str | bytes) -> None:
        try:
            self._dispatch(messages.decode_from_host(text))
        except (ValueError, RecursionError) as error:
            # Skipping it could leave a call unanswered; a host that is dropped connects again.
            log.warning("dropping the %s host for a malformed message: %s", self.kind, error)
            self.peer.scope.cancel()

    def _dispatch(self, message: messages.FromHost) -> None:
        match message:
            case Answer():
                if awaited := self._awaited.pop(message.id, None):
                    awaited[1](message)
            case messages.Event() | messages.Detached() | messages.Downloading():
                for each in self.connections.values():
                    if message.tab in each.targets.tabs:
                        each.on_tab_message(message)
            case messages.Attached():
                if message.session in self.connections:
                    self.connections[message.session].targets.add_tab(message)
            case messages.Downloaded():
                waiting = (each for each in self.connections.values() if message.download in each.downloads.running)
                if cdp := next(waiting, None):
                    cdp.downloads.finish(message)
                else:
                    discard(message)
            case PersonRequest() | Cancelled():
                self._on_person(self, message)
            case messages.Pong():
                self._heard_at = trio.current_time()

    async def _keep_alive(self) -> None:
        while trio.current_time() - self._heard_at < SILENCE_MAX_S and self.is_paired():
            self.tell("ping")
            await trio.sleep(PING_EVERY_S)
        self.peer.scope.cancel()
