"""One MCP connection: its state, its actors and its active calls."""

import time

import trio

from ...protocol import states
from ...protocol.errors import Refusal
from ...protocol.messages.common import ActorKind, SessionInfo
from ...protocol.messages.link import HOST_KINDS
from ...protocol.messages.worker import HaltCall
from ...protocol.states import Event, Hold, State
from .changes import ChangeSignal
from .processes.actor import Actor
from .processes.restartable import RestartableActor
from .processes.spawner import Spawner

# A worker that has not answered a halt by then is killed, so that no input can follow a stop.
HALT_DEADLINE_S = 4
CLIENT_NAME_CHARS_MAX = 80


def service_stopping() -> Refusal:
    return Refusal("STOPPED", "The person is shutting the service down. Tell them where you are.")


class ActiveCall:
    """An admitted call, or a wait for a grant."""

    def __init__(self, number: int, front_call: int, tool: str, expires_at: float) -> None:
        self.number = number
        self.front_call = front_call  # the front's own number for it
        self.tool = tool
        self.expires_at = expires_at
        self.scope = trio.CancelScope(relative_deadline=max(0, expires_at - time.monotonic()))
        self.worker: Actor | None = None
        self.halted: Refusal | None = None
        self._started_at = time.monotonic()

    @property
    def elapsed_ms(self) -> int:
        return round((time.monotonic() - self._started_at) * 1000)

    def assign(self, worker: Actor) -> None:
        """From here on the worker keeps the deadline, and the scope only catches a worker that hangs."""
        self.worker = worker
        self.scope.deadline += HALT_DEADLINE_S

    def halt(self, reason: Refusal, is_abandoned: bool = False) -> None:
        self.halted = self.halted or reason
        if self.worker:
            self.worker.channel.tell(HaltCall(self.number, self.halted.code, self.halted.message, is_abandoned))
            self.scope.deadline = min(self.scope.deadline, trio.current_time() + HALT_DEADLINE_S)
        else:
            self.scope.cancel()


class Session:
    def __init__(self, info: SessionInfo, hold: Hold | None, spawner: Spawner, changes: ChangeSignal) -> None:
        self.info = info
        self.id = info.id
        self.times_held = 0
        self.state: State = hold or "ready"
        self.client = ""
        self.place = ""
        self.help: str | None = None
        self.relay: trio.SocketStream | None = None  # its control connection, until the client leaves
        self.awaits_handback = False
        self.is_idle = False  # for so long that its grants have ended
        self.started_at = time.time()
        self.active_at = trio.current_time()
        self.calls: dict[int, ActiveCall] = {}
        self.ref_prefixes: set[str] = set()
        self.restart_notes: dict[ActorKind, str] = {}  # for the next reply from that kind of worker
        self.front = RestartableActor("mcp-front", spawner)
        self.provider = RestartableActor("browser-provider", spawner, self.note_crash)
        self._changes = changes

    @property
    def hold(self) -> Hold | None:
        return states.HOLDS[self.state]

    def set_client_name(self, name: str) -> None:
        self.client = name[:CLIENT_NAME_CHARS_MAX]
        self._changes.notify()

    def apply(self, event: Event) -> None:
        self.state = states.next_state(self.state, event)
        if self.hold:
            self.times_held += 1
            self.halt_calls(states.refusal_for(self.hold))
        self._settle()

    def halt_calls(self, reason: Refusal) -> None:
        for call in self.calls.values():
            call.halt(reason)

    def start_call(self, call: ActiveCall) -> None:
        self.calls[call.number] = call
        self.is_idle = False
        self._changes.notify()

    def finish_call(self, call: ActiveCall) -> None:
        del self.calls[call.number]
        self.active_at = trio.current_time()
        self._settle()

    async def wait_settled(self) -> None:
        """If a stop or takeover is waiting for calls to end, wait with it."""
        await self._changes.wait_until(lambda: "settled" not in states.TRANSITIONS[self.state])

    async def note_crash(self, actor: Actor) -> None:
        if not actor.was_dismissed and actor.session_id:
            self.note_restart(actor.kind, f"The {actor.kind} was restarted after a crash")

    def note_restart(self, kind: ActorKind, cause: str) -> None:
        if kind == "desktop-driver":
            lost = "its refs and observations are gone"
        elif self.info.settings.backend in HOST_KINDS:
            lost = "refs are gone, and tabs that are still open have new numbers"
        else:
            lost = "any earlier tabs, refs and logins that were not kept are gone"
        self.restart_notes[kind] = f"{cause}: {lost}."

    def _settle(self) -> None:
        if not self.calls and "settled" in states.TRANSITIONS[self.state]:
            self.state = states.next_state(self.state, "settled")
        self._changes.notify()


Sessions = dict[str, Session]  # by id
