"""A browser that does not start, dies or hangs."""

import time

import psutil
import pytest
import trio

from tests.support.service import eventually
from tests.support.shared import SharedSession

BUSY = "<button onclick='navigator.sendBeacon(`/pressed`); fetch(`/never`)'>Go</button>"


@pytest.fixture(scope="module")
def agent(reins):
    with SharedSession(reins.connect()) as shared:
        yield shared


def processes(reins, agent, kind):
    children = psutil.Process(reins.pid("browser-provider", agent)).children(recursive=True)
    commands = {child: " ".join(child.cmdline()) for child in children if child.status() != psutil.STATUS_ZOMBIE}
    signs = {"renderer": "--type=renderer", "browser": "--remote-debugging-pipe", "driver": "run-driver"}
    return [
        child
        for child, command in commands.items()
        if signs[kind] in command and ("--type=" in command) == (kind == "renderer")
    ]


@pytest.mark.backends("playwright")
async def test_without_a_display_the_first_reply_says_so(pages):
    assert "headless" in (await pages.open("One")).text
    assert "headless" not in (await pages.open("Two")).text


@pytest.mark.parametrize("kind", ["renderer", "browser", "driver"])
@pytest.mark.backends("playwright")
async def test_a_kill_in_the_middle_of_a_call(reins, agent, pages, site, kind):
    site.routes["/never"] = lambda _: time.sleep(20) or ""
    page = await pages.open(BUSY)
    victims = processes(reins, agent, kind)

    async def kill():
        await eventually(lambda: site.received("/pressed"))
        for victim in victims:
            victim.kill()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(kill)
        error = await agent.fails("ACTOR_CRASHED", "click", ref=page.ref('"Go"'), expect="never")
    assert error["outcome"] in ("delivered", "uncertain")
    again = await pages.open("<button onclick='tell(1)'>Again</button>")
    assert again.ref('"Again"') != page.ref('"Go"')
    await agent.fails("STALE_REF", "click", ref=page.ref('"Go"'))
    await agent.ok("click", text="Again")
    await pages.were_told(1)
    assert len(site.received("/pressed")) == 1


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
async def test_a_page_that_hangs_again_at_once_is_given_up(agent, pages):
    await agent.fails("TIMEOUT", "navigate", url=pages.serve("<script>setInterval(() => { for (;;); })</script>"))
    page = await pages.open("Recovered")
    assert ('"Recovered"' in page.text, "hung" in page.text) == (True, True)


@pytest.mark.backends("playwright")
async def test_a_failed_launch_gives_the_browsers_own_words(reins, tmp_path):
    broken = tmp_path / "chromium"
    broken.write_text("#!/bin/sh\necho 'error while loading shared libraries: libnss3.so' >&2\nexit 127\n")
    broken.chmod(0o755)
    async with reins.connect(f"--executable_path={broken}") as agent:
        message = (await agent.fails("TOOL_ERROR", "snapshot"))["message"]
    assert ("libnss3.so" in message, "reins doctor --fix" in message) == (True, True)
