"""Playwright needs asyncio, so Trio runs as a guest on an asyncio loop. They share one thread: a Playwright event
handler may set a Trio event or cancel a scope, but must not await Trio."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import psutil
import trio

T = TypeVar("T")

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


def start(work: Awaitable[T]) -> "asyncio.Future[T]":
    """Begin a Playwright call without waiting. Calls go out in the order started; an unread failure is dropped."""
    future = asyncio.ensure_future(work)
    _running.add(future)
    future.add_done_callback(_forget)
    return future


def _forget(future: "asyncio.Future[Any]") -> None:
    _running.discard(future)
    if not future.cancelled():
        future.exception()


async def wait(work: Awaitable[T]) -> T:
    """Await a Playwright call from Trio. Cancelling only stops the waiting: what was sent cannot be recalled, and a
    key press cut in half would leave the key held."""
    future = start(work)
    done = trio.Event()
    future.add_done_callback(lambda _: done.set())
    await done.wait()
    return future.result()


async def wait_all(calls: Iterable[Awaitable[object]]) -> None:
    """Send them in order and in one round trip, so that no stop can come between them."""
    for sent in [start(call) for call in calls]:
        await wait(sent)


@cache
def _drivers() -> list[psutil.Process]:
    return psutil.Process().children()


def exit_if_driver_died() -> None:
    """Without Playwright's own process this actor can do nothing; the supervisor replaces it and says what was lost."""
    for process in _drivers():
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                return
    os._exit(1)
