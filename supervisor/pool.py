"""Starting actors: spares that hide start-up time, and slots that replace a crashed actor."""

import itertools
import random
from collections import deque
from collections.abc import Awaitable, Callable

import trio

from ..protocol.home.paths import Home
from ..protocol.messages.common import ActorKind
from ..protocol.states import RestartPolicy
from .actor import Actor, Route

SPARE_KINDS: tuple[ActorKind, ...] = ("mcp-front", "browser-provider")
# A new spare takes a core for a second, which would slow the first page of the session that took the last one.
REFILL_DELAY_S = 2
RESTART_POLICY = RestartPolicy()


class Pool:
    def __init__(
        self,
        home: Home,
        nursery: trio.Nursery,
        route: Route,
        changed: Callable[[], None],
        needs_spare: Callable[[ActorKind], bool],
    ) -> None:
        self.actors: list[Actor] = []
        self.nursery = nursery
        self._home = home
        self._numbers = itertools.count(random.randrange(10**6))  # not a name that an earlier service still has
        self._route = route
        self._changed = changed
        self._needs_spare = needs_spare
        self._is_closed = False

    @property
    def is_warm(self) -> bool:
        return all((spare := self.spare(kind)) and spare.is_ready for kind in filter(self._needs_spare, SPARE_KINDS))

    def spare(self, kind: ActorKind) -> Actor | None:
        return next((actor for actor in self.actors if actor.kind == kind and actor.is_spare and actor.is_alive), None)

    def take(self, kind: ActorKind) -> Actor:
        """An actor that has never served; it may still be starting."""
        actor = self.spare(kind) or self._start(kind)
        actor.is_spare = False
        if kind in SPARE_KINDS:
            self.nursery.start_soon(self._refill_later, REFILL_DELAY_S)
        self._changed()
        return actor

    def refill(self, kinds: tuple[ActorKind, ...] = SPARE_KINDS) -> None:
        for kind in kinds:
            if not self._is_closed and not self.spare(kind) and self._needs_spare(kind):
                self._start(kind).is_spare = True

    async def close(self) -> None:
        self._is_closed = True
        while self.actors:
            for actor in reversed(self.actors):
                actor.dismiss()
            await self.actors[0].ended.wait()

    def _start(self, kind: ActorKind) -> Actor:
        actor = Actor(kind, self._home, next(self._numbers))
        self.actors.append(actor)
        self.nursery.start_soon(self._own, actor)
        return actor

    async def _own(self, actor: Actor) -> None:
        def start_successor() -> None:
            if actor.kind == "browser-provider" and actor.session:
                self.refill((actor.kind,))

        await actor.live(self._route, self._changed, start_successor)
        self.actors.remove(actor)
        self._changed()
        # One that never got ready would only fail again; the next session reports why.
        if actor.is_spare and actor.is_ready and not actor.was_dismissed:
            await self._refill_later(REFILL_DELAY_S)

    async def _refill_later(self, delay_s: float) -> None:
        await trio.sleep(delay_s)
        self.refill()


async def _nothing(actor: Actor) -> None:
    pass


class Slot:
    """The place of one actor. Its successor starts only once it has been cleared away."""

    def __init__(self, kind: ActorKind, pool: Pool, after: Callable[[Actor], Awaitable[None]] = _nothing) -> None:
        self.kind = kind
        self._pool = pool
        self._after = after
        self._actor: Actor | None = None
        self._is_prepared = False
        self._restarts = 0
        self._crashes: deque[float] = deque(maxlen=RESTART_POLICY.crashes_max)
        self._filling = trio.StrictFIFOLock()
        self._vacant = trio.Event()
        self._vacant.set()

    @property
    def is_filled(self) -> bool:
        return bool(self._actor and self._actor.is_alive)

    @property
    def actor(self) -> Actor | None:
        """The actor, if one is alive and prepared."""
        return self._actor if self.is_filled and self._is_prepared else None

    async def get(self, prepare: Callable[[Actor], Awaitable[None]] = _nothing) -> Actor:
        """The actor, started and prepared if need be. Callers get it in the order they came."""
        async with self._filling:
            return self.actor or await self._fill(prepare)

    def dismiss(self) -> None:
        if self._actor:
            self._actor.dismiss()

    def tell(self, message: object) -> None:
        if self.actor:
            self.actor.channel.tell(message)

    async def _fill(self, prepare: Callable[[Actor], Awaitable[None]]) -> Actor:
        await self._vacant.wait()
        await trio.sleep(RESTART_POLICY.delay_s(self.kind, list(self._crashes), trio.current_time()))
        actor = self._actor = self._pool.take(self.kind)
        actor.restarts = self._restarts
        self._is_prepared = False
        self._vacant = trio.Event()
        self._pool.nursery.start_soon(self._watch, actor)
        try:
            await actor.wait_ready()
            await prepare(actor)
        except BaseException:
            actor.dismiss()
            raise
        self._is_prepared = True
        return actor

    async def _watch(self, actor: Actor) -> None:
        await actor.ended.wait()
        if not actor.was_dismissed:
            self._restarts += 1
            self._crashes.append(trio.current_time())
        await self._after(actor)
        self._vacant.set()
