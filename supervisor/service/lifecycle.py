"""Opening a session, giving it a front, and ending it."""

import contextlib
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path

import trio

from ...protocol.errors import Refusal
from ...protocol.home.config import load_settings
from ...protocol.home.paths import Home
from ...protocol.messages.common import SessionEnded, SessionInfo
from ...protocol.messages.control import Hello, Welcome
from ...protocol.messages.front import Serve
from ...protocol.system.desktop import with_desktop
from ..client import LAST_ANSWERS_S
from .changes import ChangeSignal
from .housekeeping import Housekeeping
from .processes.actor import Actor
from .processes.restartable import RestartableActor
from .processes.spawner import Spawner
from .session import Session, Sessions, service_stopping
from .state_store import StateStore
from .workers import Workers

SESSIONS_MAX = 32
LEAVING_GRACE_S = 0.5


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
    _housekeeping: Housekeeping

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
        self._housekeeping.check_now()  # its TTLs may end before the next check
        self._changes.notify()
        return session

    async def start_front(self, session: Session) -> Welcome:
        async def prepare(front: Actor) -> None:
            front.session_id = session.id
            await front.ask(Serve(session.info, str(front.resources.temp / "mcp")), type(None))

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
        self._housekeeping.active_at = trio.current_time()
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
