"""The restart policy, on a mock clock with fake children."""

import pytest
import trio

from reins.protocol.errors import Refusal
from reins.supervisor.service.processes.restartable import RestartableActor


class FakeActor:
    def __init__(self):
        self.ended = trio.Event()
        self.is_alive = True
        self.was_dismissed = False

    async def wait_ready(self):
        await trio.sleep(0)

    def crash(self):
        self.is_alive = False
        self.ended.set()

    def dismiss(self):
        self.was_dismissed = True
        self.crash()


class FakeSpawner:
    def __init__(self, nursery):
        self.nursery = nursery
        self.started = []

    def take(self, kind):
        self.started.append(FakeActor())
        return self.started[-1]


async def test_crashes_back_off_are_limited_and_are_forgiven(nursery, autojump_clock):
    restartable = RestartableActor("browser-provider", FakeSpawner(nursery))
    started_at = []
    for restarts in range(8):
        actor = await restartable.get()
        assert actor.restarts == restarts
        started_at.append(round(trio.current_time(), 1))
        actor.crash()
    assert started_at == [0, 0, 0, 0.1, 0.3, 0.7, 1.5, 3.1]
    with pytest.raises(Refusal, match="crashed 8 times"):
        await restartable.get()
    await trio.sleep(60)
    assert (await restartable.get()).is_alive


async def test_a_start_that_fails_halfway_is_undone(nursery, autojump_clock):
    spawner = FakeSpawner(nursery)
    restartable = RestartableActor("browser-provider", spawner)
    with trio.move_on_after(1):
        await restartable.get(lambda actor: trio.sleep_forever())
    assert (restartable.current, spawner.started[0].was_dismissed) == (None, True)
    assert (await restartable.get()).restarts == 0


async def test_callers_that_race_share_one_actor(nursery, autojump_clock):
    spawner = FakeSpawner(nursery)
    restartable = RestartableActor("grant-broker", spawner)
    async with trio.open_nursery() as callers:
        for _ in range(5):
            callers.start_soon(restartable.get, lambda actor: trio.sleep(1))
    assert len(spawner.started) == 1
