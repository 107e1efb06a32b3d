"""What `reins doctor` says about the desktop, as JSON lines of verdict and text. Nothing is requested or changed."""

import contextlib
import json
import os
import sys
from collections.abc import AsyncIterator

import trio

from ...protocol.errors import Refusal
from ...protocol.settings import Settings
from ...protocol.system import IS_MAC
from .backends.desktop import WAYLAND, is_wayland, uses_cua

Finding = tuple[str, str]


async def _x11() -> AsyncIterator[Finding]:
    from .backends.direct import atspi
    from .backends.direct.bus import GET_PROPERTY, Bus, BusLost
    from .backends.x11.screen import Screen

    screen = Screen(os.environ)
    if is_wayland(os.environ):
        yield "note", WAYLAND
    if not screen.get(screen.root.id, "_NET_SUPPORTING_WM_CHECK"):
        yield "note", "no window manager is running, so no windows can be listed"
    for extension, loss in (("XTEST", "foreground input"), ("Composite", "screenshots of covered windows")):
        if not screen.display.has_extension(extension):
            yield "note", f"the X server lacks {extension}, so there is no {loss}"
    try:
        (await Bus.open(await atspi.find_address(screen))).close()
    except BusLost:
        yield "note", "there is no accessibility bus, so only screenshots work; install at-spi2-core and log in again"
        return
    yield "ok", "the accessibility bus answers"
    with contextlib.suppress(BusLost):
        session = await Bus.open(os.environ.get("DBUS_SESSION_BUS_ADDRESS", ""))
        if await session.call(atspi.LAUNCHER, GET_PROPERTY, "org.a11y.Status", "IsEnabled") is False:
            remedy = "`gsettings set org.gnome.desktop.interface toolkit-accessibility true` changes that"
            yield "note", f"Qt applications can be read only if Reins starts them; {remedy}"


async def _cua(nursery: trio.Nursery) -> AsyncIterator[Finding]:
    from .backends.cua.process import Cua, CuaLost

    check = {"name": "check_permissions", "arguments": {"prompt": False}}
    try:
        result = await Cua(os.environ, nursery, lambda: None).request("tools/call", check)
    except CuaLost:
        yield "note", "Cua Driver does not run; reinstall the package cua-driver"
        return
    yield "ok", "Cua Driver runs"
    for key, name in (("accessibility", "Accessibility"), ("screen_recording", "Screen Recording")) if IS_MAC else ():
        if result.get("structuredContent", {}).get(key):
            yield "ok", f"the {name} permission is given"
        else:
            yield "note", f"give {name} to the application that starts Reins, in System Settings > Privacy & Security"


async def main(settings: Settings) -> None:
    async with trio.open_nursery() as nursery:
        try:
            for findings in [_x11()] * (not IS_MAC) + [_cua(nursery)] * uses_cua(settings):
                async for finding in findings:
                    print(json.dumps(finding), flush=True)
        except Refusal as refusal:
            print(json.dumps(("note", refusal.message)))
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    trio.run(main, Settings(desktop_driver=sys.argv[1]))  # type: ignore[arg-type]
