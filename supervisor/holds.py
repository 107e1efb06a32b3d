"""Stop, takeover and resume."""

from typing import TYPE_CHECKING, Literal

from ..protocol.errors import Refusal
from ..protocol.messages.broker import Helped
from ..protocol.messages.provider import Held, KeepLogin
from ..protocol.states import Hold
from ..protocol.system.processes import is_running
from .memory import KnownSession, Stored
from .session import Session

if TYPE_CHECKING:
    from .service import Service


class Holds:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._stored = service.memory.stored

    def enrol(self, session_id: str, relay_pid: int) -> Hold | None:
        """The hold that a session starts in, or comes back to. From now on it can be held even while it is away."""
        self._forget_the_departed()
        known = self._stored.sessions.setdefault(session_id, KnownSession(self._stored.hold, relay_pid))
        self._service.memory.save()
        return known.hold

    def hold(self, event: Literal["stop", "takeover"], session_id: str | None, by: str | None = None) -> str:
        """Waits for nothing, so that it is acknowledged at once even while an actor hangs."""
        sessions = self._chosen(session_id)
        for session in sessions:
            session.move(event)
            self._service.pool.nursery.start_soon(self._hand_over, session)
        self._record(by or event, session_id, "stopped" if event == "stop" else "taken_over")
        done = "Stopped" if event == "stop" else "Took over"
        whom = f"session {session_id}" if session_id else "every session, new ones too"
        settling = " Calls already under way are finishing." if any(session.flights for session in sessions) else ""
        return f"{done} {whom}.{settling} {self._service.memory.problem or ''}".strip()

    async def resume(self, session_id: str | None, keep_login: str | None) -> str:
        def holds_taken() -> dict[str, int]:
            return {session.id: session.times_held for session in self._chosen(session_id) if session.times_held}

        self._forget_the_departed()
        sessions = [session for session in self._chosen(session_id) if session.hold]
        if not any(known.hold for known in self._known(session_id)):
            return "Nothing is stopped or taken over." if session_id is None else f"Session {session_id} is not held."
        before = holds_taken()
        for session in sessions:
            await session.wait_settled()
        if keep_login:
            await self._keep_login(sessions, keep_login)
        if not holds_taken().items() <= before.items():
            raise Refusal("BUSY", "Another stop or takeover came in meanwhile, so nothing was resumed.")

        for session in self._chosen(session_id):
            if session.hold:
                session.help = None
                self._service.broker.tell(Helped(session.id))
                self._service.workers.void(session)
                session.provider.tell(Held(False))
                session.move("resume")
        self._record("resume", session_id, None)
        kept = f" Its login is kept as {keep_login}." if keep_login else ""
        still = " New sessions are still held; `reins resume` ends that." if self._stored.hold else ""
        whom = f"session {session_id}" if session_id else "every session"
        return f"Resumed {whom}.{kept}{still} {self._service.memory.problem or ''}".strip()

    def _forget_the_departed(self) -> None:
        for session_id, known in list(self._stored.sessions.items()):
            if session_id not in self._service.sessions and not is_running(known.relay_pid):
                del self._stored.sessions[session_id]

    def _known(self, session_id: str | None) -> list[KnownSession | Stored]:
        """The stored holds that a command applies to. The whole store's is the one for sessions yet to come."""
        return [self._stored.sessions[session_id]] if session_id else [self._stored, *self._stored.sessions.values()]

    def _chosen(self, session_id: str | None) -> list[Session]:
        sessions = self._service.sessions
        if session_id is not None and session_id not in self._stored.sessions:
            raise Refusal(
                "INVALID_ARGUMENT", f"There is no session {session_id}. Sessions: {', '.join(sessions) or 'none'}."
            )
        return [session for session in sessions.values() if session_id in (None, session.id)]

    def _record(self, name: str, session_id: str | None, hold: Hold | None) -> None:
        for known in self._known(session_id):
            known.hold = hold
        self._service.memory.save()
        self._service.journal.append("control", session_id or "", name)

    async def _hand_over(self, session: Session) -> None:
        await session.wait_settled()
        if session.hold:
            self._service.workers.release_desktop(session)
            session.provider.tell(Held(True))

    async def _keep_login(self, sessions: list[Session], profile: str) -> None:
        providers = [session.provider.actor for session in sessions if session.provider.actor]
        if len(providers) != 1:
            problem = "no held session has a browser" if not providers else "name the session whose login it is"
            raise Refusal("INVALID_ARGUMENT", f"The login was not kept and nothing was resumed: {problem}.")
        await providers[0].ask(KeepLogin(profile), type(None))
