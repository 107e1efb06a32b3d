"""The person at a real keyboard and mouse, while an agent works in their visible Chrome."""

import re

import pytest

from tests.support.backends import Chromium, OwnChrome, await_extension, pair
from tests.support.desktop import Desktop
from tests.support.popup import share_front_tab
from tests.support.service import eventually

pytestmark = pytest.mark.alone

OPENERS = ("Tab", "Window")


def page_with_keys(site, title, html=""):
    report = f"<script>onkeydown = ({{key}}) => navigator.sendBeacon(`/key?page={title}&key=${{key}}`)</script>"
    return site.page(f"<title>{title}</title>{report}{html}", f"/{title}")


async def test_the_persons_keys_and_new_tabs_stay_theirs(own_reins, site):
    popup = page_with_keys(site, "Popup")
    hers = site.page("Hers", "/hers")
    controls = f"""<button onclick="navigator.sendBeacon('/clicked')">Plain</button>
        <a href={popup} target=_blank>Tab</a> <button onclick="window.open('{popup}', '', 'width=400')">Window</button>
        <button onclick="alert(1)">Alert</button>
        <a href={hers} style="position: fixed; inset: 40px 0 0">Hers</a>"""
    letters = iter("abcdefghijklmnopqrstuvwxyz")

    async def keys_go_to(title):
        await eventually(lambda: desktop.run("xdotool", "getactivewindow", "getwindowname").startswith(title))
        desktop.run("xdotool", "key", key := next(letters))
        pages = await eventually(lambda: [one.query for one in site.received("/key") if one.query["key"] == key])
        assert pages == [{"page": title, "key": key}]

    async def work_while_typing_in(title, window, tab, labels):
        for label in labels:
            desktop.run("xdotool", "windowactivate", "--sync", window)
            await keys_go_to(title)
            reply = await agent.ok("click", text=label, tabId=tab)
            if title == "Editor" and label in ("Tab", "Alert"):  # Chrome raises its window for these
                await eventually(lambda: not desktop.run("xdotool", "search", "--onlyvisible", "--name", "Mine"))
            if label in OPENERS:
                number = re.search(r"! tab (\d+) opened", reply.text)[1]
                await agent.ok("click", x=20, y=20, tabId=number)
            await keys_go_to(title)
            if label in OPENERS:
                await agent.ok("tabs", action="close", tabId=number)

    pair(own_reins, "--no-wait")
    with (
        Desktop() as desktop,
        Chromium(display=desktop.environ) as other_application,
        OwnChrome(own_reins.home.extension, display=desktop.environ) as chrome,
    ):
        await other_application.open(page_with_keys(site, "Editor"))
        await chrome.open(page_with_keys(site, "Mine", controls))
        editor, window = desktop.window("Editor"), desktop.window("Mine")
        await_extension(own_reins)
        async with own_reins.connect("--backend=chrome", "--grants.site=allow") as agent:
            await agent.ok("navigate", url=page_with_keys(site, "Agent", controls))
            await work_while_typing_in("Mine", window, 1, ("Plain", *OPENERS))
            await work_while_typing_in("Editor", editor, 1, OPENERS)

            desktop.run("xdotool", "windowactivate", "--sync", window)
            await share_front_tab(chrome, own_reins.session(agent)["id"])
            shared = re.search(r"tab (\d+) · \[shared]", (await agent.ok("tabs", action="list")).text)[1]
            await work_while_typing_in("Editor", editor, shared, ("Plain", "Alert"))
            await agent.ok("dialog", accept=True, tabId=shared)
            await work_while_typing_in("Mine", window, shared, ("Tab",))
            assert len(site.received("/clicked")) == 2

            before = desktop.run("xdotool", "search", "--onlyvisible", "--name", "")
            desktop.run("xdotool", "mousemove", "--window", window, 300, 400, "click", 3)
            await eventually(lambda: desktop.run("xdotool", "search", "--onlyvisible", "--name", "") != before)
            await agent.ok("press_key", key="Shift", tabId=shared)
            desktop.run("xdotool", "key", "Down", "Return")  # "Open link in new tab"
            await eventually(lambda: site.received("/hers"))
            await agent.ok("navigate", action="reload", tabId=1)
            assert "hers" not in (await agent.ok("tabs", action="list")).text
        await eventually(lambda: not chrome.target_at(site.url("/Agent")))
        assert chrome.target_at(hers)
