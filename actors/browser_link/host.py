"""One connected host, and which of its tabs belong to which session's line."""

import itertools
import logging
from collections.abc import Callable
from typing import Any

import trio
from trio_websocket import WebSocketConnection

from . import wire as messages
from .downloads import discard
from .line import Line
from .sockets import Wire
from .wire import Answer, Hello, decode_from_host, encode

# An extension's worker sleeps after 30 s without a message.
PING_EVERY_S = 10
SILENCE_MAX_S = 45

log = logging.getLogger(__name__)


class Host:
    def __init__(
        self,
        wire: Wire,
        hello: Hello,
        key: str,
        on_person: Callable[["Host", messages.Wish | messages.Cancelled], None],
    ) -> None:
        self.kind = hello.host
        self.name = hello.name
        self.key = key
        self.lines: dict[str, Line] = {}
        self.wire = wire
        self._on_person = on_person
        self._ids = itertools.count(1)
        self._awaited: dict[int, tuple[Line, Callable[[Answer], None]]] = {}
        self._heard_at = trio.current_time()

    async def run(self, socket: WebSocketConnection, is_paired: Callable[[], bool]) -> None:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._keep_alive, is_paired)
                await self.wire.converse(socket, self.receive)
        finally:
            for line in list(self.lines.values()):
                self.hang_up(line)

    def tell(self, kind: str, **fields: Any) -> None:
        self.wire.send(encode({"kind": kind, **fields}))

    def ask(self, line: Line, then: Callable[[Answer], None], kind: str, **fields: Any) -> None:
        """Nothing waits for the answer, so a frozen tab holds up no other."""
        number = next(self._ids)
        self._awaited[number] = (line, then)
        self.tell(kind, id=number, session=line.session, **fields)

    def connect(self, line: Line) -> None:
        if earlier := self.lines.get(line.session):
            self.hang_up(earlier)
        self.lines[line.session] = line

    def hang_up(self, line: Line) -> None:
        """The session's tabs stay its own, for its next line."""
        line.wire.life.cancel()
        if self.lines.get(line.session) is line:
            del self.lines[line.session]
            for download in line.downloads.running:  # nobody is left to take it, or to hold it to the size limit
                self.ask(line, lambda _: None, "cancel", download=download)
            self._awaited = {number: entry for number, entry in self._awaited.items() if entry[0] is not line}
            self.tell("release", session=line.session)

    def receive(self, text: str | bytes) -> None:
        try:
            self._take(decode_from_host(text))
        except (ValueError, RecursionError) as error:
            # Skipping it could leave a call unanswered; a host that is dropped connects again.
            log.warning("dropping the %s host for a malformed message: %s", self.kind, error)
            self.wire.life.cancel()

    def _take(self, message: messages.FromHost) -> None:
        match message:
            case Answer():
                if awaited := self._awaited.pop(message.id, None):
                    awaited[1](message)
            case messages.Event() | messages.Detached() | messages.Downloading():
                for line in self.lines.values():
                    if message.tab in line.targets.tabs:
                        line.take(message)
            case messages.Attached():
                if message.session in self.lines:
                    self.lines[message.session].take(message)
            case messages.Downloaded():
                waiting = (line.downloads for line in self.lines.values() if message.download in line.downloads.running)
                if downloads := next(waiting, None):
                    downloads.finish(message)
                else:
                    discard(message)
            case messages.Wish() | messages.Cancelled():
                self._on_person(self, message)
            case messages.Pong():
                self._heard_at = trio.current_time()

    async def _keep_alive(self, is_paired: Callable[[], bool]) -> None:
        while trio.current_time() - self._heard_at < SILENCE_MAX_S and is_paired():
            self.tell("ping")
            await trio.sleep(PING_EVERY_S)
        self.wire.life.cancel()
