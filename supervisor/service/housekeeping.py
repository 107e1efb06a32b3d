"""The periodic checks: they end what has expired or been idle too long, and keep the log short."""

import contextlib
import logging
import os
from dataclasses import dataclass, field

import trio

from ...protocol.home.paths import Home
from ...protocol.messages.broker import Lapse
from .broker import Broker
from .processes.spawner import Spawner
from .session import Session, Sessions
from .workers import Workers

CHECK_EVERY_S = 5
LONG_IDLE_S = 1800
LOG_BYTES_MAX = 8 * 2**20

log = logging.getLogger(__name__)


@dataclass
class Housekeeping:
    _home: Home
    _spawner: Spawner
    _sessions: Sessions
    _stopping: trio.Event
    _broker: Broker
    _workers: Workers
    _exits_when_idle: bool
    active_at: float = field(default_factory=trio.current_time)
    _pause: trio.CancelScope = field(default_factory=trio.CancelScope)

    def stay_warm(self) -> None:
        self._exits_when_idle = False
        self.active_at = trio.current_time()
        self._spawner.start_spares()

    def check_now(self) -> None:
        self._pause.cancel()

    async def run(self) -> None:
        while True:
            now = trio.current_time()
            pause_s = min(CHECK_EVERY_S, self._workers.expire_lease(now))
            for session in self._sessions.values():
                self.active_at = max(self.active_at, now if session.calls else session.active_at)
                pause_s = min(pause_s, self._expire_if_idle(session, now))
            is_long_idle = now - self.active_at >= LONG_IDLE_S
            spare = self._spawner.spare("browser-provider")
            if spare and (is_long_idle or not self._spawner.needs_spare(spare.kind)):
                spare.dismiss()
            if is_long_idle and self._exits_when_idle and not self._sessions:
                self._stopping.set()
            if not self._home.lock.exists() or not self._home.control_socket.exists():
                log.warning("stopping: the lock or the socket was deleted, so no client can find this service")
                self._stopping.set()
            with contextlib.suppress(OSError):
                if self._home.log.stat().st_size > LOG_BYTES_MAX:
                    os.truncate(self._home.log, 0)
            with trio.CancelScope() as self._pause:
                await trio.sleep(pause_s)

    def _expire_if_idle(self, session: Session, now: float) -> float:
        """Ends an idle session's grants and desktop lease. Returns the seconds after which to look again."""
        idle_ttl_s = session.info.settings.idle_ttl_seconds
        if session.calls or session.is_idle:
            return idle_ttl_s
        if (left_s := session.active_at + idle_ttl_s - now) > 0:
            return left_s
        session.is_idle = True
        self._broker.tell(Lapse(session.id))
        self._workers.release_desktop(session)
        return idle_ttl_s
