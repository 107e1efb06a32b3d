"""The host module and its example app, under Node, with a stand-in for Electron over real Chromium."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.backends import on_backend
from tests.support.packages import NODE, npm
from tests.support.pins import ELECTRON_TYPES
from tests.support.service import eventually

HOSTS = Path(__file__).parents[3] / "actors/browser_link/hosts"


@pytest.mark.slow
async def test_storage_is_temporary_until_a_login_is_kept(tmp_path, site):
    site.routes["/in"] = (200, {"Set-Cookie": "login=1"}, "Signed in")

    async def is_signed_in(agent):
        await agent.ok("tabs", action="new", url=site.page("Who?", "/who"))
        return site.received("/who")[-1].headers["Cookie"] == "login=1"

    with on_backend("electron", tmp_path) as reins:
        app = reins.far
        async with reins.connect() as first:
            session = reins.session(first)["id"]
            await first.ok("navigate", url=site.url("/in"))
            assert await is_signed_in(first)
            await eventually(lambda: "Take over" in app.look()["menu"])
            app.look(click="Take over")
            await first.fails("TAKEN_OVER", "snapshot", tabId=1)
            reins.command("Resume", session=session, keep_login="work")
            assert not await is_signed_in(first)
            assert app.look()["partitions"] == [f"reins-{session}"] * 2 + ["persist:reins-work"]
            await first.ok("navigate", tabId=3, url=site.url("/in"))
        await eventually(lambda: app.look()["partitions"] == [])

        async with reins.connect("--profile=work") as second:
            async with reins.answering("Deny", "keep_login"):
                await second.fails("GRANT_DENIED", "snapshot")
            assert app.look()["partitions"] == []
            async with reins.answering(grant="keep_login"):
                assert await is_signed_in(second)


async def test_guests_show_no_client_certificate_and_the_persons_popup_is_not_the_agents(tmp_path, site):
    hers, agents = site.page("Hers", "/hers"), site.page("Mine", "/agents")
    url = site.page(f"<a href={hers} target=_blank>Hers</a> <a href={agents} target=_blank>Mine</a>")
    with on_backend("electron", tmp_path) as reins:
        browser = reins.far.chromium
        async with reins.connect() as agent:
            await agent.ok("navigate", url=url)
            await browser.click(browser.target_at(url), "a")
            await eventually(lambda: browser.target_at(hers))
            assert "! tab 2 opened" in (await agent.ok("click", text="Mine")).text
            assert "hers" not in (await agent.ok("tabs", action="list")).text
            assert reins.far.look()["certificates"] == ["first", None, None, None]  # the app's own window is first
        await eventually(lambda: not browser.target_at(agents))
        assert browser.target_at(hers)


@pytest.mark.slow
def test_the_module_and_the_example_fit_electrons_own_types(tmp_path):
    modules = npm(*ELECTRON_TYPES)
    shutil.copytree(HOSTS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "node_modules").symlink_to(modules)
    options = {"checkJs": True, "noEmit": True, "module": "nodenext", "target": "esnext", "skipLibCheck": True}
    (tmp_path / "tsconfig.json").write_text(json.dumps({"compilerOptions": options, "include": ["electron"]}))
    checked = subprocess.run([NODE, modules / "typescript/bin/tsc"], cwd=tmp_path, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")
