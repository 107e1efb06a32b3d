"""Grants end to end. `script` stands for all of them: the page's server counts the scripts that ran."""

import json

import pytest
import trio
from mcp.types import ElicitResult

from tests.support.processes import kill
from tests.support.service import eventually, in_flight
from tests.support.wire import open_wire

SCRIPT = {"expression": "fetch('/count?who=me', {method: 'POST'}).then(r => r.status)", "awaitPromise": True}
OTHER_SCRIPT = {"expression": "1 + 1"}


async def is_asked(reins, agent, **script):
    """Deny the request that this script must cause."""
    async with reins.answering("Deny"):
        return await agent.fails("GRANT_DENIED", "eval_js", **(script or SCRIPT))


def grants_on(reins, counter):
    return [given for given in reins.status()["grants"] if given["scope"] == counter.site.url("")]


async def test_once_covers_one_exact_call_even_if_it_comes_after_the_wait(reins, counter):
    async with reins.connect("--tool-call-timeout-ms=8000") as agent:
        while (opened := await agent.call("navigate", url=counter.url())).error:
            assert opened.code == "TIMEOUT"  # on a loaded machine, the launch can outlast so short a call
        assert reins.requests() == []
        error = await agent.fails("GRANT_PENDING", "eval_js", **SCRIPT)
        (request,) = reins.requests()
        assert (request["grant"], request["scope"]) == ("script", counter.site.url(""))
        assert not any(hint in error["message"].lower() for hint in (request["id"], "reins", "console"))
        assert "/count?who=me" in reins.cli("grants").stdout

        assert "in a terminal" in reins.cli("allow", request["id"], check=False).stderr
        reins.cli("allow", request["id"], person=True)
        await is_asked(reins, agent, **OTHER_SCRIPT)
        await agent.ok("eval_js", **SCRIPT)
        await is_asked(reins, agent)
        assert counter.count() == 1


async def test_a_session_grant_covers_its_family_origin_and_session_until_revoked(reins, counter):
    async with reins.connect() as agent, reins.connect() as other:
        await counter.open(agent)
        async with in_flight(agent, "eval_js", **SCRIPT) as answers:
            reins.cli("allow", (await reins.pending())["id"], "--session", "--with", "all", person=True)
        assert answers[0].error is None
        await agent.ok("eval_js", **OTHER_SCRIPT)
        await agent.ok("get_cookie")
        await counter.open(other)
        await is_asked(reins, other)

        script = next(given for given in grants_on(reins, counter) if given["grant"] == "script")
        await agent.ok("navigate", url=counter.site.url("/counter", host="localhost"))
        await is_asked(reins, agent)
        await counter.open(agent)
        reins.cli("revoke", script["id"])
        await is_asked(reins, agent)
        assert counter.count() == 1
    await eventually(lambda: grants_on(reins, counter) == [])


async def test_always_survives_a_restart_but_not_a_deny_setting(own_reins, counter):
    async with own_reins.connect() as agent:
        await counter.open(agent)
        async with own_reins.answering(span="always"):
            await agent.ok("eval_js", **SCRIPT)
    own_reins.stop()
    async with own_reins.connect("--unattended") as agent:
        await counter.open(agent)
        await agent.ok("eval_js", **SCRIPT)
        assert 'grants.cookies = "allow"' in (await agent.fails("GRANT_DENIED", "get_cookie"))["message"]
    async with own_reins.connect("--grants.script=deny") as agent:
        await counter.open(agent)
        assert "grants.script" in (await agent.fails("GRANT_DENIED", "eval_js", **SCRIPT))["message"]
    assert counter.count() == 2


async def test_a_request_shows_no_typed_password_and_one_no_answers_all_who_wait(reins, site):
    waiting, answers = set(), []

    async def run_script(tab):
        async def hear(progress, total, message):
            if "waiting for the person" in message:
                waiting.add(tab)

        script = {"tabId": tab, "expression": "signIn('tr0ub4dor&3')"}
        answers.append(await agent.client.call_tool("browser_eval_js", script, progress_callback=hear))

    async with reins.connect() as agent:
        url = site.page("<input type=password aria-label=Password>")
        await agent.ok("type", ref=(await agent.ok("navigate", url=url)).ref("Password"), text="tr0ub4dor&3")
        await agent.ok("tabs", action="new", url=url)
        async with trio.open_nursery() as nursery:
            for tab in (1, 2):
                nursery.start_soon(run_script, tab)
            request = await reins.pending()
            await eventually(lambda: waiting == {1, 2})
            reins.command("Deny", id=request["id"])
        assert "tr0ub4dor" not in request["detail"]
        assert [json.loads(answer.content[0].text)["code"] for answer in answers] == ["GRANT_DENIED"] * 2


@pytest.mark.slow
async def test_idleness_ends_grants_but_not_the_browser(reins, counter):
    async with reins.connect("--idle-ttl-seconds=1") as agent:
        button = await counter.open(agent)
        async with reins.answering(span="session"):
            await agent.ok("eval_js", **OTHER_SCRIPT)
        await eventually(lambda: grants_on(reins, counter) == [])
        await is_asked(reins, agent)
        await agent.ok("click", ref=button)


async def test_an_unreadable_grants_file_is_named_until_it_is_repaired(own_reins):
    whole = '{"v": 1, "grants": [{"id": "g1", "grant": "app", "scope": "Calc"}]}'
    own_reins.home.create()
    own_reins.home.grants.write_text(whole[:-1])
    assert "grants.json cannot be read" in own_reins.cli("grants").stdout
    assert "grants.json cannot be read" in own_reins.cli("revoke", "g1", check=False).stderr
    assert "grants.json cannot be read" in own_reins.cli("status").stdout
    with own_reins.home.grants.open("a") as file:
        file.write("}")
    await eventually(lambda: not own_reins.status()["problems"])
    assert [given["id"] for given in own_reins.status()["grants"]] == ["g1"]


async def test_a_dead_broker_means_no_and_a_stop_ends_the_wait(own_reins, counter):
    async with own_reins.connect() as agent:
        await counter.open(agent)
        async with in_flight(agent, "eval_js", **SCRIPT) as answers:
            await own_reins.pending()
            kill(own_reins.pid("grant-broker"))
        assert (answers[0].code, answers[0].error["outcome"], counter.count()) == ("ACTOR_CRASHED", "not_delivered", 0)
        await eventually(lambda: not own_reins.status()["pending"])
        async with own_reins.answering():
            await agent.ok("eval_js", **SCRIPT)
        async with in_flight(agent, "eval_js", **SCRIPT) as answers:
            await own_reins.pending()
            own_reins.command("Stop")
        assert (answers[0].code, answers[0].error["outcome"], counter.count()) == ("STOPPED", "not_delivered", 1)


@pytest.mark.parametrize("mode", [pytest.param("legacy", marks=pytest.mark.slow), "auto"])
async def test_the_client_can_ask_and_a_silent_decline_leaves_the_request_open(reins, counter, mode):
    forms = []
    answers = [
        ElicitResult(action="decline"),
        ElicitResult(action="accept", content={"answer": "Deny"}),
        ElicitResult(action="accept", content={"answer": "Allow for this session"}),
    ]

    async def elicit(context, params):
        forms.append(params.message)
        return answers[len(forms) - 1]

    async with reins.connect(mode=mode, elicitation_callback=elicit) as agent:
        await counter.open(agent)
        async with in_flight(agent, "eval_js", **SCRIPT) as first:
            await eventually(lambda: forms)
            await agent.ok("tabs", action="list")  # it reaches the front after the decline
            assert counter.count() == 0
            reins.command("Allow", id=(await reins.pending())["id"])
        assert first[0].error is None
        await agent.fails("GRANT_DENIED", "eval_js", **SCRIPT)
        await agent.ok("eval_js", **SCRIPT)
        await agent.ok("eval_js", **SCRIPT)
    assert (len(forms), counter.count()) == (3, 3)
    assert f"run JavaScript on {counter.site.url('')}" in forms[0]


async def test_an_answer_to_a_dead_fronts_form_approves_nothing(reins, counter):
    async def form_for(script):
        await wire.send({"id": 9, "method": "tools/call", "params": {"name": "browser_eval_js", "arguments": script}})
        return await wire.receive()

    async with open_wire(reins, capabilities={"elicitation": {}}) as wire:
        await wire.call("browser_navigate", url=counter.url())
        old_form = await form_for(OTHER_SCRIPT)
        front = ("mcp-front", (await reins.pending())["session"])
        kill(next(each["pid"] for each in reins.status()["actors"] if (each["kind"], each["session"]) == front))
        assert (await wire.receive())["result"]["isError"]
        await wire.call("browser_snapshot")
        new_form = await form_for(SCRIPT)
        await wire.send({"id": old_form["id"], "result": {"action": "accept", "content": {"answer": "Allow once"}}})
        await wire.send({"id": new_form["id"], "result": {"action": "accept", "content": {"answer": "Deny"}}})
        while "result" not in (answer := await wire.receive()):
            pass
        assert "GRANT_DENIED" in answer["result"]["content"][0]["text"]
        assert counter.count() == 0
