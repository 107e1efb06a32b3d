"""How sessions begin, expire and end, and when the service itself ends."""

import contextlib
import logging
import os
import secrets
import socket
from dataclasses import dataclass, field
from pathlib import Path

import trio

from ...protocol.errors import Refusal
from ...protocol.home.config import load_settings
from ...protocol.home.paths import Home
from ...protocol.messages.broker import SessionIdle
from ...protocol.messages.common import SessionEnded, SessionInfo
from ...protocol.messages.control import Hello, Welcome
from ...protocol.messages.front import ServeSession
from ...protocol.system.desktop import with_desktop
from ..client import LAST_ANSWERS_S
from .changes import ChangeSignal
from .processes.actor import Actor
from .processes.restartable import RestartableActor
from .processes.spawner import Spawner
from .session import Session, Sessions, service_stopping
from .state_store import StateStore
from .workers import Workers

SESSIONS_MAX = 32
LEAVING_GRACE_S = 0.5
CHECK_EVERY_S = 5
LONG_IDLE_S = 1800
LOG_BYTES_MAX = 8 * 2**20

log = logging.getLogger(__name__)


@dataclass
class Lifecycle:
    _home: Home
    _spawner: Spawner
    _sessions: Sessions
    _changes: ChangeSignal
    _stopping: trio.Event
    _store: StateStore
    _workers: Workers
    _broker: RestartableActor
    _link: RestartableActor
    _exits_when_idle: bool
    _active_at: float = field(default_factory=trio.current_time)
    _pause: trio.CancelScope = field(default_factory=trio.CancelScope)

    async def open_session(self, hello: Hello, relay: trio.SocketStream) -> Session:
        environ = await trio.to_thread.run_sync(with_desktop, hello.environ, hello.pid)
        if self._stopping.is_set():
            raise Refusal("STOPPED", "The service is shutting down.")
        if len(self._sessions) >= SESSIONS_MAX:
            raise Refusal("BUSY", f"The service already has {SESSIONS_MAX} sessions, which is its limit. Close one.")
        if hello.session in self._sessions:
            raise Refusal("BUSY", "The service is still closing this session's last connection. Try again.")
        settings = hello.settings or load_settings(self._home.config, hello.environ, hello.flags, Path(hello.cwd))
        info = SessionInfo(hello.session or secrets.token_hex(3), settings, environ, hello.cwd)
        self._store.forget_ended_sessions(self._sessions)
        hold = self._store.register(info.id, hello.pid)
        self._store.start_tab_count(info.id, is_returning=bool(hello.session))
        session = self._sessions[info.id] = Session(info, hold, self._spawner, self._changes)
        session.relay = relay
        if hello.session:
            session.note_restart("browser-provider", "Reins was restarted")
        self._spawner.start_spares(("browser-provider",))
        self._pause.cancel()  # its TTLs may end before the next check
        self._changes.notify()
        return session

    async def start_front(self, session: Session) -> Welcome:
        async def prepare(front: Actor) -> None:
            front.session_id = session.id
            await front.ask(ServeSession(session.info, str(front.resources.temp / "mcp")), type(None))

        front = await session.front.get(prepare)
        return Welcome(session.id, session.info.settings, str(front.resources.temp / "mcp"))

    async def replace_front(self, session: Session) -> Welcome:
        """The session's browser, if it has one, carries on."""
        self._workers.void_refs(session)  # the client never saw the replies that were lost with the old front
        if session.front.current:
            session.front.current.kill()
        return await self.start_front(session)

    async def end_session(self, session: Session) -> None:
        session.relay = None
        session.front.dismiss()
        session.halt_calls(Refusal("STOPPED", "The client has left."))
        self._changes.notify()
        with trio.move_on_after(LEAVING_GRACE_S):
            await self._changes.wait_until(lambda: not session.calls)
        self._workers.release_desktop(session)
        # A taken-over browser is the person's until they release it.
        if session.hold == "taken_over":
            await self._changes.wait_until(lambda: not session.hold or not session.provider.current)
        session.provider.dismiss()
        del self._sessions[session.id]
        self._broker.tell(SessionEnded(session.id))
        if not self._stopping.is_set():  # a session that outlives the service finds its tabs again
            self._link.tell(SessionEnded(session.id))
        self._active_at = trio.current_time()
        self._changes.notify()

    async def end_all_sessions(self) -> None:
        """Only a relay knows when its client has every answer. It hangs up then, and until then needs its front."""
        sessions = self._sessions.values()
        self._changes.notify()  # for the calls that wait for a hand-back
        for session in sessions:
            session.halt_calls(service_stopping())
        await self._changes.wait_until(lambda: not any(session.calls for session in sessions))
        for session in sessions:
            if session.relay:
                with contextlib.suppress(OSError):
                    session.relay.socket.shutdown(socket.SHUT_WR)
        with trio.move_on_after(LAST_ANSWERS_S):
            await self._changes.wait_until(lambda: not any(session.relay for session in sessions))

    def stay_warm(self) -> None:
        self._exits_when_idle = False
        self._active_at = trio.current_time()
        self._spawner.start_spares()

    async def expire_periodically(self) -> None:
        """Ends what has expired or been idle too long, and keeps the log short."""
        while True:
            now = trio.current_time()
            pause_s = min(CHECK_EVERY_S, self._workers.expire_lease(now))
            for session in self._sessions.values():
                self._active_at = max(self._active_at, now if session.calls else session.active_at)
                pause_s = min(pause_s, self._expire_if_idle(session, now))
            is_long_idle = now - self._active_at >= LONG_IDLE_S
            spare = self._spawner.spare("browser-provider")
            if spare and (is_long_idle or not self._spawner.needs_spare(spare.kind)):
                spare.dismiss()
            if is_long_idle and self._exits_when_idle and not self._sessions:
                self._stopping.set()
            if not self._home.lock.exists() or not self._home.control_socket.exists():
                log.warning("stopping: the lock or the socket was deleted, so no client can find this service")
                self._stopping.set()
            with contextlib.suppress(OSError):
                if self._home.log.stat().st_size > LOG_BYTES_MAX:
                    os.truncate(self._home.log, 0)
            with trio.CancelScope() as self._pause:
                await trio.sleep(pause_s)

    def _expire_if_idle(self, session: Session, now: float) -> float:
        """Ends an idle session's grants and desktop lease. Returns the seconds after which to look again."""
        idle_ttl_s = session.info.settings.idle_ttl_seconds
        if session.calls or session.is_idle:
            return idle_ttl_s
        if (left_s := session.active_at + idle_ttl_s - now) > 0:
            return left_s
        session.is_idle = True
        self._broker.tell(SessionIdle(session.id))
        self._workers.release_desktop(session)
        return idle_ttl_s
