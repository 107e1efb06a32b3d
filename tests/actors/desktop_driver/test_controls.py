"""Each tool against a window that records what reaches it, on both drivers."""

import re

import pytest
import trio

from tests.actors.desktop_driver.applications import UNICODE, pages, quoted, window_of
from tests.support.service import PATIENCE_S, eventually, picture_of

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
direct_only = pytest.mark.parametrize("driver", ["direct"], indirect=True)


async def test_background_steps_report_changes_and_leave_the_focus_alone(user, desktop, applications):
    form, other = applications.form(), applications.form(title="Other")
    await eventually(lambda: desktop.run("xdotool", "getactivewindow") == str(other.window))
    pointer = desktop.run("xdotool", "getmouselocation")
    await user.fails("OBSERVE_FIRST", "desktop_type", window=form.window, text="blind")
    shown = await user.ok("desktop_observe", window=form.window)
    assert 'text "Ready\\nbutton \\"Fake\\" [ref=e1]"' in shown.text

    gift = await user.ok("desktop_click", ref=shown.ref('"Gift"'))
    assert gift.text.split("\n")[1:] == [f'~ checkbox "Gift" [ref={shown.ref("Gift")}] checked']
    await user.ok("desktop_type", ref=shown.ref('"Name"'), text="Ada")
    assert form.got("submit") == []
    await user.ok("desktop_type", ref=shown.ref('"Name"'), text=f" {UNICODE}", submit=True)
    await user.ok("desktop_type", ref=shown.ref('"Volume"'), text="4")
    await user.ok("desktop_type", ref=shown.ref('"Size"'), text="Large")
    secret = await user.ok("desktop_type", ref=shown.ref('"Password"'), text="s3cret")
    inside = await user.ok("desktop_observe", ref=shown.ref('"Password"'))
    assert not any(word in each.text for each in (shown, secret, inside) for word in ("hunter2", "s3cret", "●"))
    assert "s3cret" in await form.last("password")
    assert 'text "Worked"' in (await user.ok("desktop_click", ref=shown.ref('"Work"'))).text

    got = [await form.last(what) for what in ("gift", "name", "volume", "size")]
    assert (got, form.got("submit")) == ([True, f"Ada {UNICODE}", 4, "Large"], [None])
    assert desktop.run("xdotool", "getactivewindow") == str(other.window)
    assert desktop.run("xdotool", "getmouselocation") == pointer


async def test_refusals_are_truthful_and_never_retried_in_the_foreground(user, applications):
    form = applications.form()
    shown = await user.ok("desktop_observe", window=form.window, screenshot=True)
    for tool, arguments in (("key", {"key": "x"}), ("drag", {"x": 5, "y": 5, "to_x": 50, "to_y": 5})):
        refused = await user.fails("TOOL_ERROR", f"desktop_{tool}", window=form.window, **arguments)
        assert (refused["outcome"], "foreground grant" in refused["message"]) == ("not_delivered", True)
        assert "etry" not in refused["message"]
    await user.fails("GRANT_DENIED", "desktop_key", window=form.window, key="ctrl+alt+t", foreground=True)
    await user.fails("INVALID_ARGUMENT", "desktop_click", window=form.window, x=5000, y=5, foreground=True)
    await user.fails("WRONG_ELEMENT_KIND", "desktop_type", ref=shown.ref('"Paint"'), text="x")
    assert form.got("key") == form.got("press") == []

    cut = await user.fails("TOOL_ERROR", "desktop_type", ref=shown.ref('"Code"'), text="abcdef")
    assert (cut["outcome"], '"abc"' in cut["message"]) == ("delivered", True)
    assert '- button "Vanish"' in (await user.ok("desktop_click", ref=shown.ref('"Vanish"'))).text
    await user.fails("STALE_REF", "desktop_click", ref=shown.ref('"Vanish"'))
    assert len(form.got("Vanish")) == 1


async def test_foreground_keys_wheel_drag_and_clipboard(user, applications):
    form, _ = applications.form(), applications.form(title="Other")
    shown = await user.ok("desktop_observe", window=form.window, screenshot=True)
    await user.ok("desktop_drag", window=form.window, x=10, y=12, to_x=150, to_y=60, foreground=True)
    assert (await form.last("press"), await form.last("release")) == ([10, 12, 1], [150, 60, 1])
    await user.ok("desktop_scroll", ref=shown.ref("Item 2"), foreground=True)
    assert await form.last("scrolled") > 0

    await user.ok("desktop_clipboard", window=form.window, text=UNICODE)
    await user.ok("desktop_type", ref=shown.ref('"Name"'), text="> ", foreground=True)
    await user.ok("desktop_key", window=form.window, key="v", modifiers=["ctrl"], foreground=True, expect="end")
    assert await form.last("name") == f"> {UNICODE}"
    for key in ("ctrl+a", "ctrl+c"):
        await user.ok("desktop_key", window=form.window, key=key, foreground=True)
    assert quoted("text", [await user.ok("desktop_clipboard", window=form.window)]) == [f"> {UNICODE}"]


async def test_gtk_4_passwords_stay_hidden(user, applications):
    script = (
        "import gi; gi.require_version('Gtk', '4.0'); from gi.repository import GLib, Gtk; box = Gtk.Box();"
        "box.append(Gtk.PasswordEntry(text='hunter2')); box.append(Gtk.Entry(visibility=False, text='hunter3'));"
        "box.append(Gtk.Entry(text='plain')); Gtk.Window(title='Login', child=box).present(); GLib.MainLoop().run()"
    )
    login = applications.open("/usr/bin/python3", "-c", script, title="Login")
    shown = await user.ok("desktop_observe", window=login.window)
    assert '= "plain"' in shown.text
    hidden = re.findall(r"ref=(\w+)\] password", shown.text)
    assert len(hidden) == 2
    for answer in (shown, *[await user.ok("desktop_observe", ref=ref) for ref in hidden]):
        assert "hunter" not in answer.text


def open_late(applications, delay):
    """A window whose tree comes only once `delay` has run."""
    script = (
        "import gi, os, time; gi.require_version('Gtk', '4.0'); from gi.repository import Gdk, GLib, Gtk\n"
        "Gtk.Window(title='Late', child=Gtk.Button(label='Here')).present(); Gdk.Display.get_default().sync()\n"
        f"{delay}\nGLib.MainLoop().run()"
    )
    return applications.open("/usr/bin/python3", "-c", script, title="Late").window


@direct_only
@pytest.mark.parametrize(
    "delay", ["time.sleep(0.5)", "end = time.time() + 3\nwhile time.time() < end: pass"], ids=["idle", "busy"]
)
async def test_the_tree_of_an_application_that_is_still_starting_is_waited_for(user, applications, delay):
    await user.ok("desktop_windows")  # so that starting the driver does not use up the delay
    assert 'button "Here"' in (await user.ok("desktop_observe", window=open_late(applications, delay))).text


@direct_only
async def test_a_new_window_is_not_declared_to_have_no_tree(user, applications, tmp_path):
    window = open_late(applications, f"while not os.path.exists('{tmp_path}/go'): time.sleep(0.1)")
    for _ in range(2):
        assert "no accessibility tree yet" in (await user.ok("desktop_observe", window=window)).text
    (tmp_path / "go").touch()
    with trio.fail_after(PATIENCE_S):
        while 'button "Here"' not in (shown := await user.ok("desktop_observe", window=window)).text:
            assert "no accessibility tree yet" in shown.text


@direct_only
async def test_a_splash_screen_that_closes_is_not_waited_for(user, applications):
    await user.ok("desktop_windows")
    spin = "end = time.time() + {}\nwhile time.time() < end: pass"
    close = "Gtk.Window.list_toplevels()[0].destroy(); Gdk.Display.get_default().sync()"
    window = open_late(applications, "\n".join([spin.format(4), close, spin.format(30)]))
    assert f"Window {window} has closed" in (await user.ok("desktop_observe", window=window)).text


async def test_a_covered_window_shows_its_new_pixels(user, desktop, applications):
    form, cover = applications.form(), applications.form(title="Cover")
    for window in (form.window, cover.window):
        desktop.run("xdotool", "windowmove", window, 40, 40, "windowraise", window)
    shown = await user.ok("desktop_observe", window=form.window, screenshot=True)
    assert picture_of(shown).getpixel((20, 20)) == RED
    for colour in (BLUE, RED, BLUE):
        painted = await user.ok("desktop_click", ref=shown.ref('"Paint"'), screenshot=True)
        assert picture_of(painted).getpixel((20, 20)) == colour
    assert desktop.screenshot().getpixel((70, 90)) == RED  # the cover is still on top


@pytest.mark.parametrize("scale", [1, 2])
async def test_screenshot_pixels_are_click_coordinates_at_any_scale(user, desktop, applications, driver, scale):
    form = applications.form(env={"GDK_SCALE": str(scale)})
    await user.ok("desktop_observe", window=form.window)
    await user.fails("OBSERVE_FIRST", "desktop_click", window=form.window, x=1, y=1, foreground=True)
    await user.ok("desktop_observe", window=form.window, screenshot=True)
    desktop.run("xdotool", "windowmove", form.window, 0, 0, "windowsize", "--sync", form.window, 1790, 1100)
    await user.fails("OBSERVE_FIRST", "desktop_click", window=form.window, x=1, y=1, foreground=True)

    shown = await user.ok("desktop_observe", window=form.window, screenshot=True)
    picture = picture_of(shown)
    assert picture.width == 1568
    green = [(x, y) for x in range(500) for y in range(120) if picture.getpixel((x, y)) == GREEN]
    x, y = (sum(values) / len(green) for values in zip(*green, strict=True))
    await user.ok("desktop_click", window=form.window, x=x, y=y, foreground=True)
    assert await form.last("press") == pytest.approx([206, 36, 1], abs=2)
    by_ref = await user.call("desktop_click", ref=shown.ref('"Gift"'), foreground=True)
    if (driver, scale) == ("cua", 2):
        assert by_ref.error["outcome"] == "not_delivered"
    else:
        assert await form.last("gift")


@direct_only
async def test_dialogs_menus_and_late_effects(user, applications):
    form = applications.form()
    shown = await user.ok("desktop_observe", window=form.window, screenshot=True)
    dialog = await user.ok("desktop_click", ref=shown.ref('"Ask"'))
    assert 'text "Go on?"' in dialog.text
    await user.ok("desktop_key", window=window_of(dialog), key="Tab", foreground=True)  # this can deadlock GTK 3
    closed = await user.ok("desktop_click", ref=dialog.ref('"Yes"'))
    assert (window_of(closed), await form.last("answer")) == (form.window, 1)

    menu = await user.ok("desktop_click", ref=shown.ref("Canvas"), button="right", foreground=True, screenshot=True)
    assert picture_of(menu).getpixel((270, 55)) != RED  # the menu is in the picture
    await user.ok("desktop_click", window=form.window, x=270, y=55)
    assert await eventually(lambda: form.got("Inspect")) == [None]

    assert '~ text "Arrived"' in (await user.ok("desktop_click", ref=shown.ref('"Later"'), expect="arrived")).text
    await user.fails("WRONG_ELEMENT_KIND", "desktop_click", ref=shown.ref('"Locked"'))
    await user.fails("INVALID_ARGUMENT", "desktop_type", ref=shown.ref('"Volume"'), text="11")


@direct_only
async def test_a_long_table_shows_what_is_in_view_and_pages_through_the_rest(user, applications):
    form = applications.form(rows=1000)
    shown = await user.ok("desktop_observe", window=form.window)
    assert quoted("row", [shown])[0] == "Item 1 | 7"
    assert len(quoted("row", [shown])) < 12
    every = await pages(user, ref=shown.ref("table"))
    assert quoted("row", every) == [f"Item {number} | {number * 7}" for number in range(1, 1001)]

    await user.fails("STALE_REF", "desktop_observe", cursor="c9999")
    far = await user.ok("desktop_observe", ref=shown.ref("table"), row=990)
    assert quoted("row", [far])[0] == "Item 990 | 6930"
    assert '+ row "Item 15 | 105"' in (await user.ok("desktop_scroll", ref=shown.ref("table"))).text
    await user.ok("desktop_click", ref=shown.ref("Item 3 "), double=True)
    assert await form.last("opened") == "Item 3"


@direct_only
async def test_typing_does_not_depend_on_caps_lock_or_the_layout(user, desktop, applications):
    form = applications.form()
    shown = await user.ok("desktop_observe", window=form.window)
    text = "Zy@q;" + "".join(map(chr, range(0x4E00, 0x4E18)))  # more than there are unused keys
    applications.callback(desktop.run, "setxkbmap", "us")
    desktop.run("setxkbmap", "ru,de")
    desktop.run("xdotool", "key", "Caps_Lock")
    applications.callback(desktop.run, "xdotool", "key", "Caps_Lock")
    await user.ok("desktop_type", ref=shown.ref('"Name"'), text=text, foreground=True)
    assert await form.last("name") == text
