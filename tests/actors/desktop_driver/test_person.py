"""A person works beside the agent, on both drivers. The applications' own records are the judge."""

import re
import signal

import pytest
from Xlib import X

from tests.actors.desktop_driver.applications import ALLOWED, window_of
from tests.actors.desktop_driver.person import Person
from tests.support.processes import kill, send
from tests.support.service import eventually, in_flight

DIGITS = "0123456789" * 1000
direct_only = pytest.mark.parametrize("driver", ["direct"], indirect=True)


def is_grabbed(server):
    """Asking for a window that is not shown takes no grab, but reports another's."""
    hidden = server.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
    modes = X.GrabModeAsync, X.GrabModeAsync
    answers = hidden.grab_keyboard(False, *modes, 0), hidden.grab_pointer(False, 0, *modes, 0, 0, 0)
    return X.AlreadyGrabbed in answers


async def check_count(answer, code, form):
    """The error says how much was typed, and the application has exactly that."""
    assert (answer.code, answer.error["outcome"]) == (code, "delivered"), answer.text
    count = int(re.search(rf"(\d+) of {len(DIGITS)} characters", answer.error["message"])[1])
    assert 0 < count < len(DIGITS)
    await eventually(lambda: len(form.got("name")[-1]) >= count)
    assert form.got("name")[-1] == DIGITS[:count]


async def test_no_key_goes_astray_while_a_person_types_1000(user, desktop, applications, tmp_path, driver):
    menus = applications.menus()
    person = Person(desktop, applications)
    file = tmp_path / "agent.txt"
    file.touch()
    async with person.typing(at_least=900):
        editor = await applications.launch(user, app="Mousepad", file=str(file))
        await user.ok("desktop_type", ref=editor.ref("textbox"), text="123")
        await user.ok("desktop_menu", window=window_of(editor), path=["File", "Save"])
        shown = await user.ok("desktop_observe", window=menus.window)
        await user.ok("desktop_type", ref=shown.ref('"Name"'), text="45")
        await user.ok("desktop_menu", window=menus.window, path=["Late", "Rename"])
        await user.ok("desktop_click", ref=shown.ref('"Options"'))
        for label, button in (("Ask", '"Yes"'), ("New Window", 'button "Close"')):
            opened = await user.ok("desktop_menu", window=menus.window, path=["File", label])
            await user.ok("desktop_click", ref=opened.ref(button))
        busy = await user.fails("DESKTOP_BUSY", "desktop_type", ref=editor.ref("textbox"), text="6", foreground=True)
        assert (busy["outcome"], busy["short_term"]) == ("not_delivered", True)

    # They pause, and go on just as the agent is typing.
    async with in_flight(
        user, "desktop_type", ref=shown.ref('"Name"'), text=DIGITS, clear=True, foreground=True
    ) as got:
        await eventually(lambda: menus.got("name")[-1].startswith("0"))
        await person.type(100)
    await person.check()
    assert len(person.typed) >= 1000
    await check_count(got[0], "DESKTOP_BUSY", menus)
    assert not any(key.isalpha() or key == " " for key in menus.got("key"))
    assert (menus.got("chosen"), menus.got("answer")) == (["Rename", "Ask", "New Window"], [1])
    assert f'textbox "" [ref={editor.ref("textbox")}] = "123"' in (
        (await user.ok("desktop_observe", window=window_of(editor))).text
    )
    assert file.read_text() == "123"


async def test_a_real_keyboard_keeps_its_keys_and_its_window_keeps_the_focus(user, desktop, applications):
    menus = applications.menus()
    person = Person(desktop, applications)
    shown = await user.ok("desktop_observe", window=menus.window)
    async with person.typing(is_physical=True):
        await user.ok("desktop_type", ref=shown.ref('"Name"'), text="1")
        assert person.editor.got("blur") == []
        await user.ok("desktop_click", ref=shown.ref('"Options"'))
        await user.ok("desktop_menu", window=menus.window, path=["File", "New Window"])
    async with in_flight(
        user, "desktop_type", ref=shown.ref('"Name"'), text=DIGITS, clear=True, foreground=True
    ) as got:
        await eventually(lambda: menus.got("name")[-1].startswith("0"))
        await person.type(20, is_physical=True)
    assert not any(map(str.isalpha, menus.got("key")))
    await person.check()
    await check_count(got[0], "DESKTOP_BUSY", menus)


@direct_only
async def test_keys_that_pass_through_reins_keep_their_layout_and_repeat(user, desktop, applications):
    window = applications.changing()
    person = Person(desktop, applications)
    shown = await user.ok("desktop_observe", window=window.window)
    applications.callback(desktop.run, "setxkbmap", "-device", 7, "us")
    applications.callback(desktop.run, "xdotool", "keyup", "x")
    await person.press("-")
    desktop.run("setxkbmap", "-device", 7, "de")  # the keyboard of keyboard_app.py
    async with in_flight(user, "desktop_click", ref=shown.ref('"Start"'), expect="Erase") as got:
        await window.last("clicked")
        await person.press("yz", is_physical=True)  # these two keys swap places in German
        desktop.run("xdotool", "keydown", "x")
        await eventually(lambda: len(person.text) > 5)
        desktop.run("xdotool", "keyup", "x")
        send(signal.SIGUSR1, window.pid)
    assert person.text[:6] == "-zyxxx"
    assert got[0].error is None  # so the action lasted until now


@pytest.mark.parametrize("cause", ["focus", "mouse", "Stop", "Takeover"])
async def test_foreground_typing_ends_at_once_and_says_how_far_it_got(user, reins, desktop, applications, cause):
    form, other = applications.form(), applications.form(title="Other")
    person = Person(desktop, applications)
    desktop.run("xdotool", "mousemove", 1700, 800)
    shown = await user.ok("desktop_observe", window=form.window)
    session = reins.session(user)["id"]
    async with in_flight(user, "desktop_type", ref=shown.ref('"Name"'), text=DIGITS, foreground=True) as got:
        await form.last("name")
        if cause == "focus":
            desktop.run("xdotool", "windowactivate", other.window)
        elif cause == "mouse":
            desktop.run("xdotool", "mousemove", 1600, 700)
        else:
            reins.command(cause, session=session)
    if cause.istitle():
        await eventually(lambda: not reins.session(user)["desktop"])
        reins.command("Resume", session=session)
    codes = {"focus": "COVERED", "mouse": "DESKTOP_BUSY", "Stop": "STOPPED", "Takeover": "TAKEN_OVER"}
    await check_count(got[0], codes[cause], form)
    assert (other.got("key"), person.text) == ([], "")
    assert desktop.run("xdotool", "getwindowfocus") == str((other if cause == "focus" else person.editor).window)
    assert person.pointer() == (["x:1600", "y:700"] if cause == "mouse" else ["x:1700", "y:800"])


@pytest.mark.slow
async def test_a_lease_that_ends_while_the_person_types_costs_no_key(own_reins, desktop, applications):
    form = applications.form()
    person = Person(desktop, applications)
    async with person.typing(delay_ms=2):
        for _ in range(4):
            async with own_reins.connect(*ALLOWED, env=desktop.environ) as agent:
                shown = await agent.ok("desktop_observe", window=form.window)
                await agent.ok("desktop_click", ref=shown.ref('"Gift"'))
            await eventually(lambda: "desktop-driver" not in [each["kind"] for each in own_reins.status()["actors"]])
    await person.check()


async def test_a_nudge_of_the_mouse_stops_typing_and_returns_the_focus(user, desktop, applications):
    form = applications.form()
    person = Person(desktop, applications)
    shown = await user.ok("desktop_observe", window=form.window)
    async with in_flight(user, "desktop_type", ref=shown.ref('"Name"'), text=DIGITS, foreground=True) as got:
        await eventually(lambda: form.got("name"))
        desktop.run("xdotool", "mousemove", "--window", form.window, 20, 20, "mousemove_relative", 3, 2)
    assert got[0].code == "DESKTOP_BUSY"
    await person.type(5)
    await person.check()


async def test_each_kind_of_foreground_input_puts_the_focus_and_pointer_back(user, desktop, applications):
    form = applications.form()
    person = Person(desktop, applications)
    shown = await user.ok("desktop_observe", window=form.window, screenshot=True)
    pointer = person.pointer()
    for tool, arguments, effect in (
        ("click", {"ref": shown.ref('"Gift"')}, "gift"),
        ("key", {"key": "F5"}, "key"),
        ("type", {"ref": shown.ref('"Name"'), "text": "1"}, "name"),
        ("scroll", {"ref": shown.ref("Item 2")}, "scrolled"),
        ("drag", {"x": 10, "y": 10, "to_x": 90, "to_y": 50}, "release"),
    ):
        await user.ok(f"desktop_{tool}", window=form.window, foreground=True, **arguments)
        assert (person.has_focus(), person.pointer()) == (True, pointer), tool
        await form.last(effect)


async def test_a_key_ends_a_drag_where_it_began(user, desktop, server, applications):
    form = applications.form()
    person = Person(desktop, applications)
    await user.ok("desktop_observe", window=form.window, screenshot=True)
    drag = {"x": 10, "y": 10, "to_x": 300, "to_y": 60, "foreground": True}
    async with in_flight(user, "desktop_drag", window=form.window, **drag) as got:
        await eventually(lambda: server.screen().root.query_pointer().mask & X.Button1Mask)
        for event in (X.KeyPress, X.KeyRelease):  # starting xdotool can take as long as the drag
            server.xtest_fake_input(event, server.keysym_to_keycode(ord("a")))
        server.sync()
    assert (got[0].code, got[0].error["outcome"]) == ("DESKTOP_BUSY", "delivered")
    assert (await form.last("release"), await person.editor.last("text")) == ([10, 10, 1], "a")


async def test_a_menu_opened_in_the_foreground_closes_for_the_first_key(user, desktop, server, applications):
    menus = applications.menus()
    person = Person(desktop, applications)
    shown = await user.ok("desktop_observe", window=menus.window)
    assert '"Inspect"' in (await user.ok("desktop_click", ref=shown.ref('"Options"'), foreground=True)).text
    assert is_grabbed(server)
    await person.type(10)
    await person.check()
    assert (is_grabbed(server), menus.got("key"), menus.got("chosen")) == (False, [], [])


@direct_only
async def test_a_killed_driver_leaves_no_menu_open(user, reins, server, applications):
    shown = await user.ok("desktop_observe", window=applications.menus().window)
    await user.ok("desktop_click", ref=shown.ref('"Options"'), foreground=True)
    assert is_grabbed(server)
    kill(reins.pid("desktop-driver", user))
    await eventually(lambda: not is_grabbed(server))
    await user.ok("desktop_windows")


async def test_no_background_action_leaves_a_grab(user, desktop, server, applications):
    menus = applications.menus()
    person = Person(desktop, applications)
    shown = await user.ok("desktop_observe", window=menus.window)
    for tool, arguments, said in (
        ("menu", {"path": ["Late", "Nothing"]}, "Rename"),
        ("menu", {"path": ["Late"]}, "Opened 2 times"),
        ("menu", {"path": ["Late", "More"]}, 'menuitem "Deep"'),
        ("menu", {"path": ["File", "Recent"]}, "no items"),
        ("click", {"ref": shown.ref('menu "Late"')}, 'menuitem "Rename"'),
        ("click", {"ref": shown.ref('"Size"')}, "foreground=true"),
        ("click", {"ref": shown.ref('"Options"')}, "foreground=true"),
    ):
        answer = await user.call(f"desktop_{tool}", window=menus.window, **arguments)
        assert not is_grabbed(server), arguments
        assert said in answer.text
    await person.type(5)
    await person.check()
    assert menus.got("chosen") == []


@direct_only
async def test_qt_and_gtk_4_leave_no_grab(user, desktop, server, applications):
    qt = applications.open("featherpad", "--standalone", title="Untitled").window
    gtk = applications.open("gnome-calculator", title="Calculator").window
    person = Person(desktop, applications)
    await user.ok("desktop_observe", window=qt, screenshot=True)
    shown = await user.ok("desktop_observe", window=gtk)
    async with person.typing():
        for spot in ({"window": qt, "x": 15, "y": 10}, {"ref": shown.ref('"Primary menu"')}):
            assert "foreground=true" in (await user.ok("desktop_click", **spot)).text
            assert not is_grabbed(server)
    await person.check()


@pytest.mark.slow
async def test_thunars_menus_work_in_the_background(user, desktop, server, applications, tmp_path):
    window = applications.open("thunar", tmp_path, title=tmp_path.name).window
    person = Person(desktop, applications)
    await user.ok("desktop_observe", window=window)
    async with person.typing():
        assert "Create Folder" in (await user.ok("desktop_menu", window=window, path=["File"])).text
        assert not is_grabbed(server)
        dialog = await user.ok("desktop_menu", window=window, path=["File", "Create Folder"])
        await user.ok("desktop_type", ref=dialog.ref("textbox"), text="123", clear=True, submit=True)
    await person.check()
    await eventually((tmp_path / "123").is_dir)


async def test_a_late_window_gives_the_focus_back_but_the_person_may_choose_it(user, desktop, applications):
    menus = applications.menus()
    person = Person(desktop, applications)
    shown = await user.ok("desktop_observe", window=menus.window)
    await user.ok("desktop_click", ref=shown.ref('"Later"'))
    await menus.last("took the focus")
    await eventually(person.has_focus)

    desktop.run("xdotool", "windowraise", menus.window, "mousemove", "--window", menus.window, 250, 40, "click", 1)
    await eventually(lambda: desktop.run("xdotool", "getwindowfocus") == str(menus.window))
    async with in_flight(user, "desktop_click", ref=shown.ref('"Later"'), expect="Another"):
        await person.type(20)
    await eventually(lambda: menus.got("name")[-1:] == [person.typed])
