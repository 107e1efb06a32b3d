"""Lets one part of the service wait for another part to change something, without knowing that part."""

from collections.abc import AsyncIterator, Callable

import trio

REPORT_PAUSE_S = 0.05  # so that a burst of changes gives one report


class ChangeSignal:
    def __init__(self) -> None:
        self.next = trio.Event()

    def notify(self) -> None:
        self.next.set()
        self.next = trio.Event()

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self.next.wait()

    async def watch(self, is_wanted: Callable[[], bool]) -> AsyncIterator[None]:
        """Yields at once, and again after each burst of changes."""
        while is_wanted():
            change = self.next
            yield
            await change.wait()
            await trio.sleep(REPORT_PAUSE_S)
