"""One MCP connection: its state, its actors and its calls in flight."""

import time
from collections.abc import Callable

import trio

from ..protocol import states
from ..protocol.errors import Refusal
from ..protocol.messages.common import ActorKind, SessionInfo
from ..protocol.messages.link import HOST_KINDS
from ..protocol.messages.worker import HaltCall
from ..protocol.states import Event, Hold, State
from .actor import Actor
from .pool import Pool, Slot

# A worker that has not answered a halt by then is killed, so that no input can follow a stop.
HALT_DEADLINE_S = 4


class Flight:
    """An admitted call, or a wait for a grant."""

    def __init__(self, number: int, front_call: int, tool: str, expires_at: float) -> None:
        self.number = number
        self.front_call = front_call
        self.tool = tool
        self.expires_at = expires_at
        self.scope = trio.CancelScope(relative_deadline=max(0, expires_at - time.monotonic()))
        self.worker: Actor | None = None
        self.halted: Refusal | None = None

    def hand_to(self, worker: Actor) -> None:
        """From here on the worker keeps the deadline, and the scope is only the backstop."""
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
    def __init__(self, info: SessionInfo, hold: Hold | None, pool: Pool, changed: Callable[[], None]) -> None:
        self.info = info
        self.id = info.id
        self.times_held = 0
        self.state: State = hold or "ready"
        self.client = ""
        self.place = ""
        self.help: str | None = None
        self.relay: trio.SocketStream | None = None  # its control connection, until the client leaves
        self.awaits_handback = False
        self.has_lapsed = False
        self.started_at = time.time()
        self.active_at = trio.current_time()
        self.flights: dict[int, Flight] = {}
        self.ref_prefixes: set[str] = set()
        self.losses: dict[ActorKind, str] = {}  # for the next reply from that kind of worker
        self.front = Slot("mcp-front", pool)
        self.provider = Slot("browser-provider", pool, self.note_loss)
        self._changed = changed
        self._moved = trio.Event()

    @property
    def hold(self) -> Hold | None:
        return states.HOLDS[self.state]

    def move(self, event: Event) -> None:
        self.state = states.step(self.state, event)
        if self.hold:
            self.times_held += 1
            self.halt_flights(states.held(self.hold))
        self._settle()

    def halt_flights(self, reason: Refusal) -> None:
        for flight in self.flights.values():
            flight.halt(reason)

    def board(self, flight: Flight) -> None:
        self.flights[flight.number] = flight
        self.has_lapsed = False
        self._changed()

    def land(self, flight: Flight) -> None:
        del self.flights[flight.number]
        self.active_at = trio.current_time()
        self._settle()

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """`condition` may depend on the state and the flights."""
        while not condition():
            await self._moved.wait()

    async def wait_settled(self) -> None:
        await self.wait_until(lambda: "settled" not in states.MOVES[self.state])

    async def note_loss(self, actor: Actor) -> None:
        if not actor.was_dismissed and actor.session is self:
            self.record_loss(actor.kind, f"The {actor.kind} was restarted after a crash")

    def record_loss(self, kind: ActorKind, cause: str) -> None:
        if kind == "desktop-driver":
            lost = "its refs and observations are gone"
        elif self.info.settings.backend in HOST_KINDS:
            lost = "refs are gone, and tabs that are still open have new numbers"
        else:
            lost = "any earlier tabs, refs and logins that were not kept are gone"
        self.losses[kind] = f"{cause}: {lost}."

    def _settle(self) -> None:
        if not self.flights and "settled" in states.MOVES[self.state]:
            self.state = states.step(self.state, "settled")
        self._moved.set()
        self._moved = trio.Event()
        self._changed()
