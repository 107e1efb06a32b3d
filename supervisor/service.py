"""The supervisor's life: start, sessions coming and going, housekeeping, and an orderly end."""

import contextlib
import logging
import os
import secrets
import signal
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path

import trio

from ..protocol.errors import Refusal
from ..protocol.home.config import load_settings
from ..protocol.home.paths import Home
from ..protocol.messages.broker import Lapse, Listing
from ..protocol.messages.common import ActorKind, SessionEnded, SessionInfo
from ..protocol.messages.control import Hello, Welcome
from ..protocol.messages.front import Serve
from ..protocol.system.desktop import with_desktop
from . import sockets
from .actor import Actor
from .admission import Admission, service_stopping
from .client import LAST_ANSWERS_S
from .footprint import clear_leftovers
from .holds import Holds
from .journal import Journal
from .link import Link
from .memory import Memory
from .pool import Pool, Slot
from .routing import route
from .session import Session
from .workers import Workers

SESSIONS_MAX = 32
LONG_IDLE_S = 1800
HOUSEKEEPING_EVERY_S = 5
LEAVING_GRACE_S = 0.5
LOG_BYTES_MAX = 8 * 2**20

log = logging.getLogger(__name__)


class Service:
    def __init__(self, home: Home, nursery: trio.Nursery, on_demand: bool) -> None:
        self.home = home
        self.sessions: dict[str, Session] = {}
        self.listing = Listing()
        self.next_change = trio.Event()
        self.memory = Memory(home.state)
        self.journal = Journal(home.journal, self.changed)
        self.pool = Pool(home, nursery, partial(route, self), self.changed, self._needs_spare)
        self.broker = Slot("grant-broker", self.pool, self._after_broker)
        self.console = Slot("console", self.pool)
        self.console_is_watched = False
        self.link = Link(self)
        self.workers = Workers(self)
        self.holds = Holds(self)
        self.admission = Admission(self)
        self._on_demand = on_demand
        self._stopping = trio.Event()
        self._housekeeping_pause = trio.CancelScope()
        self._active_at = trio.current_time()

    @property
    def is_stopping(self) -> bool:
        return self._stopping.is_set()

    def stop(self) -> None:
        self._stopping.set()
        self.changed()

    def stay_warm(self) -> None:
        self._on_demand = False
        self._active_at = trio.current_time()
        self.pool.refill()

    def changed(self) -> None:
        self.next_change.set()
        self.next_change = trio.Event()

    def set_listing(self, listing: Listing) -> None:
        self.listing = listing
        for session in self.sessions.values():
            session.provider.tell(self.workers.granted_sites(session))
        self.changed()

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self.next_change.wait()

    def report_fault(self, error: Exception) -> None:
        """A bug met while serving one caller must not end the service for the others."""
        log.error("internal fault", exc_info=error)

    async def run(self) -> None:
        nursery = self.pool.nursery
        clear_leftovers(self.home)
        await nursery.start(sockets.serve, self)
        self.pool.refill()
        nursery.start_soon(self._start_broker)
        nursery.start_soon(self.link.start_if_paired)
        nursery.start_soon(self._keep_house)
        await self._stopping.wait()
        for session in self.sessions.values():
            session.halt_flights(service_stopping())
        await self.wait_until(lambda: not any(session.flights for session in self.sessions.values()))
        await self._release_relays()
        await self.pool.close()

    async def _release_relays(self) -> None:
        """Only a relay knows when its client has every answer. It hangs up then, and until then needs its front."""
        for session in self.sessions.values():
            if session.relay:
                with contextlib.suppress(OSError):
                    session.relay.socket.shutdown(socket.SHUT_WR)
        with trio.move_on_after(LAST_ANSWERS_S):
            await self.wait_until(lambda: not any(session.relay for session in self.sessions.values()))

    async def open_session(self, hello: Hello, relay: trio.SocketStream) -> Session:
        environ = await trio.to_thread.run_sync(with_desktop, hello.environ, hello.pid)
        if self.is_stopping:
            raise Refusal("STOPPED", "The service is shutting down.")
        if len(self.sessions) >= SESSIONS_MAX:
            raise Refusal("BUSY", f"The service already has {SESSIONS_MAX} sessions, which is its limit. Close one.")
        if hello.session in self.sessions:
            raise Refusal("BUSY", "The service is still closing this session's last connection. Try again.")
        info = SessionInfo(
            id=hello.session or secrets.token_hex(3),
            settings=hello.settings or load_settings(self.home.config, hello.environ, hello.flags, Path(hello.cwd)),
            environ=environ,
            cwd=hello.cwd,
        )
        hold = self.holds.enrol(info.id, hello.pid)
        self.memory.start_tab_count(info.id, is_returning=bool(hello.session))
        session = self.sessions[info.id] = Session(info, hold, self.pool, self.changed)
        session.relay = relay
        if hello.session:
            session.record_loss("browser-provider", "Reins was restarted")
        self.pool.refill(("browser-provider",))
        self._housekeeping_pause.cancel()  # its TTLs may be shorter than the pause
        self.changed()
        return session

    async def welcome(self, session: Session) -> Welcome:
        """Give the session's relay a fresh front. Its browser, if it has one, carries on."""

        async def prepare(front: Actor) -> None:
            front.session = session
            await front.ask(Serve(session.info, str(front.footprint.temp / "mcp")), type(None))

        if session.front.actor:
            session.front.actor.kill()
        front = await session.front.get(prepare)
        return Welcome(session.id, session.info.settings, str(front.footprint.temp / "mcp"))

    async def end_session(self, session: Session) -> None:
        session.relay = None
        session.front.dismiss()
        session.halt_flights(Refusal("STOPPED", "The client has left."))
        self.changed()
        with trio.move_on_after(LEAVING_GRACE_S):
            await session.wait_until(lambda: not session.flights)
        self.workers.release_desktop(session)
        # A taken-over browser is the person's until they release it.
        if session.hold == "taken_over":
            await self.wait_until(lambda: not session.hold or not session.provider.actor)
        session.provider.dismiss()
        del self.sessions[session.id]
        self.broker.tell(SessionEnded(session.id))
        if not self.is_stopping:  # a session that outlives the service finds its tabs again
            self.link.slot.tell(SessionEnded(session.id))
        self._active_at = trio.current_time()
        self.changed()

    def _needs_spare(self, kind: ActorKind) -> bool:
        """A provider is heavy, and one that starts when a client connects is ready before its model has spoken."""
        sessions = self.sessions.values()
        return kind != "browser-provider" or not sessions or not all(one.provider.is_filled for one in sessions)

    async def _start_broker(self) -> None:
        with contextlib.suppress(Refusal):  # whoever needs it next is told why it is down
            await self.broker.get()

    async def _after_broker(self, broker: Actor) -> None:
        self.set_listing(Listing())
        if not self.is_stopping:
            self.pool.nursery.start_soon(self._start_broker)

    def _lapse_if_idle(self, session: Session, now: float) -> float:
        """Returns the seconds before which it cannot lapse again."""
        idle_ttl_s = session.info.settings.idle_ttl_seconds
        if session.flights or session.has_lapsed:
            return idle_ttl_s
        if (left_s := session.active_at + idle_ttl_s - now) > 0:
            return left_s
        session.has_lapsed = True
        self.broker.tell(Lapse(session.id))
        self.workers.release_desktop(session)
        return idle_ttl_s

    async def _keep_house(self) -> None:
        while True:
            now = trio.current_time()
            pause_s = min(HOUSEKEEPING_EVERY_S, self.workers.expire_lease(now))
            for session in self.sessions.values():
                self._active_at = max(self._active_at, now if session.flights else session.active_at)
                pause_s = min(pause_s, self._lapse_if_idle(session, now))
            is_long_idle = now - self._active_at >= LONG_IDLE_S
            if (spare := self.pool.spare("browser-provider")) and (is_long_idle or not self._needs_spare(spare.kind)):
                spare.dismiss()
            if is_long_idle and self._on_demand and not self.sessions:
                self.stop()
            if not self.home.lock.exists() or not self.home.control_socket.exists():
                log.warning("stopping: the lock or the socket was deleted, so no client can find this service")
                self.stop()
            with contextlib.suppress(OSError):
                if self.home.log.stat().st_size > LOG_BYTES_MAX:
                    os.truncate(self.home.log, 0)
            with trio.CancelScope() as self._housekeeping_pause:
                await trio.sleep(pause_s)


async def run_service(home: Home, on_demand: bool) -> None:
    async def stop_on_signal(service: Service, task_status: trio.TaskStatus[None]) -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            task_status.started()
            async for _ in signals:
                service.stop()

    async with trio.open_nursery() as nursery:
        service = Service(home, nursery, on_demand)
        await nursery.start(stop_on_signal, service)
        await service.run()
        nursery.cancel_scope.cancel()
