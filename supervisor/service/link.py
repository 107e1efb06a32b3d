"""Runs the browser-link once it is wanted, and limits it to the sessions that use it."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import trio

from ...protocol import states
from ...protocol.errors import Refusal
from ...protocol.home.pairing import read_pairing
from ...protocol.home.paths import Home
from ...protocol.messages.broker import Allow, Deny
from ...protocol.messages.control import AwaitHost
from ...protocol.messages.link import HOST_KINDS, Command, IssueTicket, Listen, Overview, SessionView, Ticket
from .broker import Broker
from .changes import ChangeSignal
from .processes.actor import Actor
from .processes.restartable import RestartableActor
from .processes.spawner import Spawner
from .session import Session, Sessions


@dataclass
class Link:
    _spawner: Spawner
    _home: Home
    _sessions: Sessions
    _changes: ChangeSignal
    _stopping: trio.Event
    _broker: Broker
    _forbid_port: Callable[[int], None]

    def __post_init__(self) -> None:
        self.actor = RestartableActor("browser-link", self._spawner, self._restart)

    async def start_if_paired(self) -> None:
        """A paired extension is then connected before any agent needs it."""
        with contextlib.suppress(Refusal):  # whoever needs it next is told why it is down
            if not self._stopping.is_set() and (pairing := read_pairing(self._home)):
                await self._listening(pairing.port)

    async def ticket_for(self, session: Session) -> Ticket:
        settings = session.info.settings
        if settings.backend not in HOST_KINDS:
            raise Refusal("INVALID_ARGUMENT", f"The {settings.backend} backend does not use the link.")
        link = await self._listening(settings.link_port)
        link.channel.tell(self._overview())
        return await link.ask(IssueTicket(session.id, settings.backend, settings.link_port), Ticket)

    async def await_host(self, request: AwaitHost) -> str:
        return await (await self._listening(request.port)).ask(request, str)

    def check_command(self, command: Command) -> None:
        """The extension's popup may act only on the sessions that it shows."""
        sessions = self._overview().sessions
        if isinstance(command, Allow | Deny):
            if not any(ask.id == command.id for session in sessions for ask in session.asks):
                raise Refusal("INVALID_ARGUMENT", "That request is no longer open.")
        elif not any(session.id == command.session for session in sessions):
            raise Refusal("INVALID_ARGUMENT", "That session has ended.")

    async def _listening(self, port: int) -> Actor:
        link = await self.actor.get(self._prepare)
        await link.ask(Listen(port), type(None))
        self._forbid_port(port)
        return link

    async def _prepare(self, link: Actor) -> None:
        self._spawner.nursery.start_soon(self._send_overviews, link)

    async def _restart(self, ended: Actor) -> None:
        self._spawner.nursery.start_soon(self.start_if_paired)

    async def _send_overviews(self, link: Actor) -> None:
        sent = None
        async for _ in self._changes.watch(lambda: link.is_alive):
            if (overview := self._overview()) != sent:
                link.channel.tell(sent := overview)

    def _overview(self) -> Overview:
        return Overview(
            tuple(
                SessionView(
                    session.id,
                    session.info.settings.backend,
                    session.client,
                    states.display_name(session.state),
                    session.help,
                    self._broker.requests_of(session),
                )
                for session in self._sessions.values()
                if session.info.settings.backend in HOST_KINDS
            )
        )
