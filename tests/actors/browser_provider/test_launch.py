import contextlib
import json
import os
import re
from urllib.parse import urlsplit

import pytest
import trio

from reins.actors.browser_provider.backends.chromium import NOWHERE, prepare_profile
from reins.protocol.system import find_browser
from tests.support.desktop import Desktop

SIGN_IN = """<form method=post action=/account><input name=email aria-label=Email>
<input name=password type=password aria-label=Password><textarea aria-label=Note></textarea>
<button>Go</button></form>"""


def browser_script(path, before="", flags=""):
    """Not `packages.chromium`, whose own flags would cover for any that Reins forgot."""
    path.write_text(f'#!/bin/sh\n{before}\nexec "{find_browser(os.environ)}" "$@" {flags}\n')
    path.chmod(0o700)
    return path


@pytest.mark.parametrize("window", [contextlib.nullcontext, pytest.param(Desktop, marks=pytest.mark.alone)])
async def test_the_browser_reports_nothing_and_keeps_no_history_or_entries(own_reins, site, tmp_path, window):
    site_only = "'--host-resolver-rules=MAP shop.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
    logged = browser_script(tmp_path / "browser", flags=f"--log-net-log={tmp_path}/browser.json {site_only}")
    site.page("Signed in", "/account")
    url = site.page(SIGN_IN, "/sign-in").replace("127.0.0.1", "shop.test")
    flags = (f"--executable-path={logged}", "--profile=work", "--grants.keep_login=allow", "--grants.site=allow")
    with window() as desktop:
        async with own_reins.connect(*flags, env=desktop and desktop.environ) as agent:
            await agent.fails("TOOL_ERROR", "navigate", url=url.replace("http:", "https:"))
            page = await agent.ok("navigate", url=url)
            for field in ("Note", "Email", "Password"):
                await agent.ok("type", ref=page.ref(f'"{field}"'), text=f"typed-{field} mispelt ")
            await trio.sleep(1)  # spelling is checked in idle time
            assert "Signed in" in (await agent.ok("click", text="Go")).text
        own_reins.stop()
    asked = set(re.findall(r'"url":"https?://([^/"]+)', logged.with_suffix(".json").read_text()))
    assert asked - {urlsplit(NOWHERE).netloc} == {urlsplit(url).netloc}
    kept = {path: path.read_bytes() for path in own_reins.home.root.rglob("*") if path.is_file()}
    assert b"/sign-in" not in kept[next(own_reins.home.root.rglob("History"))]
    for encoding in ("utf-8", "utf-16-le"):
        assert [path for path, content in kept.items() if "typed-".encode(encoding) in content] == []


def test_an_older_profile_keeps_its_other_preferences_but_not_its_tabs(tmp_path):
    (stored := tmp_path / "Default" / "Preferences").parent.mkdir()
    permissions = {"exceptions": {"notifications": {"https://shop.test,*": {"setting": 1}}}}
    stored.write_text(json.dumps({"profile": {"content_settings": permissions}, "history": {"saving_disabled": False}}))
    (tabs := stored.with_name("Sessions")).mkdir()
    (tabs / "Session_1").write_text("typed")
    for _ in range(2):
        prepare_profile(tmp_path, tmp_path)
    assert list(tabs.iterdir()) == []
    preferences = json.loads(stored.read_text())
    assert preferences["profile"]["content_settings"] == permissions
    assert preferences["history"] == {"saving_disabled": True}


@pytest.mark.slow
@pytest.mark.backends("playwright")
async def test_a_launch_that_outlasts_its_call_is_taken_over_by_the_next(reins, tmp_path):
    slow = browser_script(tmp_path / "browser", before=f"echo >> {tmp_path}/starts; sleep 6")
    async with reins.connect("--headless", "--tool-call-timeout-ms=3000", f"--executable-path={slow}") as agent:
        while (answer := await agent.call("tabs", action="list")).error:
            assert answer.code == "TIMEOUT"
    assert (tmp_path / "starts").read_text() == "\n"
