"""The actor: joins each session's line to the host of its kind, and carries the person's wishes back."""

import contextlib
import secrets
import socket
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import trio
from trio_websocket import WebSocketConnection, WebSocketRequest

from ...protocol.errors import Refusal
from ...protocol.home.journal import read_steps
from ...protocol.home.pairing import read_pairing
from ...protocol.home.paths import Home
from ...protocol.messages.broker import Allow, Deny
from ...protocol.messages.common import SessionEnded
from ...protocol.messages.control import AwaitHost, Resume, Stop, Takeover
from ...protocol.messages.link import Command, HostKind, Listen, OpenLine, Overview, SessionView, Ticket
from ...protocol.system.channel import Channel, ChannelClosed, Handler
from .absence import explain
from .door import Door
from .host import Host
from .line import Line
from .sockets import Wire
from .wire import Cancelled, Hello, Wish

HOST_WAIT_S = 3  # they try again each second
REFUSAL_TELLS_S = HOST_WAIT_S
CALLS_SHOWN = 5
SESSIONS_REMEMBERED_MAX = 100
JOURNAL_TAIL_BYTES = 2**16


class Link:
    def __init__(self, channel: Channel, nursery: trio.Nursery) -> None:
        self.socket_path = Path(tempfile.gettempdir(), "cdp")
        self._channel = channel
        self._nursery = nursery
        self._home = Home()
        self._door = Door(self._home, nursery, self._admit)
        self._hosts: dict[HostKind, Host] = {}
        self._left_at: dict[HostKind, float] = {}
        self._arrival = trio.Event()
        self._tickets: dict[str, tuple[str, Host]] = {}  # by session
        self._sessions: tuple[SessionView, ...] = ()
        self._served: dict[str, str] = {}  # the kind of host of each recent session

    async def handle(self, message: Any) -> Any:
        match message:
            case Listen():
                await self._door.listen(message.port)
            case OpenLine():
                return await self._issue(message)
            case AwaitHost():
                host = await self._wait_for("chrome", message.wait_s)
                return host.name if host else ""
            case Overview():
                self._sessions = message.sessions
                self._served = dict(list(self._served.items())[-SESSIONS_REMEMBERED_MAX:])
                self._served |= {session.id: session.host for session in message.sessions}
                for host in self._hosts.values():
                    host.tell("overview", sessions=self._sessions_of(host))
            case SessionEnded():
                self._tickets.pop(message.session, None)
                for host in self._hosts.values():
                    if line := host.lines.get(message.session):
                        host.hang_up(line)
                    host.tell("end", session=message.session)
        return None

    def _sessions_of(self, host: Host) -> list[SessionView]:
        return [session for session in self._sessions if session.host == host.kind]

    def _paired_host(self, kind: HostKind) -> Host | None:
        host = self._hosts.get(kind)
        if host and host.key != self._door.key():
            host.wire.life.cancel()
        return host if host and not host.wire.life.cancel_called else None

    async def _wait_for(self, kind: HostKind, wait_s: float) -> Host | None:
        with trio.move_on_after(max(0, wait_s)):
            while not self._paired_host(kind):
                await self._arrival.wait()
        return self._paired_host(kind)

    async def _issue(self, wanted: OpenLine) -> Ticket:
        pairing = read_pairing(self._home)
        if host := await self._wait_for(wanted.host, HOST_WAIT_S):
            token = secrets.token_hex(16)
            self._tickets[wanted.session] = (token, host)
            return Ticket(str(self.socket_path), token)
        now = trio.current_time()
        last = self._door.turned_away.get(wanted.host)
        refused = last[1:] if last and now - last[0] < REFUSAL_TELLS_S else None
        left_at = self._left_at.get(wanted.host)
        raise explain(wanted, pairing, refused, None if left_at is None else now - left_at)

    async def _admit(self, wire: Wire, socket: WebSocketConnection, hello: Hello, key: str) -> None:
        if self._paired_host(hello.host):
            await self._door.turn_away(socket, hello, "occupied")
            return
        host = self._hosts[hello.host] = Host(wire, hello, key, self._on_person)
        host.tell("welcome", sessions=self._sessions_of(host))
        self._door.turned_away.pop(host.kind, None)
        self._arrival.set()
        self._arrival = trio.Event()
        try:
            await host.run(socket, lambda: self._door.key() == key)
        finally:
            if self._hosts.get(host.kind) is host:
                del self._hosts[host.kind]
                self._left_at[host.kind] = trio.current_time()

    async def serve_line(self, stream: trio.abc.Stream) -> None:
        wire = Wire(stream)
        await wire.serve(partial(self._redeem, wire))

    async def _redeem(self, wire: Wire, request: WebSocketRequest) -> None:
        session = next((name for name, (token, _) in self._tickets.items() if request.path == f"/{token}"), None)
        if session is None or (host := self._tickets.pop(session)[1]).wire.life.cancel_called:
            await request.reject(403)
            return
        line = Line(session, host, wire, self._nursery)
        host.connect(line)
        try:
            await wire.converse(await request.accept(), line.receive)
        finally:
            host.hang_up(line)

    def _on_person(self, host: Host, wish: Wish | Cancelled) -> None:
        self._nursery.start_soon(self._serve_person, host, wish)

    async def _serve_person(self, host: Host, wish: Wish | Cancelled) -> None:
        if isinstance(wish, Cancelled):
            line = host.lines.get(wish.session)
            with contextlib.suppress(Refusal, ChannelClosed):  # the session has ended
                await self._channel.ask(Stop(wish.session), str)
            if line:  # only now, or the agent's next call could attach the tabs again
                host.hang_up(line)
        elif wish.action == "calls":
            host.tell("answer", id=wish.id, result=self._last_calls(host))
        else:
            try:
                host.tell("answer", id=wish.id, result=await self._channel.ask(_command_for(wish), str))
            except (Refusal, ChannelClosed) as error:
                host.tell("answer", id=wish.id, error=str(error))

    def _last_calls(self, host: Host) -> list[Any]:
        try:
            steps, _ = read_steps(self._home.journal, JOURNAL_TAIL_BYTES)
        except OSError:
            return []
        calls = [step for step in steps if step.event != "control" and self._served.get(step.session) == host.kind]
        return calls[: -CALLS_SHOWN - 1 : -1]


def _command_for(wish: Wish) -> Command:
    commands: dict[str, Command] = {
        "stop": Stop(wish.subject),
        "takeover": Takeover(wish.subject),
        "resume": Resume(wish.subject),
        "allow_once": Allow(wish.subject),
        "allow_session": Allow(wish.subject, "session"),
        "deny": Deny(wish.subject),
    }
    return commands[wish.action]


@asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    async with trio.open_nursery() as nursery:
        link = Link(channel, nursery)
        # Lines come over a socket in this actor's private folder, which no page and no other user can reach.
        lines = trio.socket.socket(socket.AF_UNIX)
        await lines.bind(str(link.socket_path))
        lines.listen()
        nursery.start_soon(trio.serve_listeners, link.serve_line, [trio.SocketListener(lines)])
        yield link.handle
        nursery.cancel_scope.cancel()
