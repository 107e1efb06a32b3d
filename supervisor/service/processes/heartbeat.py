"""Telling a frozen actor from a quiet one, without waking an idle service more than that takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import trio

from ....protocol.messages.common import Heartbeat
from ....protocol.system.channel import Channel

BEAT_EVERY_S = 2
BEATS_MISSED_MAX = 5
REST_S = 15  # between the heartbeats of an actor that nobody waits on


class HeartbeatMonitor:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._waiters = 0
        self._resting = trio.CancelScope()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._waiters += 1
        self._resting.cancel()
        try:
            yield
        finally:
            self._waiters -= 1

    async def wait_frozen(self, has_unseen_callers: Callable[[], bool]) -> None:
        """Counts misses, not seconds, so that waking from sleep does not look like a frozen actor."""
        missed = 0
        while missed < BEATS_MISSED_MAX:
            missed += 1
            with trio.move_on_after(BEAT_EVERY_S) as beat:
                await self._channel.ask(Heartbeat(), type(None))
                missed = 0
                if self._waiters or has_unseen_callers():
                    await trio.sleep_forever()
            if not beat.cancelled_caught:
                await self._rest()

    async def _rest(self) -> None:
        with trio.CancelScope() as self._resting:
            await trio.sleep(REST_S)
            return
        await trio.sleep(BEAT_EVERY_S)  # a heartbeat just now would compete with the step that ended the rest
