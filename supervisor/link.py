"""Runs the browser-link once it is wanted, and keeps it to the sessions that use it."""

import contextlib
from typing import TYPE_CHECKING

import trio

from ..protocol import states
from ..protocol.errors import Refusal
from ..protocol.home.pairing import read_pairing
from ..protocol.messages.broker import Allow, Deny
from ..protocol.messages.control import AwaitHost
from ..protocol.messages.link import HOST_KINDS, Command, Listen, OpenLine, Overview, SessionView, Ticket
from .actor import Actor
from .pool import Slot
from .session import Session

if TYPE_CHECKING:
    from .service import Service

OVERVIEW_PAUSE_S = 0.05


class Link:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self.slot = Slot("browser-link", service.pool, self._after)

    async def start_if_paired(self) -> None:
        """A paired extension is then connected before any agent needs it."""
        with contextlib.suppress(Refusal):  # whoever needs it next is told why it is down
            if not self._service.is_stopping and (pairing := read_pairing(self._service.home)):
                await self._listening(pairing.port)

    async def open_line(self, session: Session) -> Ticket:
        settings = session.info.settings
        if settings.backend not in HOST_KINDS:
            raise Refusal("INVALID_ARGUMENT", f"The {settings.backend} backend does not use the link.")
        link = await self._listening(settings.link_port)
        link.channel.tell(self._overview())
        return await link.ask(OpenLine(session.id, settings.backend, settings.link_port), Ticket)

    async def await_host(self, request: AwaitHost) -> str:
        return await (await self._listening(request.port)).ask(request, str)

    def check(self, command: Command) -> None:
        """The popup speaks only for the sessions that it shows."""
        sessions = self._overview().sessions
        if isinstance(command, Allow | Deny):
            if not any(ask.id == command.id for session in sessions for ask in session.asks):
                raise Refusal("INVALID_ARGUMENT", "That request is no longer open.")
        elif not any(session.id == command.session for session in sessions):
            raise Refusal("INVALID_ARGUMENT", "That session has ended.")

    async def _listening(self, port: int) -> Actor:
        link = await self.slot.get(self._prepare)
        await link.ask(Listen(port), type(None))
        self._service.workers.forbid_port(port)
        return link

    async def _prepare(self, link: Actor) -> None:
        self._service.pool.nursery.start_soon(self._keep_informed, link)

    async def _after(self, link: Actor) -> None:
        self._service.pool.nursery.start_soon(self.start_if_paired)

    async def _keep_informed(self, link: Actor) -> None:
        sent = None
        while link.is_alive:
            change = self._service.next_change
            if (overview := self._overview()) != sent:
                link.channel.tell(sent := overview)
            await change.wait()
            await trio.sleep(OVERVIEW_PAUSE_S)

    def _overview(self) -> Overview:
        return Overview(
            tuple(
                SessionView(
                    session.id,
                    session.info.settings.backend,
                    session.client,
                    states.shown(session.state),
                    session.help,
                    tuple(ask for ask in self._service.listing.pending if ask.session == session.id),
                )
                for session in self._service.sessions.values()
                if session.info.settings.backend in HOST_KINDS
            )
        )
