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


@pytest.mark.slow
def test_the_module_and_the_example_fit_electrons_own_types(tmp_path):
    modules = npm(*ELECTRON_TYPES)
    shutil.copytree(HOSTS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "node_modules").symlink_to(modules)
    options = {"checkJs": True, "noEmit": True, "module": "nodenext", "target": "esnext", "skipLibCheck": True}
    (tmp_path / "tsconfig.json").write_text(json.dumps({"compilerOptions": options, "include": ["electron"]}))
    checked = subprocess.run([NODE, modules / "typescript/bin/tsc"], cwd=tmp_path, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")
