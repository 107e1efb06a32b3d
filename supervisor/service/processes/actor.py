"""One actor process. A single task owns it from spawn to reap, so there is one place where it is cleaned up."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import trio

from ....protocol.errors import Refusal
from ....protocol.home.paths import Home
from ....protocol.messages import broker, console, desktop, front, link, provider
from ....protocol.messages.common import ActorKind, Ready
from ....protocol.messages.worker import AdoptProcess
from ....protocol.system.channel import Channel, ChannelClosed
from .heartbeat import HeartbeatMonitor
from .resources import ActorResources

# The only messages that are accepted from each kind's channel.
_OUTBOXES: dict[ActorKind, Any] = {
    "grant-broker": broker.Outbox,
    "mcp-front": front.Outbox,
    "browser-provider": provider.Outbox,
    "desktop-driver": desktop.Outbox,
    "browser-link": link.Outbox,
    "console": console.Outbox,
}
# A caller can be waiting on these without the supervisor knowing.
_HAVE_OWN_SOCKET = ("mcp-front", "browser-link", "console")

READY_DEADLINE_S = 30
EXIT_GRACE_S = 2.5
# A browser whose owner has gone closes by itself, and writes out its cookies as it does.
GROUP_EXIT_S = 1
# Prefixes of the variables that an actor inherits. Anything else that it needs comes from its own client.
_INHERITED = (
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_",
    "TZ",
    "PYTHON",
    "SSL_CERT_",
    "XDG_CACHE_HOME",
    "PLAYWRIGHT_BROWSERS_PATH",
)

T = TypeVar("T")
Route = Callable[["Actor", Any], Awaitable[Any]]

log = logging.getLogger(__name__)


class Actor:
    def __init__(self, kind: ActorKind, home: Home, number: int) -> None:
        self.kind = kind
        self.pid: int | None = None
        self.session_id: str | None = None  # None for shared actors and spares
        self.is_spare = False
        self.is_ready = False
        self.restarts = 0
        self.was_dismissed = False
        self.exited_cleanly = False
        self.resources = ActorResources(home, kind, number)
        self.ended = trio.Event()
        self._home = home
        self._started = trio.Event()
        self._start_problem = f"see {home.log}"
        own_end, self._child_end = socket.socketpair()
        self.channel = Channel(own_end)
        self._monitor = HeartbeatMonitor(self.channel)

    @property
    def is_alive(self) -> bool:
        return not self.channel.is_closed

    async def wait_ready(self) -> None:
        with trio.move_on_after(READY_DEADLINE_S):
            await self._started.wait()
        if not (self.is_ready and self.is_alive):
            self.kill()
            raise Refusal("ACTOR_CRASHED", f"The {self.kind} did not start: {self._start_problem}. Try again.")

    async def request(self, message: object, answer_type: type[T]) -> T:
        """Raises ChannelClosed if the actor dies or freezes first."""
        with self._monitor.waiting():
            return await self.channel.ask(message, answer_type)

    async def ask(self, message: object, answer_type: type[T]) -> T:
        """For requests that send no input to a page or an application."""
        try:
            return await self.request(message, answer_type)
        except ChannelClosed:
            raise Refusal("ACTOR_CRASHED", f"The {self.kind} ended before it answered. Try again.") from None

    def dismiss(self) -> None:
        """Closing its channel asks an actor to exit."""
        self.was_dismissed = self.was_dismissed or self.is_alive
        self.channel.close()

    def kill(self) -> None:
        self.resources.kill_groups()
        self.channel.close()

    async def run(self, route: Route, on_ready: Callable[[], None], on_closed: Callable[[], None]) -> None:
        """`on_closed` is called once its channel has closed, before its processes and files are cleared."""

        async def handle(message: Any) -> Any:
            if isinstance(message, Ready):
                self.is_ready = True
                self._started.set()
                on_ready()
                await self._monitor.wait_frozen(lambda: self.kind in _HAVE_OWN_SOCKET and not self.is_spare)
                log.warning("the %s (pid %s) does not answer", self.kind, self.pid)
                self.kill()
            elif isinstance(message, AdoptProcess):
                self.resources.add_group(message.pid)
            else:
                return await route(self, message)
            return None

        process = None
        try:
            with trio.CancelScope(shield=True):
                process = await self._spawn()
            await self.channel.run(_OUTBOXES[self.kind], handle)
            on_closed()
        finally:
            self.channel.close()
            self._started.set()
            with trio.CancelScope(shield=True):
                if process:
                    await self._reap(process)
                await self.resources.remove_files()
            self.ended.set()

    async def _spawn(self) -> trio.Process | None:
        environ = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        module = f"{__name__.partition('.')[0]}.actors.{self.kind.replace('-', '_')}"
        with self._child_end:
            try:
                self.resources.create()
                process = await trio.lowlevel.open_process(
                    [sys.executable, "-P", "-m", module, str(self._child_end.fileno())],
                    cwd=self.resources.profile,
                    env=environ | {"REINS_HOME": str(self._home.root), "TMPDIR": str(self.resources.temp)},
                    stdin=subprocess.DEVNULL,
                    stdout=sys.stderr,
                    pass_fds=[self._child_end.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                self._start_problem = str(error)
                return None
        self.pid = process.pid
        self.resources.add_group(process.pid)
        return process

    async def _reap(self, process: trio.Process) -> None:
        """Its channel is closed, so it should exit. Wait for that, then kill what is left."""
        with trio.move_on_after(EXIT_GRACE_S if self.is_ready else 0):
            await process.wait()
            with trio.move_on_after(GROUP_EXIT_S):
                await self.resources.wait_for_groups()
        self.resources.kill_groups()
        process.kill()
        self.exited_cleanly = await process.wait() == 0
        if not self.was_dismissed:
            log.warning("the %s (pid %d) crashed with status %s", self.kind, process.pid, process.returncode)
