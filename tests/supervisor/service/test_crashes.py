import contextlib

import pytest
import trio

from reins.protocol.system.lines import listen_unix
from tests.support.processes import are_gone, browser_of, family, folders_of, freeze, kill, relays_of, renderers_of
from tests.support.service import eventually, in_flight
from tests.support.wire import open_wire


def victim(reins, agent, kind):
    return reins.status()["pid"] if kind == "supervisor" else reins.pid(kind, agent)


@pytest.mark.parametrize("mode", [pytest.param("legacy", marks=pytest.mark.slow), "auto"])
async def test_each_kill_fails_the_call_truthfully_and_the_connection_goes_on(own_reins, counter, mode):
    async with own_reins.connect(mode=mode) as agent:
        session = own_reins.session(agent)["id"]
        seen_refs = set()
        for kind, tab in (("browser-provider", 2), ("mcp-front", 2), ("supervisor", 3)):
            button = await counter.open(agent, kind)
            assert button not in seen_refs
            seen_refs.add(button)
            doomed = family(pid := victim(own_reins, agent, kind))
            counter.answering.clear()
            async with in_flight(agent, "click", ref=button) as answers:
                await eventually(lambda: counter.count(kind))  # noqa: B023
                kill(pid)
            await eventually(lambda: are_gone([pid]))
            counter.answering.set()
            assert (answers[0].code, answers[0].error["outcome"]) == ("ACTOR_CRASHED", "uncertain")

            if kind == "mcp-front":
                assert (await agent.call("click", ref=button)).code in ("OBSERVE_FIRST", "STALE_REF")
            after = await agent.ok("navigate", url=counter.url(kind))
            assert ("was restarted" in after.text) == (kind != "mcp-front")
            assert f"tab {tab} · Counter" in after.text
            await agent.fails("NO_ACTIVE_TAB", "navigate", tabId=tab - 1, url=counter.url(kind))
            await agent.fails("STALE_REF", "click", ref=button)
            await agent.ok("click", ref=after.ref('button "Count"'))
            assert counter.count(kind) == 2
            await eventually(lambda: are_gone(doomed))  # noqa: B023
        assert own_reins.session(agent)["id"] == session
    assert "uncertain (no end recorded)" in own_reins.cli("log").stdout


async def test_the_call_after_a_crash_works_though_the_relay_hears_of_it_last(own_reins, counter, nursery):
    own_reins.cli("service", "start")
    control = own_reins.home.control_socket
    moved = control.rename(control.with_name("moved"))

    async def copy(source, sink):
        with contextlib.suppress(trio.BrokenResourceError):
            async for data in source:
                await sink.send_all(data)

    async def forward_and_close_late(listener):
        async with listener:
            relay = await listener.accept()
        async with relay, await trio.open_unix_socket(moved) as service, trio.open_nursery() as copying:
            copying.start_soon(copy, relay, service)
            await copy(service, relay)
            copying.cancel_scope.relative_deadline = 1

    nursery.start_soon(forward_and_close_late, await listen_unix(control))
    async with own_reins.connect() as agent:
        button = await counter.open(agent, "ann")
        counter.answering.clear()
        async with in_flight(agent, "click", ref=button) as answers:
            await eventually(lambda: counter.count("ann"))
            kill(own_reins.status()["pid"])
        assert (answers[0].code, answers[0].error["outcome"]) == ("ACTOR_CRASHED", "uncertain")
        assert "was restarted" in (await agent.ok("navigate", url=counter.url("ann"))).text


@pytest.mark.slow
async def test_a_crash_touches_no_other_session(reins, counter):
    async with reins.connect() as first, reins.connect() as second:
        await counter.open(first, "first")
        button = await counter.open(second, "second")
        provider = reins.pid("browser-provider", first)
        folders = folders_of(provider)
        async with in_flight(first, "wait_for", text="never") as answers:
            await eventually(lambda: reins.session(first)["running"])
            kill(provider)
        assert answers[0].error | {"message": ""} == {
            "code": "ACTOR_CRASHED",
            "short_term": True,
            "message": "",
            "outcome": "not_delivered",
        }
        await second.ok("click", ref=button)
        await counter.open(first, "first")
        assert not any(folder.exists() for folder in folders)
        restarts = {each["pid"]: each["restarts"] for each in reins.status()["actors"]}
        assert [restarts[reins.pid("browser-provider", agent)] for agent in (first, second)] == [1, 0]


@pytest.mark.parametrize(
    "ending",
    [
        pytest.param("kill the relay", marks=pytest.mark.slow),
        "close its input",
        pytest.param("close its input with the browser frozen", marks=pytest.mark.slow),
    ],
)
async def test_a_session_that_ends_leaves_nothing(reins, counter, ending):
    async with open_wire(reins) as wire:
        await wire.call("browser_navigate", url=counter.url())
        status = reins.status()
        session = status["sessions"][-1]["id"]
        actors = {each["kind"]: each["pid"] for each in status["actors"] if each["session"] == session}
        processes, folders = family(wire.process.pid, *actors.values()), folders_of(*actors.values())
        if "frozen" in ending:
            freeze(*family(browser_of(actors["browser-provider"])))
        wire.process.kill() if ending == "kill the relay" else await wire.process.stdin.aclose()
        await eventually(lambda: are_gone(processes, folders), within_s=10)


@pytest.mark.parametrize("frozen", [pytest.param("everything", marks=pytest.mark.slow), "the renderers"])
async def test_the_next_start_clears_what_a_killed_service_left(own_reins, counter, frozen):
    async with own_reins.connect() as agent:
        await counter.open(agent)
        provider = own_reins.pid("browser-provider", agent)
        processes, folders = family(provider), folders_of(provider)
        marker = folders[0] / "left-over"
        marker.touch()
        browser = browser_of(provider)
        freeze(*(processes if frozen == "everything" else renderers_of(provider)))
        kill(supervisor := own_reins.status()["pid"])
        await eventually(lambda: are_gone([supervisor if frozen == "everything" else browser]))
        assert own_reins.home.control_socket.exists()
    assert not relays_of(own_reins)
    own_reins.cli("service", "start")
    await eventually(lambda: are_gone(processes, [marker]))


async def test_frozen_actors_are_ended_and_replaced(own_reins, counter):
    async def freeze_during_a_click(kind):
        async with own_reins.connect() as agent:
            button = await counter.open(agent, kind)
            frozen = [own_reins.pid(kind, agent), *([own_reins.pid("grant-broker")] if kind == "mcp-front" else [])]
            freeze(*frozen)
            assert (await agent.fails("ACTOR_CRASHED", "click", ref=button))["outcome"] == "uncertain"
            await agent.ok("click", ref=await counter.open(agent, kind))
            await eventually(lambda: are_gone(frozen))
            assert counter.count(kind) == 1

    async with trio.open_nursery() as nursery:
        for kind in ("browser-provider", "mcp-front"):
            nursery.start_soon(freeze_during_a_click, kind)


@pytest.mark.slow
async def test_without_room_for_the_journal_nothing_is_done(own_reins, counter):
    async with own_reins.connect() as agent:
        button = await counter.open(agent)
        own_reins.home.journal.unlink()
        own_reins.home.journal.symlink_to("/dev/full")
        error = await agent.fails("INTERNAL", "click", ref=button)
        assert "No space left on device" in error["message"]
        assert (error["outcome"], counter.count()) == ("not_delivered", 0)
        await agent.ok("snapshot")
        assert "journal" in own_reins.status()["problems"][0]
        own_reins.home.journal.unlink()
        await agent.ok("click", ref=button)
        assert counter.count() == 1


@pytest.mark.slow
async def test_a_frozen_browser_is_replaced(reins, counter):
    async with reins.connect() as agent:
        button = await counter.open(agent)
        frozen = family(browser_of(reins.pid("browser-provider", agent)))
        freeze(*frozen)
        assert (await agent.call("click", ref=button)).code in ("ACTOR_CRASHED", "TIMEOUT")
        await eventually(lambda: are_gone(frozen))
        await agent.ok("click", ref=await counter.open(agent))
        assert counter.count() == 1
