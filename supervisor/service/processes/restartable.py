"""An actor that is started when it is needed, and started again after it has ended."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

from ....protocol.messages.common import ActorKind
from ....protocol.states import RestartPolicy
from .actor import Actor
from .spawner import Spawner

RESTART_POLICY = RestartPolicy()

T = TypeVar("T")
Hook = Callable[[Actor], Awaitable[None]]


class RestartableActor:
    """The next process starts only once the last one has been cleared away and `on_end` has returned."""

    def __init__(self, kind: ActorKind, spawner: Spawner, on_end: Hook | None = None) -> None:
        self._kind = kind
        self._spawner = spawner
        self._on_end = on_end
        self._actor: Actor | None = None
        self._is_prepared = False
        self._restarts = 0
        self._crashes: deque[float] = deque(maxlen=RESTART_POLICY.crashes_max)
        self._starting = trio.StrictFIFOLock()
        self._cleared = trio.Event()
        self._cleared.set()

    @property
    def is_running(self) -> bool:
        return bool(self._actor and self._actor.is_alive)

    @property
    def current(self) -> Actor | None:
        """The actor, if one is alive and prepared."""
        return self._actor if self.is_running and self._is_prepared else None

    async def get(self, prepare: Hook | None = None) -> Actor:
        """The actor, started and prepared if need be. Callers get it in the order they came."""
        async with self._starting:
            return self.current or await self._start(prepare)

    async def ask(self, message: object, answer_type: type[T]) -> T:
        return await (await self.get()).ask(message, answer_type)

    def tell(self, message: object) -> None:
        if self.current:
            self.current.channel.tell(message)

    def dismiss(self) -> None:
        if self._actor:
            self._actor.dismiss()

    async def _start(self, prepare: Hook | None) -> Actor:
        await self._cleared.wait()
        await trio.sleep(RESTART_POLICY.delay_s(self._kind, list(self._crashes), trio.current_time()))
        actor = self._actor = self._spawner.take(self._kind)
        actor.restarts = self._restarts
        self._is_prepared = False
        self._cleared = trio.Event()
        self._spawner.nursery.start_soon(self._wait_for_end, actor)
        try:
            await actor.wait_ready()
            if prepare:
                await prepare(actor)
        except BaseException:
            actor.dismiss()
            raise
        self._is_prepared = True
        return actor

    async def _wait_for_end(self, actor: Actor) -> None:
        await actor.ended.wait()
        if not actor.was_dismissed:
            self._restarts += 1
            self._crashes.append(trio.current_time())
        if self._on_end:
            await self._on_end(actor)
        self._cleared.set()
