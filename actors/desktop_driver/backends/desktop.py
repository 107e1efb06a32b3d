"""Opens the session's desktop with the backend that its settings choose."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
import trio
from msgspec import Struct, structs

from ....protocol.errors import Refusal
from ....protocol.settings import Settings
from ....protocol.system import IS_MAC
from ..common.backend import Application, Backend, Window
from .launchers import LinuxLauncher, MacLauncher

if TYPE_CHECKING:
    from .x11.input_guard import InputGuard

WAYLAND = "This is a Wayland session, where Reins reaches only X11 (XWayland) windows, and only in the background."


class Desktop(Struct, frozen=True):
    backend: Backend
    launcher: LinuxLauncher | MacLauncher
    is_wayland: bool
    disconnect_errors: tuple[type[Exception], ...] = ()  # what the backend raises once its connections have closed
    guard: "InputGuard | None" = None  # where there is an X server

    async def identify(self, window: Window, windows: Iterable[Window]) -> Application:
        """A dialog often has a class of its own, so it goes by its process's other windows, or by what started it."""
        installed = await self.launcher.installed()
        own = _identify(window, installed)
        if own.command or not window.pid:
            return own
        others = (_identify(each, installed) for each in windows if each.pid == window.pid and each.id != window.id)
        known = next((each for each in others if each.command), None) or self.launcher.starter_of(window.pid)
        return structs.replace(known, aliases=known.aliases | own.aliases) if known else own


def _identify(window: Window, installed: Sequence[Application]) -> Application:
    """An installed application if one matches, so that starting it and using it have one scope."""
    own = [*window.classes]
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(window.pid)
        own += [process.name(), Path(process.exe()).name]
    names = [name.casefold() for name in own if name]
    aliases = frozenset(names)
    for name in names:
        if found := [each for each in installed if each.is_called(name)]:
            best = min(found, key=lambda each: (each.name.casefold() != name, len(each.command)))
            return structs.replace(best, aliases=best.aliases | aliases)
    label = "".join(filter(str.isprintable, next(filter(None, own), "an unnamed application")))
    return Application(label[:80], aliases)


def is_wayland(environ: Mapping[str, str]) -> bool:
    return bool(environ.get("WAYLAND_DISPLAY")) or environ.get("XDG_SESSION_TYPE") == "wayland"


def uses_cua(settings: Settings) -> bool:
    return settings.desktop_driver == "cua" or (settings.desktop_driver == "auto" and IS_MAC)


def open_desktop(environ: Mapping[str, str], settings: Settings, nursery: trio.Nursery) -> Desktop:
    if IS_MAC:
        return _open_mac(environ, settings, nursery)
    from .direct.backend import DirectBackend
    from .direct.bus import BusLost
    from .x11.input import ForegroundInput
    from .x11.input_guard import InputGuard
    from .x11.screen import Screen

    screen = Screen(environ)
    # Under Wayland the X server sees only the keys that go to its own windows.
    guard = InputGuard(screen, holds_keys=not is_wayland(environ))
    foreground_input = ForegroundInput(screen, guard)
    nursery.start_soon(foreground_input.run)
    direct = DirectBackend(screen, foreground_input, nursery)
    backend: Backend = direct
    if uses_cua(settings):
        from .cua.backend import CuaBackend

        backend = CuaBackend(environ, direct, nursery)
    extra = {"GDK_BACKEND": "x11", "QT_QPA_PLATFORM": "xcb"} if is_wayland(environ) else {}
    return Desktop(backend, LinuxLauncher(environ, extra), is_wayland(environ), (screen.Lost, BusLost), guard)


def _open_mac(environ: Mapping[str, str], settings: Settings, nursery: trio.Nursery) -> Desktop:
    from .cua.backend import CuaBackend

    if not uses_cua(settings):
        raise Refusal("INVALID_ARGUMENT", 'Bad settings: desktop_driver "direct" works on Linux only.')
    backend = CuaBackend(environ, None, nursery)
    return Desktop(backend, MacLauncher(backend.cua), False)


async def release_input(environ: Mapping[str, str]) -> None:
    if not IS_MAC:
        from .x11.input import release_all

        await release_all(environ)
