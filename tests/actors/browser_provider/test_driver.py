"""The driver tells failures apart by a real browser's messages, so a change in their wording must show here."""

import os

import pytest

from reins.actors.browser_provider.backends.chromium import FLAGS
from reins.actors.browser_provider.driver import bridge
from reins.actors.browser_provider.driver.connection import Connection
from reins.actors.browser_provider.driver.errors import DocumentGone, TargetClosed
from reins.actors.browser_provider.driver.process import open_playwright
from reins.protocol.errors import Refusal
from reins.protocol.system.desktop import find_browser

pytestmark = pytest.mark.backends("playwright")


async def fail_in_each_way(site):
    async with open_playwright() as process:
        launching = process.chromium.launch(executable_path=find_browser(os.environ), args=FLAGS)
        browser = await bridge.wait(launching)
        context = await bridge.wait(browser.new_context())
        connection = Connection(context, process, lambda _: bridge.wait(context.new_page()), None)
        page = await connection.open_page()
        await page.ready()

        with pytest.raises(Refusal, match="no key to combine"):
            await page.input.press("Control+é")

        world = page.main_world()
        await world.install()
        await page.commands.navigate(site.page("Next"))
        await page.until(lambda: page.navigation.documents)
        with pytest.raises(DocumentGone):
            await world.call([["facts", {}], [], 0])

        error, _ = await page.commands.navigate("http://127.0.0.1:1/")
        assert (error.came_before_sending, error.is_aborted) == (True, False)

        await page.close()
        with pytest.raises(TargetClosed):
            await page.probe()
        await bridge.wait(browser.close())
        with pytest.raises(TargetClosed):
            await connection.probe().result()


def test_failures_have_types(site, monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", os.environ | {"REINS_HOME": str(tmp_path)})
    bridge.run(fail_in_each_way, site)
