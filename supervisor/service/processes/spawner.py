"""Starts actors, and keeps spares of the kinds that are slow to start."""

import itertools
import random
from collections.abc import Callable

import trio

from ....protocol.home.paths import Home
from ....protocol.messages.common import ActorKind
from ..changes import ChangeSignal
from .actor import Actor, Route

SPARE_KINDS: tuple[ActorKind, ...] = ("mcp-front", "browser-provider")
# A new spare takes a core for a second, which would slow the first page of the session that took the last one.
NEXT_SPARE_DELAY_S = 2


class Spawner:
    def __init__(
        self, home: Home, nursery: trio.Nursery, changes: ChangeSignal, needs_spare: Callable[[str], bool], route: Route
    ) -> None:
        self.actors: list[Actor] = []
        self.nursery = nursery
        self.needs_spare = needs_spare
        self._home = home
        self._numbers = itertools.count(random.randrange(10**6))  # avoids an earlier service's folder names
        self._route = route
        self._changes = changes
        self._is_closed = False

    @property
    def is_warm(self) -> bool:
        return all((spare := self.spare(kind)) and spare.is_ready for kind in filter(self.needs_spare, SPARE_KINDS))

    def spare(self, kind: ActorKind) -> Actor | None:
        return next((actor for actor in self.actors if actor.kind == kind and actor.is_spare and actor.is_alive), None)

    def take(self, kind: ActorKind) -> Actor:
        """An actor that has never served; it may still be starting."""
        actor = self.spare(kind) or self._start(kind)
        actor.is_spare = False
        if kind in SPARE_KINDS:
            self.nursery.start_soon(self._start_spares_later)
        self._changes.notify()
        return actor

    def start_spares(self, kinds: tuple[ActorKind, ...] = SPARE_KINDS) -> None:
        for kind in kinds:
            if not self._is_closed and not self.spare(kind) and self.needs_spare(kind):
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
        self.nursery.start_soon(self._run, actor)
        return actor

    async def _run(self, actor: Actor) -> None:
        def start_successor() -> None:
            if actor.kind == "browser-provider" and actor.session_id:
                self.start_spares((actor.kind,))

        await actor.run(self._route, self._changes.notify, start_successor)
        self.actors.remove(actor)
        self._changes.notify()
        # One that never got ready would only fail again; the next session reports why.
        if actor.is_spare and actor.is_ready and not actor.was_dismissed:
            await self._start_spares_later()

    async def _start_spares_later(self) -> None:
        await trio.sleep(NEXT_SPARE_DELAY_S)
        self.start_spares()
