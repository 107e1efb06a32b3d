import json
import os
import random
import signal
from functools import partial

import pytest
import trio

from reins.supervisor.client import is_running
from reins.supervisor.service.processes.actor import EXIT_GRACE_S
from tests.support.processes import are_gone, browser_of, freeze, kill, send
from tests.support.service import eventually, in_flight


async def reaches(reins, agent, state):
    await eventually(lambda: reins.session(agent)["state"] == state)


async def test_a_stop_lets_the_admitted_click_finish_and_refuses_the_rest(reins, counter):
    async with reins.connect() as agent:
        button = await counter.open(agent)
        session = reins.session(agent)["id"]
        counter.answering.clear()
        async with in_flight(agent, "click", ref=button) as admitted:
            await eventually(counter.count)
            async with in_flight(agent, "click", ref=button) as queued:
                await eventually(lambda: len(reins.session(agent)["running"]) == 2)
                reins.command("Stop", session=session)
            assert reins.session(agent)["state"] == "stopping"
            counter.answering.set()
        assert "1 clicks" in admitted[0].text
        assert (queued[0].code, queued[0].error["outcome"]) == ("STOPPED", "not_delivered")
        await reaches(reins, agent, "stopped")
        await agent.fails("STOPPED", "snapshot")
        await agent.fails("STOPPED", "request_takeover")

        assert "in a terminal" in reins.cli("resume", session, check=False).stderr
        reins.cli("resume", session, person=True)
        assert (await agent.call("click", ref=button)).code in ("OBSERVE_FIRST", "STALE_REF")
        await agent.fails("OBSERVE_FIRST", "press_key", key="Enter")
        await agent.ok("click", ref=(await agent.ok("snapshot")).ref('button "Count"'))
        assert counter.count() == 2


async def test_a_stop_ends_a_wait_and_a_batch_between_items(reins, counter):
    async with reins.connect() as agent:
        click = {"name": "click", "input": {"ref": await counter.open(agent)}}
        wait = {"name": "wait_for", "input": {"text": "never", "timeoutMs": 30000}}
        async with in_flight(agent, "batch", actions=[click, wait, click], stop_on_error=False) as answers:
            await eventually(lambda: reins.session(agent)["running"] == ["browser_wait_for"])
            reins.cli("stop", reins.session(agent)["id"])
        error = answers[0].error
        assert (error["code"], error["outcome"], counter.count()) == ("STOPPED", "delivered", 1)
        assert error["message"].startswith("batch: 1 done, 1 failed, 1 not started")


async def test_a_cancelled_click_that_landed_is_not_repeated_blindly(reins, counter):
    async with reins.connect() as agent:
        button = await counter.open(agent)
        counter.answering.clear()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(partial(agent.call, "click", ref=button))
            await eventually(counter.count)
            nursery.cancel_scope.cancel()
        assert (await agent.call("click", ref=button)).code in ("OBSERVE_FIRST", "STALE_REF")
        assert counter.count() == 1


@pytest.mark.slow
async def test_a_session_can_be_stopped_while_it_is_away_and_a_client_waits_out_a_shutdown(own_reins):
    async with own_reins.connect() as agent:
        session = own_reins.session(agent)["id"]
        freeze(own_reins.pid("grant-broker"))  # so that the service takes seconds to go
        own_reins.command("Shutdown")
        async with own_reins.connect():
            own_reins.cli("stop", session)
        await agent.fails("STOPPED", "snapshot")


async def test_a_hanging_actor_is_ended_before_the_state_is_stopped(reins, counter):
    async with reins.connect() as agent:
        button = await counter.open(agent)
        provider = reins.pid("browser-provider", agent)
        counter.answering.clear()
        async with in_flight(agent, "click", ref=button, expect="1 clicks") as answers:
            await eventually(counter.count)
            freeze(provider)
            assert "finishing" in reins.command("Stop", session=reins.session(agent)["id"])
            assert reins.session(agent)["state"] == "stopping"
        assert (answers[0].code, answers[0].error["outcome"]) == ("STOPPED", "uncertain")
        await eventually(lambda: are_gone([provider]))
        assert counter.count() == 1


async def test_holds_cover_new_sessions_and_survive_a_crash(own_reins):
    own_reins.cli("stop")
    async with own_reins.connect() as first:
        await first.fails("STOPPED", "snapshot")
        own_reins.cli("resume", person=True)
        session = own_reins.session(first)["id"]
        own_reins.cli("takeover", session)
        kill(own_reins.status()["pid"])
        await eventually(lambda: not is_running(own_reins.home))
        await first.fails("TAKEN_OVER", "screenshot")
        own_reins.cli("stop")
    own_reins.stop()
    async with own_reins.connect() as second:
        await second.fails("STOPPED", "navigate", url="about:blank")


async def test_an_unreadable_state_stops_everyone_and_says_why_until_the_person_resumes(own_reins):
    home = own_reins.home
    home.create()
    home.state.write_text('{"v":1,"ho')
    async with own_reins.connect() as agent:
        await agent.fails("STOPPED", "snapshot")
        assert "state.json cannot be read" in own_reins.cli("status").stdout
        assert "state.json cannot be read" in own_reins.command("Resume", session=own_reins.session(agent)["id"])
    own_reins.stop()
    assert "state.json cannot be read" in own_reins.cli("stop").stdout
    assert own_reins.cli("resume", person=True).stdout == "Resumed every session.\n"
    assert (own_reins.status()["hold"], own_reins.status()["problems"]) == (None, [])
    assert (home.root / "state.unreadable-1.json").read_text() == '{"v":1,"ho'


@pytest.mark.slow
async def test_a_taken_over_browser_outlives_its_client_until_it_is_released(reins, counter):
    async with reins.connect() as agent:
        await counter.open(agent)
        browser = browser_of(reins.pid("browser-provider", agent))
        session = reins.session(agent)["id"]
        reins.cli("takeover", session)
    await eventually(lambda: not reins.session(agent)["connected"])
    reins.cli("stop", session)
    assert browser_of(reins.pid("browser-provider", agent)) == browser  # a session that had ended would not be listed
    reins.cli("resume", session, person=True)
    await eventually(lambda: are_gone([browser]))


async def test_the_agent_asks_for_help_rejoins_the_wait_and_hears_of_a_handback_it_missed(reins):
    async with reins.connect("--tool-call-timeout-ms=1500") as agent:
        await agent.fails("TAKEN_OVER", "request_takeover", reason="Please sign in")
        assert "asks for help: Please sign in" in reins.cli("status").stdout
        await agent.fails("TAKEN_OVER", "request_takeover")
        reins.command("Resume", session=reins.session(agent)["id"])
        assert "handed back" in (await agent.ok("request_takeover")).text
        assert reins.session(agent)["state"] == "ready"
    async with reins.connect("--unattended") as agent:
        assert "unattended" in (await agent.fails("GRANT_DENIED", "request_takeover"))["message"]


async def begin_shutdown(reins, agent):
    """Returns once the service refuses new calls."""
    os.kill(reins.status()["pid"], signal.SIGTERM)
    while not (answer := await agent.call("tabs", action="list")).error:
        pass
    assert (answer.code, answer.error["outcome"]) == ("STOPPED", "not_delivered")


async def test_sigterm_settles_admitted_work_first(own_reins, counter):
    async with own_reins.connect() as agent:
        button = await counter.open(agent)
        supervisor = own_reins.status()["pid"]
        counter.answering.clear()
        async with in_flight(agent, "click", ref=button) as answers:
            await eventually(counter.count)
            await begin_shutdown(own_reins, agent)
            counter.answering.set()
        assert "1 clicks" in answers[0].text
        await eventually(lambda: are_gone([supervisor]))
        assert list(own_reins.home.actors.iterdir()) == []


async def test_a_shutdown_waits_for_a_slow_front_to_pass_on_a_finished_click(own_reins, counter):
    async with own_reins.connect() as agent:
        button = await counter.open(agent)
        supervisor, front = own_reins.status()["pid"], own_reins.pid("mcp-front", agent)
        session = own_reins.session(agent)["id"]
        counter.answering.clear()
        async with in_flight(agent, "click", ref=button) as answers:
            await eventually(counter.count)
            freeze(front)
            os.kill(supervisor, signal.SIGTERM)
            counter.answering.set()
            await eventually(lambda: journal_outcomes(own_reins, session))
            await trio.sleep(EXIT_GRACE_S + 0.5)  # the fault: it is slower than a dismissal allows
            send(signal.SIGCONT, front)
        assert answers[0].error is None, answers[0].text
        await eventually(lambda: are_gone([supervisor]))


async def test_a_shutdown_ends_the_wait_for_a_handback(own_reins):
    async with own_reins.connect() as agent, in_flight(agent, "request_takeover", reason="Sign in") as answers:
        await eventually(lambda: own_reins.session(agent)["help"])
        os.kill(own_reins.status()["pid"], signal.SIGTERM)
    assert (answers[0].code, answers[0].error["outcome"]) == ("STOPPED", "not_delivered")


def journal_outcomes(reins, session):
    steps = [json.loads(line) for line in reins.home.journal.read_text().splitlines()]
    return [
        step for step in steps if (step["session"], step["name"], step["event"]) == (session, "browser_click", "end")
    ]


async def test_stops_takeovers_and_cancels_at_random_moments(own_reins, counter):
    """After each, the server's count lies between the clicks reported delivered and those plus the uncertain."""
    async with own_reins.connect() as agent:
        session = own_reins.session(agent)["id"]
        await counter.open(agent)
        codes = set()
        for seed in range(210):
            chance = random.Random(seed)
            interruption = chance.choice(["Stop", "Takeover", "cancel"])
            button = (await agent.ok("snapshot")).ref('button "Count"')
            count_before, steps_before = counter.count(), len(journal_outcomes(own_reins, session))
            told = []

            async def click(button=button, told=told):
                answer = await agent.call("click", ref=button)
                told.append(answer.error["outcome"] if answer.error else "delivered")
                codes.add(answer.code)

            async with trio.open_nursery() as nursery:
                for _ in range(3):
                    nursery.start_soon(click)
                await trio.sleep(chance.uniform(0, 0.08))
                if interruption == "cancel":
                    nursery.cancel_scope.cancel()
                else:
                    own_reins.command(interruption, session=session)
                    await eventually(lambda: own_reins.session(agent)["state"] != "stopping")
                    count_when_held = counter.count()
            if interruption == "cancel":
                await agent.ok("snapshot")  # it queues behind whatever still runs in the tab
                await eventually(lambda: not own_reins.session(agent)["running"])
            else:
                own_reins.command("Resume", session=session)
                await agent.ok("snapshot")  # the page handles any late input before it
                assert counter.count() == count_when_held, f"seed {seed}: input landed after the hold"
            recorded = [step["outcome"] for step in journal_outcomes(own_reins, session)[steps_before:]]
            assert interruption == "cancel" or sorted(told) == sorted(recorded), f"seed {seed}"
            landed = counter.count() - count_before
            delivered = recorded.count("delivered")
            assert delivered <= landed <= delivered + recorded.count("uncertain"), f"seed {seed}: {recorded}"
        assert {None, "STOPPED", "TAKEN_OVER"} <= codes
