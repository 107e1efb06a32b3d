"""Runs the console once it is wanted, and gives it the status and the sessions' browsers."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from msgspec import Raw

from ...protocol.errors import Refusal
from ...protocol.messages.console import Listen, StatusChanged, ToBrowser
from ...protocol.messages.control import Status
from ...protocol.messages.provider import PersonInput
from .changes import ChangeSignal
from .processes.actor import Actor
from .processes.restartable import RestartableActor
from .processes.spawner import Spawner
from .session import Sessions


@dataclass
class Console:
    _spawner: Spawner
    _sessions: Sessions
    _changes: ChangeSignal
    _status: Callable[[], Status]
    _forbid_port: Callable[[int], None]
    _is_watched: bool = False

    def __post_init__(self) -> None:
        self._actor = RestartableActor("console", self._spawner)

    async def url(self) -> str:
        return await (await self._actor.get(self._prepare)).ask(Listen(), str)

    def set_watched(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        self._changes.notify()

    async def pass_to_browser(self, message: ToBrowser) -> Raw | None:
        session = self._sessions.get(message.session)
        if isinstance(message.request, PersonInput) and not (session and session.state == "taken_over"):
            raise Refusal("INVALID_ARGUMENT", "Take the session over before using its page.")
        provider = session and session.provider.current
        return await provider.ask(message.request, Raw) if provider else None

    async def _prepare(self, console: Actor) -> None:
        self._is_watched = False
        self._forbid_port(urlsplit(await console.ask(Listen(), str)).port or 0)
        self._spawner.nursery.start_soon(self._send_statuses, console)

    async def _send_statuses(self, console: Actor) -> None:
        async for _ in self._changes.watch(lambda: console.is_alive):
            if self._is_watched:
                console.channel.tell(StatusChanged(self._status()))
