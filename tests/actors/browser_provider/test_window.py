"""The visible browser, on a private desktop."""

import pytest

from tests.support.desktop import Desktop
from tests.support.service import eventually
from tests.support.shared import SharedSession

pytestmark = pytest.mark.alone

# Counts frames until ten have passed. A throttled tab needs ten seconds for that, far past the wait for it.
PAINTS = """<button onclick="let n = 0; const next = () => ++n < 10 ? requestAnimationFrame(next) : innerText += '!';
  next()">Go</button>"""


@pytest.fixture(scope="module")
def desktop():
    with Desktop() as private:
        yield private


@pytest.fixture(scope="module")
def agent(reins, desktop):
    with SharedSession(reins.connect(env=desktop.environ)) as shared:
        yield shared


@pytest.mark.backends("playwright")
async def test_hidden_tabs_keep_working_and_stay_hidden(agent, pages, desktop):
    def active():
        return desktop.run("xprop", "-root", "_NET_ACTIVE_WINDOW").split()[-1]

    first = await pages.open(PAINTS)
    assert "headless" not in first.text
    window = await eventually(lambda: active().startswith("0x") and int(active(), 16))
    desktop.run("xdotool", "windowminimize", "--sync", str(window))
    await eventually(lambda: active() == "0x0")
    second = await agent.ok("tabs", action="new", url=pages.serve(PAINTS))

    clicked = await agent.ok("click", ref=second.ref('"Go"'))
    await agent.ok("press_key", key="Tab", tabId=1)
    pressed = await agent.ok("press_key", key="Enter", tabId=1)
    for page, reply in ((second, clicked), (first, pressed)):
        waited = await agent.ok("wait_for", text="Go!", tabId=page.text.split()[1], timeoutMs=4000)
        assert '~ button "Go!"' in reply.text + waited.text
        assert (await agent.ok("screenshot", ref=page.ref('"Go"'))).images
    assert active() == "0x0"
