"""Gives a session the actor that performs its tools: its own provider, or the desktop lease."""

import contextlib
import math
from functools import partial

import trio

from ...protocol.errors import Refusal
from ...protocol.messages.provider import ForbidPorts
from ...protocol.messages.worker import Attach, VoidRefs
from ...protocol.tools.base import Performer
from .broker import Broker
from .processes.actor import Actor
from .processes.restartable import RestartableActor
from .processes.spawner import Spawner
from .session import Session, Sessions
from .state_store import StateStore

RELEASE_INPUT_S = 10
OVERDUE_LEASE_CHECK_S = 1  # a call that is running finishes first


def needs_spare(sessions: Sessions, kind: str) -> bool:
    """A provider is heavy, and one that starts when a client connects is ready before its model has spoken."""
    return kind != "browser-provider" or not sessions or not all(one.provider.is_running for one in sessions.values())


class Workers:
    def __init__(self, spawner: Spawner, sessions: Sessions, store: StateStore, broker: Broker) -> None:
        self._spawner = spawner
        self._sessions = sessions
        self._store = store
        self._broker = broker
        self._desktop = RestartableActor("desktop-driver", spawner, self._end_lease)
        self._leased_to: Session | None = None
        self._leased_at = 0.0
        self._own_ports: tuple[int, ...] = ()

    @property
    def desktop_user(self) -> Session | None:
        return self._leased_to if self._desktop.current else None

    async def get(self, session: Session, performer: Performer) -> Actor:
        if performer == "browser-provider":
            return await session.provider.get(partial(self._prepare_provider, session))
        driver = await self._desktop.get(partial(self._start_lease, session))
        if self._leased_to is not session:
            raise Refusal("DESKTOP_BUSY", "Another session is using the desktop. Try again when it has finished.")
        return driver

    def void_refs(self, session: Session) -> None:
        """The session must observe again before it acts."""
        session.provider.tell(VoidRefs())
        if self.desktop_user is session:
            self._desktop.tell(VoidRefs())

    def release_desktop(self, session: Session) -> None:
        if self.desktop_user is session:
            self._desktop.dismiss()

    def expire_lease(self, now: float) -> float:
        """Returns the seconds after which to look again."""
        session = self.desktop_user
        if session is None:
            return math.inf
        left_s = self._leased_at + session.info.settings.session_ttl_seconds - now
        if left_s <= 0 and not session.calls:
            self._desktop.dismiss()
        return left_s if left_s > 0 else OVERDUE_LEASE_CHECK_S

    def forbid_port(self, port: int) -> None:
        """Keep every agent's browser away from a port that the service listens on."""
        if port not in self._own_ports:
            self._own_ports += (port,)
            for session in self._sessions.values():
                session.provider.tell(ForbidPorts(self._own_ports))

    async def _prepare_provider(self, session: Session, provider: Actor) -> None:
        await self._attach(session, provider)
        provider.channel.tell(self._broker.granted_sites(session))
        if self._own_ports:
            provider.channel.tell(ForbidPorts(self._own_ports))

    async def _start_lease(self, session: Session, driver: Actor) -> None:
        self._leased_to = session
        await self._attach(session, driver)
        self._leased_at = trio.current_time()

    async def _attach(self, session: Session, worker: Actor, after_crash: bool = False) -> None:
        worker.session_id = session.id
        in_use = {prefix for other in self._sessions.values() for prefix in other.ref_prefixes}
        prefix = self._store.next_ref_prefix(in_use)
        session.ref_prefixes.add(prefix)
        memory_dir = worker.resources.create_memory_dir() if worker.kind == "browser-provider" else None
        last_tab = self._store.last_tab(session.id)
        attach = Attach(
            session.info, prefix, str(worker.resources.temp), memory_dir, after_crash, last_tab, session.client
        )
        await worker.ask(attach, type(None))

    async def _end_lease(self, driver: Actor) -> None:
        """A driver that did not exit cleanly may have left a key or a button down, so a fresh one releases them."""
        session, self._leased_to = self._leased_to, None
        if session and not driver.exited_cleanly:
            await session.note_crash(driver)
            successor = self._spawner.take("desktop-driver")
            with trio.move_on_after(RELEASE_INPUT_S), contextlib.suppress(Refusal):
                await successor.wait_ready()
                await self._attach(session, successor, after_crash=True)
            successor.dismiss()
            await successor.ended.wait()
