"""A browser that does not start, dies or hangs."""

import time

import psutil
import pytest
import trio

from tests.support.processes import are_gone, browser_of, freeze, kill, renderers_of
from tests.support.service import eventually, in_flight
from tests.support.shared import SharedSession

BUSY = "<button onclick='navigator.sendBeacon(`/pressed`); fetch(`/never`)'>Go</button>"


@pytest.fixture(scope="module")
def agent(reins):
    with SharedSession(reins.connect()) as shared:
        yield shared


def pids_of(reins, agent, kind):
    provider = reins.pid("browser-provider", agent)
    if kind == "renderer":
        return renderers_of(provider)
    if kind == "driver":
        return [child.pid for child in psutil.Process(provider).children()]
    return [browser_of(provider) if kind == "browser" else provider]


@pytest.mark.backends("playwright")
async def test_without_a_display_the_first_reply_says_so(pages):
    assert "headless" in (await pages.open("One")).text
    assert "headless" not in (await pages.open("Two")).text


@pytest.mark.parametrize("kind", ["renderer", "browser", "driver"])
@pytest.mark.backends("playwright")
async def test_a_kill_in_the_middle_of_a_call(reins, agent, pages, site, kind):
    site.routes["/never"] = lambda _: time.sleep(20) or ""
    page = await pages.open(BUSY)
    victims = pids_of(reins, agent, kind)

    async def kill_once_pressed():
        await eventually(lambda: site.received("/pressed"))
        kill(*victims)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(kill_once_pressed)
        error = await agent.fails("ACTOR_CRASHED", "click", ref=page.ref('"Go"'), expect="never")
    assert error["outcome"] in ("delivered", "uncertain")
    again = await pages.open("<button onclick='tell(1)'>Again</button>")
    assert again.ref('"Again"') != page.ref('"Go"')
    await agent.fails("STALE_REF", "click", ref=page.ref('"Go"'))
    await agent.ok("click", text="Again")
    await pages.were_told(1)
    assert len(site.received("/pressed")) == 1


@pytest.mark.parametrize("kind", ["renderer", "browser", "provider"])
@pytest.mark.backends("playwright")
async def test_after_a_kill_between_calls_no_input_goes_to_an_unseen_page(reins, agent, pages, kind):
    await pages.open("Lost")
    victims = pids_of(reins, agent, kind)
    kill(*victims)
    await eventually(lambda: are_gone(victims))
    while (answer := await agent.call("press_key", key="Enter")).code == "ACTOR_CRASHED":
        pass  # the news of the death came during the call
    assert (answer.code, answer.error["outcome"]) == ("OBSERVE_FIRST", "not_delivered")
    await agent.ok("snapshot")
    await agent.ok("press_key", key="Enter")


@pytest.mark.parametrize("kind", ["renderer", "browser"])
@pytest.mark.backends("playwright")
async def test_a_call_that_waits_its_turn_is_told_of_a_kill_like_the_one_before_it(reins, agent, pages, kind):
    await pages.open("Lost")
    victims = pids_of(reins, agent, kind)
    async with in_flight(agent, "wait_for", text="never", timeoutMs=30_000) as running:
        await eventually(lambda: reins.session(agent)["running"])
        async with in_flight(agent, "press_key", key="Enter") as waiting:
            await eventually(lambda: len(reins.session(agent)["running"]) == 2)
            await agent.ok("tabs", action="list")  # once this is answered, the provider has both
            kill(*victims)
    assert (running[0].code, waiting[0].code) == ("ACTOR_CRASHED", "ACTOR_CRASHED")
    assert waiting[0].error["outcome"] == "not_delivered"


@pytest.mark.backends("playwright", "electron", "remote", "remote-cdp")
async def test_an_endless_loop_is_stopped_and_the_page_kept(agent, pages):
    page = await pages.open("<button onclick='for (;;);'>Hang</button><button onclick='tell(1)'>Fine</button>")
    error = await agent.fails("TIMEOUT", "click", ref=page.ref('"Hang"'))
    assert error["outcome"] == "uncertain"
    await agent.fails("OBSERVE_FIRST", "click", ref=page.ref('"Fine"'))
    seen = await agent.ok("snapshot")
    await agent.fails("STALE_REF", "click", ref=page.ref('"Fine"'))
    await agent.ok("click", ref=seen.ref('"Fine"'))
    await pages.were_told(1)


@pytest.mark.slow
@pytest.mark.backends("playwright")
async def test_a_script_that_times_out_is_said_to_have_run_only_if_the_page_answers(reins, site):
    async with reins.connect("--tool-call-timeout-ms=10000", "--grants.script=allow") as agent:
        while (await agent.call("navigate", url=site.page("Here"))).error:
            pass  # a browser's start can outlast so short a call
        error = await agent.fails("TIMEOUT", "eval_js", expression="new Promise(() => {})")
        assert error["outcome"] == "delivered"
        falls_silent = "await new Promise((resolve) => setTimeout(resolve, 6000)); for (;;);"
        error = await agent.fails("TIMEOUT", "eval_js", expression=falls_silent)
        assert error["outcome"] == "uncertain"


@pytest.mark.slow
@pytest.mark.backends("playwright")
async def test_a_new_tab_whose_process_never_answers_is_given_up_for_another(reins, site):
    async with reins.connect() as agent:
        await agent.ok("navigate", url=site.page("First"))
        await eventually(lambda: len(pids_of(reins, agent, "renderer")) > 1)  # one is kept ready for the next tab
        freeze(*pids_of(reins, agent, "renderer"))
        assert '"Second"' in (await agent.ok("tabs", action="new", url=site.page("Second"))).text


@pytest.mark.slow
async def test_a_page_that_hangs_again_at_once_is_given_up(agent, pages):
    await agent.fails("TIMEOUT", "navigate", url=pages.serve("<script>setInterval(() => { for (;;); })</script>"))
    page = await pages.open("Recovered")
    assert ('"Recovered"' in page.text, "hung" in page.text) == (True, True)


@pytest.mark.slow
@pytest.mark.backends("playwright")
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_renderers_that_freeze_before_a_new_page_arrives_are_given_up(reins, site, host):
    async with reins.connect("--tool-call-timeout-ms=12000") as agent:
        await agent.ok("navigate", url=site.page("First"))
        frozen = pids_of(reins, agent, "renderer")
        site.routes["/freezing"] = lambda _: freeze(*frozen) or "Never shown"
        await agent.fails("TIMEOUT", "navigate", url=site.url("/freezing", host), timeoutMs=1000)
        answers = [await agent.call("navigate", url=site.page("Recovered")) for _ in range(3)]
    assert '"Recovered"' in answers[-1].text, [answer.text for answer in answers]


@pytest.mark.backends("playwright")
async def test_a_failed_launch_gives_the_browsers_own_words(reins, tmp_path):
    broken = tmp_path / "chromium"
    broken.write_text("#!/bin/sh\necho 'error while loading shared libraries: libnss3.so' >&2\nexit 127\n")
    broken.chmod(0o755)
    async with reins.connect(f"--executable_path={broken}") as agent:
        message = (await agent.fails("TOOL_ERROR", "snapshot"))["message"]
    assert ("libnss3.so" in message, "reins doctor --fix" in message) == (True, True)
