"""What is particular to a browser somewhere else."""

import pytest

from tests.support.backends import Chromium, free_port, kill
from tests.support.service import eventually, in_flight


@pytest.mark.slow
async def test_a_session_has_its_own_context_and_leaves_the_browser_running(reins, site, counter):
    site.routes["/theirs"] = (200, {"Set-Cookie": "login=theirs"}, "Theirs")
    with Chromium() as farm:
        await farm.open(site.url("/theirs"))
        async with reins.connect("--backend=remote", f"--endpoint={farm.http}") as agent:
            await counter.open(agent)
            assert "theirs" not in (await agent.ok("tabs", action="list")).text
            assert site.received("/counter")[0].headers["Cookie"] is None
        await eventually(lambda: farm.urls() == ["about:blank", site.url("/theirs")])

        async with reins.connect("--backend=remote", f"--endpoint={farm.endpoint}") as agent:
            ref = await counter.open(agent)
            counter.answering.clear()
            async with in_flight(agent, "click", ref=ref, expect="1 clicks") as answers:
                await eventually(counter.count)
                kill(farm.process)
            assert answers[0].code == "BRIDGE_DISCONNECT"


async def test_a_failure_names_the_endpoint_but_not_its_key(reins):
    port = free_port()
    async with reins.connect("--backend=remote", f"--endpoint=ws://127.0.0.1:{port}/k3y?token=s3cret") as agent:
        message = (await agent.fails("TOOL_ERROR", "snapshot"))["message"]
    assert [word in message for word in (f":{port}", "ECONNREFUSED", "k3y", "s3cret")] == [True, True, False, False]
