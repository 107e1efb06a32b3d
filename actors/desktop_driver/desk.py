"""Opens the session's desktop with the driver that its settings choose."""

import contextlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

import trio
from msgspec import Struct

from ...protocol.errors import Refusal
from ...protocol.settings import Settings
from ...protocol.system import IS_MAC, has_display
from .applications import Catalogue, DesktopEntries
from .driver import Driver

if TYPE_CHECKING:
    from .x11.screen import Screen

WAYLAND = "This is a Wayland session, where Reins reaches only X11 (XWayland) windows, and only in the background."


class Desk(Struct, frozen=True):
    driver: Driver
    catalogue: Catalogue
    is_wayland: bool
    losses: tuple[type[Exception], ...] = ()  # what the driver raises once its connections have closed


def is_wayland(environ: Mapping[str, str]) -> bool:
    return bool(environ.get("WAYLAND_DISPLAY")) or environ.get("XDG_SESSION_TYPE") == "wayland"


def uses_cua(settings: Settings) -> bool:
    return settings.desktop_driver == "cua" or (settings.desktop_driver == "auto" and IS_MAC)


def open_screen(environ: Mapping[str, str]) -> "Screen":
    from .x11.screen import Screen

    if not has_display(environ):
        raise Refusal("TOOL_ERROR", "There is no display, so there is no desktop to control. Browser tools work.")
    if not environ.get("DISPLAY"):
        raise Refusal(
            "TOOL_ERROR", "This is a Wayland session without XWayland, so input cannot arrive. Browser tools work."
        )
    os.environ.update({name: environ[name] for name in ("HOME", "XAUTHORITY") if environ.get(name)})  # Xlib looks there
    return Screen(environ["DISPLAY"])


def open_desk(environ: Mapping[str, str], settings: Settings, nursery: trio.Nursery) -> Desk:
    if IS_MAC and not uses_cua(settings):
        raise Refusal("INVALID_ARGUMENT", 'Bad settings: desktop_driver "direct" works on Linux only.')
    screen = None if IS_MAC else open_screen(environ)
    driver: Driver
    if screen and not uses_cua(settings):
        from .direct.driver import DirectDriver

        driver = DirectDriver(environ, screen, nursery)
    else:
        from .cua.catalogue import Bundles
        from .cua.driver import CuaDriver

        driver = CuaDriver(environ, screen, nursery)
        if not screen:
            return Desk(driver, Bundles(driver.cua), False)
    assert screen
    nursery.start_soon(_restore_keys_at_the_end, screen)
    from .direct.bus import BusLost

    extra = {"GDK_BACKEND": "x11", "QT_QPA_PLATFORM": "xcb"} if is_wayland(environ) else {}
    return Desk(driver, DesktopEntries(environ, extra), is_wayland(environ), (screen.Lost, BusLost))


async def _restore_keys_at_the_end(screen: "Screen") -> None:
    from .x11.keymap import Keymap

    try:
        await trio.sleep_forever()
    finally:
        with contextlib.suppress(ConnectionError, screen.Lost):
            Keymap(screen).restore()


def release_input(environ: Mapping[str, str]) -> None:
    if not IS_MAC:
        from .x11.hands import Hands

        with contextlib.suppress(Refusal):
            Hands(open_screen(environ)).release_all()
