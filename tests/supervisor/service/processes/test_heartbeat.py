"""When an actor is asked for a heartbeat, on a mock clock."""

import pytest
import trio

from reins.supervisor.service.processes.heartbeat import HeartbeatMonitor


class FakeChannel:
    def __init__(self, freezes_at):
        self.freezes_at = freezes_at
        self.answered = 0

    async def ask(self, message, answer_type):
        if trio.current_time() >= self.freezes_at:
            await trio.sleep_forever()
        self.answered += 1


async def test_an_actor_that_nobody_waits_on_is_seldom_woken_but_still_found_frozen(autojump_clock):
    channel = FakeChannel(freezes_at=61)
    await HeartbeatMonitor(channel).wait_frozen(lambda: False)
    assert (channel.answered, trio.current_time()) == (5, 85)


@pytest.mark.parametrize("is_seen", [True, False])
@pytest.mark.parametrize(("called_at", "freezes_at"), [(3, 1), (3, 3), (14.5, 14.5), (15, 15.1), (3, 40.1), (16, 0.1)])
async def test_a_caller_waits_on_a_frozen_actor_for_12_s_at_most(
    nursery, autojump_clock, is_seen, called_at, freezes_at
):
    monitor = HeartbeatMonitor(FakeChannel(freezes_at))

    async def call():
        await trio.sleep(called_at)
        with monitor.waiting():
            await trio.sleep_forever()

    if is_seen:
        nursery.start_soon(call)
    await monitor.wait_frozen(lambda: not is_seen)
    assert freezes_at + 10 <= trio.current_time() <= max(called_at, freezes_at) + 12
