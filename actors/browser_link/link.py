"""The actor: joins each session's CDP connection to a host, and passes the person's commands to the supervisor."""

import contextlib
import secrets
import tempfile
from collections.abc import AsyncIterator, Callable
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
from ...protocol.messages.link import Command, HostKind, IssueTicket, Listen, Overview, SessionView, Ticket
from ...protocol.system.channel import Channel, ChannelClosed, Handler
from ...protocol.system.lines import listen_unix
from .diagnosis import diagnose
from .handshake import HostListener
from .host import Host
from .host_messages import Cancelled, Hello, PersonRequest
from .peer import Peer

HOST_WAIT_S = 3  # a host tries to connect each second
CALLS_SHOWN = 5
SESSIONS_REMEMBERED_MAX = 100
JOURNAL_TAIL_BYTES = 2**16

_COMMANDS: dict[str, Callable[[str], Command]] = {
    "stop": Stop,
    "takeover": Takeover,
    "resume": Resume,
    "allow_once": Allow,
    "allow_session": partial(Allow, span="session"),
    "deny": Deny,
}


class Link:
    def __init__(self, channel: Channel, nursery: trio.Nursery) -> None:
        self.socket_path = Path(tempfile.gettempdir(), "cdp")
        self._channel = channel
        self._nursery = nursery
        self._home = Home()
        self._listener = HostListener(self._home, nursery, self._admit)
        self._hosts: dict[HostKind, Host] = {}
        self._left_at: dict[HostKind, float] = {}
        self._arrival = trio.lowlevel.ParkingLot()
        self._tickets: dict[str, tuple[str, Host]] = {}  # by session
        self._sessions: tuple[SessionView, ...] = ()
        self._served: dict[str, str] = {}  # the kind of host of each recent session

    async def handle(self, message: Any) -> Any:
        match message:
            case Listen():
                await self._listener.listen(message.port)
            case IssueTicket():
                return await self._issue_ticket(message)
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
                    host.disconnect(host.connections.get(message.session))
                    host.tell("end", session=message.session)
        return None

    def _sessions_of(self, host: Host) -> list[SessionView]:
        return [session for session in self._sessions if session.host == host.kind]

    def _paired_host(self, kind: HostKind) -> Host | None:
        host = self._hosts.get(kind)
        if host and not host.is_paired():
            host.peer.scope.cancel()
        return host if host and not host.peer.scope.cancel_called else None

    async def _wait_for(self, kind: HostKind, wait_s: float) -> Host | None:
        with trio.move_on_after(max(0, wait_s)):
            while not self._paired_host(kind):
                await self._arrival.park()
        return self._paired_host(kind)

    async def _issue_ticket(self, wanted: IssueTicket) -> Ticket:
        pairing = read_pairing(self._home)
        if host := await self._wait_for(wanted.host, HOST_WAIT_S):
            token = secrets.token_hex(16)
            self._tickets[wanted.session] = (token, host)
            return Ticket(str(self.socket_path), token)
        now = trio.current_time()
        last = self._listener.refused.get(wanted.host)
        refused = last[1:] if last and now - last[0] < HOST_WAIT_S else None
        left_at = self._left_at.get(wanted.host)
        raise diagnose(wanted, pairing, refused, None if left_at is None else now - left_at)

    async def _admit(self, peer: Peer, socket: WebSocketConnection, hello: Hello, key: str) -> None:
        if self._paired_host(hello.host):
            await self._listener.refuse(socket, hello, "occupied")
            return
        host = self._hosts[hello.host] = Host(peer, hello, lambda: self._listener.key() == key, self._on_person)
        host.tell("welcome", sessions=self._sessions_of(host))
        self._listener.refused.pop(host.kind, None)
        self._arrival.unpark_all()
        try:
            await host.run(socket)
        finally:
            if self._hosts.get(host.kind) is host:
                del self._hosts[host.kind]
                self._left_at[host.kind] = trio.current_time()

    async def serve_cdp(self, stream: trio.abc.Stream) -> None:
        await Peer(stream).serve(self._redeem_ticket)

    async def _redeem_ticket(self, peer: Peer, request: WebSocketRequest) -> None:
        session = next((name for name, (token, _) in self._tickets.items() if request.path == f"/{token}"), None)
        if session is None or (host := self._tickets.pop(session)[1]).peer.scope.cancel_called:
            await request.reject(403)
            return
        cdp = host.connect(session, peer, self._nursery)
        try:
            await peer.exchange(await request.accept(), cdp.receive)
        finally:
            host.disconnect(cdp)

    def _on_person(self, host: Host, request: PersonRequest | Cancelled) -> None:
        self._nursery.start_soon(self._serve_person, host, request)

    async def _serve_person(self, host: Host, request: PersonRequest | Cancelled) -> None:
        if isinstance(request, Cancelled):
            cdp = host.connections.get(request.session)
            with contextlib.suppress(Refusal, ChannelClosed):  # the session has ended
                await self._channel.ask(Stop(request.session), str)
            host.disconnect(cdp)  # only now, or the agent's next call could attach the tabs again
        elif request.action == "calls":
            host.tell("answer", id=request.id, result=self._last_calls(host))
        else:
            command = _COMMANDS[request.action](request.subject)
            try:
                host.tell("answer", id=request.id, result=await self._channel.ask(command, str))
            except (Refusal, ChannelClosed) as error:
                host.tell("answer", id=request.id, error=str(error))

    def _last_calls(self, host: Host) -> list[Any]:
        try:
            steps, _ = read_steps(self._home.journal, JOURNAL_TAIL_BYTES)
        except OSError:
            return []
        calls = [step for step in steps if step.event != "control" and self._served.get(step.session) == host.kind]
        return calls[: -CALLS_SHOWN - 1 : -1]


@contextlib.asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    async with trio.open_nursery() as nursery:
        link = Link(channel, nursery)
        # The socket is in this actor's private folder, which no page and no other user can reach.
        nursery.start_soon(trio.serve_listeners, link.serve_cdp, [await listen_unix(link.socket_path)])
        yield link.handle
        nursery.cancel_scope.cancel()
