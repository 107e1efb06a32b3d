"""Windows that have changed since the agent last saw them, on both drivers."""

import signal

from tests.support.processes import send


async def change(application):
    send(signal.SIGUSR1, application.pid)
    await application.last("changed")


async def test_a_button_that_now_says_something_else_is_not_clicked(user, applications, driver):
    window = applications.changing()
    shown = await user.ok("desktop_observe", window=window.window)
    await change(window)
    refused = await user.fails("STALE_REF", "desktop_click", ref=shown.ref('"Start"'))
    assert (refused["outcome"], window.got("clicked")) == ("not_delivered", [])
    if driver == "direct":  # Cua knows an element only by its name
        await user.ok("desktop_click", ref=shown.ref('"Resend'))
    await user.ok("desktop_click", ref=(await user.ok("desktop_observe", window=window.window)).ref('"Erase"'))
    assert await window.last("clicked") == "Erase"


async def test_appending_keeps_what_the_person_typed_meanwhile(user, applications):
    window = applications.changing()
    notes = (await user.ok("desktop_observe", window=window.window)).ref("textbox")
    await change(window)
    await user.ok("desktop_type", ref=notes, text=" Ours.")
    assert await window.last("notes") == "First. Theirs. Ours."
