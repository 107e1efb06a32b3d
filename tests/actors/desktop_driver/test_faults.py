"""Frozen applications and killed drivers, on both drivers."""

import signal

import psutil
import pytest
import trio
from Xlib import X

from tests.actors.desktop_driver.applications import ALLOWED
from tests.support.processes import freeze, kill, send
from tests.support.service import eventually, in_flight


@pytest.fixture
def connect(own_reins, desktop, driver):
    return lambda: own_reins.connect(f"--desktop_driver={driver}", *ALLOWED, env=desktop.environ)


def is_button_down(server):
    return bool(server.screen().root.query_pointer().mask & X.Button1Mask)


@pytest.mark.slow
async def test_a_frozen_application_is_uncertain_and_holds_up_no_other(user, applications):
    form, other = applications.form(), applications.form(title="Other")
    shown = await user.ok("desktop_observe", window=form.window)
    freeze(form.pid)
    error = await user.fails("TIMEOUT", "desktop_click", ref=shown.ref('"Paint"'))
    assert (error["outcome"], error["short_term"]) == ("uncertain", False)
    assert "does not answer" in error["message"]  # its own deadline, not the call's

    await user.ok("desktop_click", ref=(await user.ok("desktop_observe", window=other.window)).ref('"Gift"'))
    assert await other.last("gift")
    send(signal.SIGCONT, form.pid)
    await user.fails("STALE_REF", "desktop_click", ref=shown.ref('"Paint"'))
    await user.fails("OBSERVE_FIRST", "desktop_key", window=form.window, key="x", foreground=True)
    await user.ok("desktop_observe", window=form.window)
    assert len(form.got("Paint")) <= 1


@pytest.mark.slow
async def test_an_application_that_hangs_on_the_click_is_uncertain(user, applications):
    form = applications.form()
    shown = await user.ok("desktop_observe", window=form.window)
    assert (await user.fails("TIMEOUT", "desktop_click", ref=shown.ref('"Hang"')))["outcome"] == "uncertain"
    assert form.got("Hang") == [None]


async def test_a_killed_driver_leaves_nothing_held(connect, own_reins, desktop, server, applications, driver):
    form = applications.form()

    async def strike(actor):
        await eventually(lambda: is_button_down(server))
        freeze(actor)
        assert is_button_down(server)
        kill(actor)

    async with connect() as agent:
        shown = await agent.ok("desktop_observe", window=form.window, screenshot=True)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(strike, own_reins.pid("desktop-driver", agent))
            drag = {"x": 10, "y": 10, "to_x": 300, "to_y": 60, "foreground": True}
            error = await agent.fails("ACTOR_CRASHED", "desktop_drag", window=form.window, **drag)
        assert error["outcome"] == "uncertain"
        await eventually(lambda: not is_button_down(server))
        fresh = await agent.ok("desktop_observe", window=form.window)
        await agent.fails("STALE_REF", "desktop_click", ref=shown.ref('"Paint"'))
        assert fresh.ref('"Paint"') != shown.ref('"Paint"')

        # A shortcut is over too soon to catch, so its first half is pressed here, as the driver would.
        # It also shows that the keyboard, which the driver held, is attached again.
        desktop.run("xdotool", "keydown", "ctrl", "keydown", "shift")
        assert any(server.query_keymap())
        kill(own_reins.pid("desktop-driver", agent))
        await eventually(lambda: not any(server.query_keymap()))
    assert form.got("Paint") == []


@pytest.mark.parametrize("driver", ["cua"], indirect=True)
async def test_a_killed_cua_is_replaced_and_voids_refs(connect, own_reins, applications):
    form = applications.form()
    async with connect() as agent:
        shown = await agent.ok("desktop_observe", window=form.window)
        async with in_flight(agent, "desktop_click", ref=shown.ref('"Hang"')) as got:
            await form.last("Hang")
            kill(*[each.pid for each in psutil.Process(own_reins.pid("desktop-driver", agent)).children()])
        assert (got[0].code, got[0].error["outcome"]) == ("ACTOR_CRASHED", "uncertain")
        await agent.ok("desktop_windows")
        await agent.fails("STALE_REF", "desktop_click", ref=shown.ref('"Paint"'))


async def test_a_stop_ends_long_typing_and_voids_refs(user, reins, server, applications):
    form = applications.form()
    shown = await user.ok("desktop_observe", window=form.window)
    session = reins.session(user)["id"]
    keys = server.get_keyboard_mapping(8, 248)

    async def stop():
        await form.last("name")
        reins.command("Stop", session=session)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(stop)
        error = await user.fails("STOPPED", "desktop_type", ref=shown.ref('"Name"'), text="aé" * 5000, foreground=True)
    assert error["outcome"] != "not_delivered"
    await user.fails("STOPPED", "desktop_observe", window=form.window)
    await eventually(lambda: not reins.session(user)["desktop"])
    reins.command("Resume", session=session)
    await user.fails("STALE_REF", "desktop_click", ref=shown.ref('"Paint"'))
    await user.ok("desktop_observe", window=form.window)
    assert len(await form.last("name")) < 5000
    assert not any(server.query_keymap())
    await eventually(lambda: list(map(any, server.get_keyboard_mapping(8, 248))) == list(map(any, keys)))
