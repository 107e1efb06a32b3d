"""Gives a session the actor that performs its tools: its own provider, or the desktop lease."""

import contextlib
import math
from functools import partial
from typing import TYPE_CHECKING

import trio

from ..protocol.errors import Refusal
from ..protocol.messages.provider import ForbidPorts
from ..protocol.messages.worker import Attach, GrantedSites, VoidRefs
from ..protocol.tools.base import Performer
from .actor import Actor
from .pool import Slot
from .session import Session

if TYPE_CHECKING:
    from .service import Service

RELEASE_INPUT_S = 10
OVERDUE_LEASE_CHECK_S = 1  # a call that is running finishes first


class Workers:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._desktop = Slot("desktop-driver", service.pool, self._after_driver)
        self._leased_at = 0.0
        self._own_ports: tuple[int, ...] = ()

    @property
    def lessee(self) -> Session | None:
        return self._desktop.actor.session if self._desktop.actor else None

    async def get(self, session: Session, performer: Performer) -> Actor:
        if performer == "browser-provider":
            return await session.provider.get(partial(self._prepare_provider, session))
        driver = await self._desktop.get(partial(self._lease, session))
        if driver.session is not session:
            raise Refusal("DESKTOP_BUSY", "Another session is using the desktop. Try again when it has finished.")
        return driver

    def void(self, session: Session) -> None:
        """The session must observe again before it acts."""
        session.provider.tell(VoidRefs())
        if self.lessee is session:
            self._desktop.tell(VoidRefs())

    def release_desktop(self, session: Session) -> None:
        if self.lessee is session:
            self._desktop.dismiss()

    def expire_lease(self, now: float) -> float:
        """Returns the seconds after which to look again."""
        session = self.lessee
        if session is None:
            return math.inf
        left_s = self._leased_at + session.info.settings.session_ttl_seconds - now
        if left_s <= 0 and not session.flights:
            self._desktop.dismiss()
        return left_s if left_s > 0 else OVERDUE_LEASE_CHECK_S

    def forbid_port(self, port: int) -> None:
        """Keep every agent's browser away from a port that the service listens on."""
        if port not in self._own_ports:
            self._own_ports += (port,)
            for session in self._service.sessions.values():
                session.provider.tell(ForbidPorts(self._own_ports))

    def granted_sites(self, session: Session) -> GrantedSites:
        grants = () if session.info.settings.grants.site == "deny" else self._service.listing.grants
        lasting = (each for each in grants if each.span != "once" and each.session in (None, session.id))
        return GrantedSites(frozenset(each.scope for each in lasting if each.grant == "site"))

    async def _prepare_provider(self, session: Session, provider: Actor) -> None:
        await self._attach(session, provider)
        provider.channel.tell(self.granted_sites(session))
        if self._own_ports:
            provider.channel.tell(ForbidPorts(self._own_ports))

    async def _lease(self, session: Session, driver: Actor) -> None:
        await self._attach(session, driver)
        self._leased_at = trio.current_time()

    async def _attach(self, session: Session, worker: Actor, after_crash: bool = False) -> None:
        worker.session = session
        in_use = {prefix for other in self._service.sessions.values() for prefix in other.ref_prefixes}
        prefix = self._service.memory.next_ref_prefix(in_use)
        session.ref_prefixes.add(prefix)
        memory_dir = worker.footprint.create_memory_dir() if worker.kind == "browser-provider" else None
        last_tab = self._service.memory.last_tab(session.id)
        attach = Attach(
            session.info, prefix, str(worker.footprint.temp), memory_dir, after_crash, last_tab, session.client
        )
        await worker.ask(attach, type(None))

    async def _after_driver(self, driver: Actor) -> None:
        """A driver that did not leave by itself may have left a key or a button down. A fresh one lets go."""
        if driver.session and not driver.exited_cleanly:
            await driver.session.note_loss(driver)
            successor = self._service.pool.take("desktop-driver")
            with trio.move_on_after(RELEASE_INPUT_S), contextlib.suppress(Refusal):
                await successor.wait_ready()
                await self._attach(driver.session, successor, after_crash=True)
            successor.dismiss()
            await successor.ended.wait()
