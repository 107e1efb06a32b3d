"""Playwright needs asyncio, so Trio runs as a guest on an asyncio loop. They share one thread: a Playwright event
handler may set a Trio event or cancel a scope, but must not await Trio."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Generic, ParamSpec, TypeVar

import trio
from playwright.async_api import Error

from .errors import typed

T = TypeVar("T")
P = ParamSpec("P")

_running: set["asyncio.Future[Any]"] = set()  # asyncio holds its tasks only weakly


def run(main: Callable[..., Awaitable[T]], *arguments: Any) -> T:
    async def host() -> T:
        loop = asyncio.get_running_loop()
        ended: asyncio.Future[Any] = loop.create_future()
        trio.lowlevel.start_guest_run(
            main,
            *arguments,
            run_sync_soon_threadsafe=loop.call_soon_threadsafe,
            run_sync_soon_not_threadsafe=loop.call_soon,
            done_callback=ended.set_result,
            host_uses_signal_set_wakeup_fd=True,
        )
        result: T = (await ended).unwrap()
        return result

    return asyncio.run(host())


class Sent(Generic[T]):
    """A Playwright call that has begun. Calls go out in the order begun, and a failure that nobody reads is dropped."""

    def __init__(self, work: Awaitable[T], on_done: Callable[[], object] | None = None) -> None:
        self._future = asyncio.ensure_future(work)
        self._done = trio.Event()
        self._on_done = on_done
        _running.add(self._future)
        self._future.add_done_callback(self._finish)

    @property
    def is_done(self) -> bool:
        return self._future.done()

    async def result(self) -> T:
        """Cancelling only stops the waiting: what was sent cannot be recalled, and half a press would hold a key."""
        if not self.is_done:
            await self._done.wait()
        try:
            return self._future.result()
        except Error as error:
            raise typed(error) from None

    def _finish(self, future: "asyncio.Future[T]") -> None:
        _running.discard(future)
        if not future.cancelled():
            future.exception()
        self._done.set()
        if self._on_done:
            self._on_done()


async def wait(work: Awaitable[T]) -> T:
    """Await a Playwright call from Trio."""
    return await Sent(work).result()


async def wait_all(calls: Iterable[Awaitable[object]]) -> None:
    """Send them in order and in one round trip, so that no stop can come between them."""
    for sent in [Sent(call) for call in calls]:
        await sent.result()


class Listeners(list[Callable[P, object]]):
    """Those who want to hear of one kind of event. They run in a Playwright event handler."""

    def tell(self, *arguments: P.args, **keywords: P.kwargs) -> None:
        for listener in self:
            listener(*arguments, **keywords)
