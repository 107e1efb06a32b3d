"""Stop, takeover and resume. A session that is stopped or taken over is "held"."""

import time
from dataclasses import dataclass
from typing import Literal

import trio

from ...protocol import states
from ...protocol.errors import Refusal
from ...protocol.messages.broker import Alert, AlertEnded
from ...protocol.messages.provider import HoldChanged, KeepLogin
from ...protocol.observations import Observation, Text
from ...protocol.states import Hold
from .broker import Broker
from .changes import ChangeSignal
from .journal import Journal
from .session import Session, Sessions, service_stopping
from .state_store import StateStore, StoredSession, StoredState
from .workers import Workers


@dataclass
class Holds:
    _nursery: trio.Nursery
    _sessions: Sessions
    _changes: ChangeSignal
    _stopping: trio.Event
    _store: StateStore
    _journal: Journal
    _broker: Broker
    _workers: Workers

    def hold(self, event: Literal["stop", "takeover"], session_id: str | None, by: str | None = None) -> str:
        """Waits for nothing, so that it is acknowledged at once even while an actor hangs."""
        sessions = self._chosen(session_id)
        for session in sessions:
            session.apply(event)
            self._nursery.start_soon(self._hand_over, session)
        self._record(by or event, session_id, "stopped" if event == "stop" else "taken_over")
        done = "Stopped" if event == "stop" else "Took over"
        whom = f"session {session_id}" if session_id else "every session, new ones too"
        settling = " Calls already under way are finishing." if any(session.calls for session in sessions) else ""
        return f"{done} {whom}.{settling} {self._store.problem or ''}".strip()

    async def resume(self, session_id: str | None, keep_login: str | None) -> str:
        def holds_taken() -> dict[str, int]:
            return {session.id: session.times_held for session in self._chosen(session_id) if session.times_held}

        self._store.forget_ended_sessions(self._sessions)
        sessions = [session for session in self._chosen(session_id) if session.hold]
        if not any(known.hold for known in self._stored_holds(session_id)):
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
                self._broker.tell(AlertEnded(session.id))
                self._workers.void_refs(session)
                session.provider.tell(HoldChanged(False))
                session.apply("resume")
        self._record("resume", session_id, None)
        kept = f" Its login is kept as {keep_login}." if keep_login else ""
        still = " New sessions are still held; `reins resume` ends that." if self._store.stored.hold else ""
        whom = f"session {session_id}" if session_id else "every session"
        return f"Resumed {whom}.{kept}{still} {self._store.problem or ''}".strip()

    async def request_takeover(self, session: Session, reason: str, expires_at: float) -> Observation:
        """The tool: ask the person to take over, unless they already have, and wait until they hand back."""
        if self._stopping.is_set():
            raise service_stopping()
        if session.state == "ready" and not session.awaits_handback:
            if session.info.settings.unattended:
                raise Refusal("GRANT_DENIED", "Nobody can take over, because the setting unattended is true.")
            session.help = reason or "The agent asks for your help."
            self.hold("takeover", session.id, by="request_takeover")
            self._broker.tell(Alert(session.info, session.help))
        session.awaits_handback = True
        with trio.move_on_after(max(0, expires_at - time.monotonic())):
            await self._changes.wait_until(lambda: session.hold != "taken_over" or self._stopping.is_set())
        if self._stopping.is_set():
            raise service_stopping()
        if session.hold == "taken_over":
            raise Refusal("TAKEN_OVER", "The person has not handed back yet. Call request_takeover to keep waiting.")
        session.awaits_handback = False
        states.next_state(session.state, "call")
        return Observation(
            [Text("The person handed back. Earlier refs are void: take a new snapshot to see what they did.")]
        )

    def _stored_holds(self, session_id: str | None) -> list[StoredSession | StoredState]:
        """The stored holds that a command applies to. The whole store's is the one for sessions yet to come."""
        stored = self._store.stored
        return [stored.sessions[session_id]] if session_id else [stored, *stored.sessions.values()]

    def _chosen(self, session_id: str | None) -> list[Session]:
        if session_id is not None and session_id not in self._store.stored.sessions:
            listed = ", ".join(self._sessions) or "none"
            raise Refusal("INVALID_ARGUMENT", f"There is no session {session_id}. Sessions: {listed}.")
        return [session for session in self._sessions.values() if session_id in (None, session.id)]

    def _record(self, name: str, session_id: str | None, hold: Hold | None) -> None:
        for known in self._stored_holds(session_id):
            known.hold = hold
        self._store.save()
        self._journal.append("control", session_id or "", name)

    async def _hand_over(self, session: Session) -> None:
        await session.wait_settled()
        if session.hold:
            self._workers.release_desktop(session)
            session.provider.tell(HoldChanged(True))

    async def _keep_login(self, sessions: list[Session], profile: str) -> None:
        providers = [session.provider.current for session in sessions if session.provider.current]
        if len(providers) != 1:
            problem = "no held session has a browser" if not providers else "name the session whose login it is"
            raise Refusal("INVALID_ARGUMENT", f"The login was not kept and nothing was resumed: {problem}.")
        await providers[0].ask(KeepLogin(profile), type(None))
