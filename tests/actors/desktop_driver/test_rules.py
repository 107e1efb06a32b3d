"""Grants, the lease and the applications that are off limits. These sit above the drivers."""

import psutil
import trio

from tests.actors.desktop_driver.applications import ALLOWED, window_of
from tests.support.desktop import Desktop
from tests.support.processes import kill
from tests.support.service import eventually


async def test_each_application_and_the_foreground_need_their_own_grant(own_reins, desktop, applications):
    form, calculator = applications.form(title="Diary"), applications.open("galculator", title="galculator")
    async with own_reins.connect(env=desktop.environ) as agent:
        listed = await agent.ok("desktop_windows")
        assert f"window {calculator.window} · Galculator" in listed.text
        assert "Diary" not in listed.text
        async with own_reins.answering(grant="app", span="session"):
            shown = await agent.ok("desktop_observe", window=form.window)
        async with own_reins.answering("Deny", grant="app"):
            await agent.fails("GRANT_DENIED", "desktop_observe", window=calculator.window, screenshot=True)
        async with own_reins.answering("Deny", grant="foreground"):
            await agent.fails("GRANT_DENIED", "desktop_key", window=form.window, key="x", foreground=True)
        async with own_reins.answering("Deny", grant="clipboard"):
            await agent.fails("GRANT_DENIED", "desktop_clipboard", window=form.window)
        async with own_reins.answering("Deny", grant="clipboard"):
            await agent.fails("GRANT_DENIED", "desktop_key", window=form.window, key="ctrl+v")
        async with own_reins.answering("Deny", grant="launch"):
            await agent.fails("GRANT_DENIED", "desktop_launch", app="mousepad")
        await agent.ok("desktop_type", ref=shown.ref('"Name"'), text="private words")
    assert (form.got("key"), await form.last("name")) == ([], "private words")
    journal = own_reins.cli("log").stdout
    assert "desktop_type" in journal
    assert "private words" not in journal


async def test_pasting_by_pixel_or_key_needs_the_clipboard_grant(reins, desktop, applications):
    window = applications.changing()
    async with reins.connect(*ALLOWED, "--grants.clipboard=deny", env=desktop.environ) as agent:
        await agent.ok("desktop_observe", window=window.window, screenshot=True)
        for foreground in (False, True):
            await agent.fails("GRANT_DENIED", "desktop_click", window=window.window, x=50, y=15, foreground=foreground)
        await agent.fails("GRANT_DENIED", "desktop_key", window=window.window, key="space", foreground=True)
        await agent.fails("GRANT_DENIED", "desktop_type", window=window.window, text=" ", foreground=True)
        await agent.ok("desktop_click", window=window.window, x=50, y=50)
    assert window.got("clicked") == ["Start"]


async def test_a_launched_window_with_a_terminal_inside_is_off_limits(reins, desktop, applications, tmp_path):
    (tmp_path / "applications").mkdir()
    (tmp_path / "studio.py").write_text(
        "import gi; gi.require_version('Gtk', '3.0'); from gi.repository import Atk, GLib, Gtk;"
        "GLib.set_prgname('studio'); pane = Gtk.DrawingArea(); pane.get_accessible().set_role(Atk.Role.TERMINAL);"
        "Gtk.Window(title='Studio', child=pane).show_all(); Gtk.main()"
    )
    entry = f"[Desktop Entry]\nType=Application\nName=Studio\nExec=/usr/bin/python3 {tmp_path}/studio.py\n"
    (tmp_path / "applications/studio.desktop").write_text(entry)
    async with reins.connect(*ALLOWED, env=desktop.environ | {"XDG_DATA_HOME": str(tmp_path)}) as agent:
        answer = await agent.call("desktop_launch", app="Studio")
    applications.callback(kill, int(desktop.run("xdotool", "getwindowpid", desktop.window("^Studio$"))))
    assert answer.code == "GRANT_DENIED", answer.text
    assert (answer.error["outcome"], "allowed_terminals" in answer.error["message"]) == ("delivered", True)


async def test_one_session_has_the_desktop_until_it_ends_or_idles(reins, desktop):
    async with reins.connect(env=desktop.environ) as second:
        async with reins.connect(env=desktop.environ) as first:
            await first.ok("desktop_windows")
            assert (await second.fails("DESKTOP_BUSY", "desktop_windows"))["short_term"]
        await eventually(lambda: not any(each["desktop"] for each in reins.status()["sessions"]))
        async with reins.connect("--idle_ttl_seconds=1", env=desktop.environ) as idler:
            await idler.ok("desktop_windows")
            await eventually(lambda: not reins.session(idler)["desktop"])
            await second.ok("desktop_windows")


async def test_input_pauses_while_a_request_waits_and_a_takeover_blinds(own_reins, desktop, applications):
    form = applications.form()
    async with own_reins.connect(
        *ALLOWED, "--grants.launch=ask", "--tool_call_timeout_ms=4000", env=desktop.environ
    ) as agent:
        await eventually(lambda: own_reins.status()["warm"])
        while (shown := await agent.call("desktop_observe", window=form.window)).code == "TIMEOUT":
            pass  # a loaded machine can need longer than this session's short calls
        await agent.fails("GRANT_PENDING", "desktop_launch", app="mousepad")
        paused = await agent.fails("GRANT_PENDING", "desktop_click", ref=shown.ref('"Gift"'))
        assert (paused["outcome"], form.got("gift")) == ("not_delivered", [])
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: agent.ok("desktop_click", ref=shown.ref('"Gift"')))
            await eventually(lambda: own_reins.session(agent)["running"])
            own_reins.command("Deny", id=(await own_reins.pending())["id"])
        assert form.got("gift") == [True]

        own_reins.command("Takeover")
        await agent.fails("TAKEN_OVER", "desktop_observe", window=form.window, screenshot=True)


async def test_browsers_terminals_and_command_lines_are_off_limits(reins, desktop, applications, tmp_path):
    terminal = applications.open("xterm", "-T", "Shell", "-e", "sleep", "600", title="Shell")
    browser = applications.open("galculator", "--class=Firefox-esr", title="galculator")
    async with reins.connect(*ALLOWED, env=desktop.environ) as agent:
        listed = (await agent.ok("desktop_windows")).text
        assert listed.count("off limits") == 2
        assert "Shell" not in listed
        refused = await agent.fails("GRANT_DENIED", "desktop_observe", window=terminal.window, screenshot=True)
        assert "allowed_terminals" in refused["message"]
        assert (
            "browser tools" in (await agent.fails("GRANT_DENIED", "desktop_observe", window=browser.window))["message"]
        )
        await agent.fails("GRANT_DENIED", "desktop_launch", app="xterm")
        for line in ("sh", f"touch {tmp_path}/made", f"mousepad {tmp_path}/made", "/usr/bin/mousepad"):
            assert "Mousepad" in (await agent.fails("INVALID_ARGUMENT", "desktop_launch", app=line))["message"]
        await agent.fails("INVALID_ARGUMENT", "desktop_launch", app="mousepad", file="--version")
        await agent.fails("GRANT_DENIED", "desktop_launch", app="mousepad", file=str(reins.home.log))
    await eventually(lambda: not any(each["desktop"] for each in reins.status()["sessions"]))

    # Stands in for `reins console`, which would open a browser.
    (tmp_path / "reins").write_text("sleep 600")
    prompt = applications.open("xterm", "-T", "Prompt", "-e", "sh", tmp_path / "reins", "console", title="Prompt")
    async with reins.connect(*ALLOWED, "--allowed_terminals=XTerm", env=desktop.environ) as agent:
        shown = await agent.ok("desktop_observe", window=terminal.window, screenshot=True)
        assert "no accessibility tree" in shown.text
        assert shown.images
        await agent.fails("GRANT_DENIED", "desktop_observe", window=prompt.window)


async def test_a_launched_application_outlives_the_session_without_its_secrets(reins, desktop, applications):
    names = ("REINS_SECRET_PIN", "API_KEY", "AWS_ACCESS_KEY_ID", "npm_config__authToken", "DB_PASSWD", "MYSQL_PWD")
    environ = desktop.environ | dict.fromkeys(names, "1234") | {"GNOME_KEYRING_CONTROL": "kept"}
    async with reins.connect(*ALLOWED, env=environ) as agent:
        window = window_of(await applications.launch(agent, app="Galculator"))
        driver = reins.pid("desktop-driver", agent)
    await eventually(lambda: driver not in [each["pid"] for each in reins.status()["actors"]])
    process = psutil.Process(int(desktop.run("xdotool", "getwindowpid", window)))
    assert process.cwd() == str(desktop.home)
    assert {"1234", "kept"} & set(process.environ().values()) == {"kept"}


async def test_wayland_refuses_foreground_input_and_says_why(reins, desktop, applications):
    form = applications.form()
    async with reins.connect(*ALLOWED, env=desktop.environ | {"WAYLAND_DISPLAY": "wayland-0"}) as agent:
        shown = await agent.ok("desktop_observe", window=form.window)
        refused = await agent.fails("TOOL_ERROR", "desktop_click", ref=shown.ref('"Gift"'), foreground=True)
        assert "Wayland" in refused["message"]
        await agent.ok("desktop_click", ref=shown.ref('"Gift"'))
    assert form.got("gift") == [True]


async def test_a_desktop_that_goes_away_is_named(reins):
    with Desktop() as passing:
        async with reins.connect(env=passing.environ) as agent:
            await agent.ok("desktop_windows")
            passing.close()
            assert "closed its connection" in (await agent.fails("TOOL_ERROR", "desktop_windows"))["message"]


def test_doctor_reports_the_desktop(reins, desktop):
    report = reins.cli("doctor", env=desktop.environ | {"REINS_DESKTOP_DRIVER": "cua"}, check=False).stdout
    assert "the accessibility bus answers" in report
    assert "Cua Driver runs" in report
