"""One actor process. A single task owns it from spawn to reap, so there is one place where it is cleaned up."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import trio

from ..protocol.errors import Refusal
from ..protocol.home.paths import Home
from ..protocol.messages.common import ActorKind, Ready
from ..protocol.messages.worker import AdoptProcess
from ..protocol.system.channel import Channel, ChannelClosed
from .children import CHILDREN
from .footprint import Footprint
from .pulse import Monitor

if TYPE_CHECKING:
    from .session import Session

# A browser whose owner has gone closes by itself, and writes out its cookies as it does.
GROUP_EXIT_S = 1
# Anything else that an actor needs comes from its own client.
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
        self.session: Session | None = None
        self.is_spare = False
        self.is_ready = False
        self.restarts = 0
        self.was_dismissed = False
        self.exited_cleanly = False
        self.footprint = Footprint(home, kind, number)
        self.ended = trio.Event()
        self._home = home
        self._child = CHILDREN[kind]
        self._started = trio.Event()
        self._start_problem = f"see {home.log}"
        own_end, self._child_end = socket.socketpair()
        self.channel = Channel(own_end)
        self._monitor = Monitor(self.channel)

    @property
    def is_alive(self) -> bool:
        return not self.channel.is_closed

    async def wait_ready(self) -> None:
        with trio.move_on_after(self._child.ready_s):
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
        self.footprint.kill_groups()
        self.channel.close()

    async def live(self, route: Route, changed: Callable[[], None], leaving: Callable[[], None]) -> None:
        """`leaving` is called once it is of no more use, before its processes and files are cleared."""

        async def handle(message: Any) -> Any:
            if isinstance(message, Ready):
                self.is_ready = True
                self._started.set()
                changed()
                await self._monitor.wait_frozen(lambda: self._child.has_own_socket and not self.is_spare)
                log.warning("the %s (pid %s) does not answer", self.kind, self.pid)
                self.kill()
            elif isinstance(message, AdoptProcess):
                self.footprint.add_group(message.pid)
            else:
                return await route(self, message)
            return None

        process = None
        try:
            with trio.CancelScope(shield=True):
                process = await self._spawn()
            await self.channel.run(self._child.outbox, handle)
            leaving()
        finally:
            self.channel.close()
            self._started.set()
            with trio.CancelScope(shield=True):
                if process:
                    await self._reap(process)
                await self.footprint.remove_files()
            self.ended.set()

    async def _spawn(self) -> trio.Process | None:
        environ = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        module = f"{__name__.partition('.')[0]}.actors.{self._child.package}"
        with self._child_end:
            try:
                self.footprint.create()
                process = await trio.lowlevel.open_process(
                    [sys.executable, "-P", "-m", module, str(self._child_end.fileno())],
                    cwd=self.footprint.profile,
                    env=environ | {"REINS_HOME": str(self._home.root), "TMPDIR": str(self.footprint.temp)},
                    stdin=subprocess.DEVNULL,
                    stdout=sys.stderr,
                    pass_fds=[self._child_end.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                self._start_problem = str(error)
                return None
        self.pid = process.pid
        self.footprint.add_group(process.pid)
        return process

    async def _reap(self, process: trio.Process) -> None:
        """It has been asked by now: wait, kill, reap."""
        with trio.move_on_after(self._child.grace_s if self.is_ready else 0):
            await process.wait()
            with trio.move_on_after(GROUP_EXIT_S):
                await self.footprint.wait_for_groups()
        self.footprint.kill_groups()
        process.kill()
        self.exited_cleanly = await process.wait() == 0
        if not self.was_dismissed:
            log.warning("the %s (pid %d) crashed with status %s", self.kind, process.pid, process.returncode)
