"""Stop, takeover and resume."""

from typing import TYPE_CHECKING, Literal

from ..protocol.errors import Refusal
from ..protocol.messages.broker import Helped
from ..protocol.messages.provider import KeepLogin
from ..protocol.messages.worker import Void
from ..protocol.states import Hold
from .memory import HeldSession
from .session import Session

if TYPE_CHECKING:
    from .service import Service


class Holds:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._stored = service.memory.stored
        self._generation = 0

    def of(self, session_id: str) -> Hold | None:
        """The hold that a session starts in, or comes back to after a crash of the service."""
        held = self._stored.sessions.get(session_id)
        return held.hold if held else self._stored.hold

    def forget(self, session: Session) -> None:
        if self._stored.sessions.pop(session.id, None):
            self._service.memory.save()

    def hold(self, event: Literal["stop", "takeover"], session_id: str | None, by: str | None = None) -> str:
        """Waits for nothing, so that it is acknowledged at once even while an actor hangs."""
        hold: Hold = "stopped" if event == "stop" else "taken_over"
        sessions = self._chosen(session_id)
        if session_id is None:
            self._stored.hold = hold
        for held_id, held in self._stored.sessions.items():
            if session_id in (None, held_id):
                held.hold = hold
        for session in sessions:
            session.move(event)
            self._stored.sessions[session.id] = HeldSession(hold, session.relay_pid)
            self._service.pool.nursery.start_soon(self._free_desktop, session)
        self._record(by or event, session_id)
        done = "Stopped" if event == "stop" else "Took over"
        whom = f"session {session_id}" if session_id else "every session, new ones too"
        settling = " Calls already under way are finishing." if any(session.flights for session in sessions) else ""
        return f"{done} {whom}.{settling} {self._service.memory.problem or ''}".strip()

    async def resume(self, session_id: str | None, keep_login: str | None) -> str:
        sessions = [session for session in self._chosen(session_id) if session.hold]
        if not (sessions or session_id in self._stored.sessions or (session_id is None and self._is_anything_held())):
            return "Nothing is stopped or taken over." if session_id is None else f"Session {session_id} is not held."
        generation = self._generation
        for session in sessions:
            await session.wait_settled()
        if keep_login:
            await self._keep_login(sessions, keep_login)
        if self._generation != generation:
            raise Refusal("BUSY", "Another stop, takeover or resume came first. Check `reins status`.")

        for session in self._chosen(session_id):
            if session.hold:
                session.help = None
                self._service.broker.tell(Helped(session.id))
                session.provider.tell(Void())
                self._service.workers.release_desktop(session)
                session.move("resume")
        if session_id is None:
            self._stored.hold = None
            self._stored.sessions.clear()
        else:
            self._stored.sessions.pop(session_id, None)
        self._record("resume", session_id)
        kept = f" Its login is kept as {keep_login}." if keep_login else ""
        still = " New sessions are still held; `reins resume` ends that." if self._stored.hold else ""
        return f"Resumed {f'session {session_id}' if session_id else 'every session'}.{kept}{still}"

    def _is_anything_held(self) -> bool:
        return bool(self._stored.hold or self._stored.sessions)

    def _chosen(self, session_id: str | None) -> list[Session]:
        sessions = self._service.sessions
        if session_id is not None and session_id not in sessions and session_id not in self._stored.sessions:
            raise Refusal(
                "INVALID_ARGUMENT", f"There is no session {session_id}. Sessions: {', '.join(sessions) or 'none'}."
            )
        return [session for session in sessions.values() if session_id in (None, session.id)]

    def _record(self, name: str, session_id: str | None) -> None:
        self._generation += 1
        self._service.memory.save()
        self._service.journal.append("control", session_id or "", name)

    async def _free_desktop(self, session: Session) -> None:
        await session.wait_settled()
        if session.hold:
            self._service.workers.release_desktop(session)

    async def _keep_login(self, sessions: list[Session], profile: str) -> None:
        providers = [session.provider.actor for session in sessions if session.provider.actor]
        if len(providers) != 1:
            problem = "no held session has a browser" if not providers else "name the session whose login it is"
            raise Refusal("INVALID_ARGUMENT", f"The login was not kept and nothing was resumed: {problem}.")
        await providers[0].ask(KeepLogin(profile), type(None))
