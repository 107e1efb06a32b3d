"""An open menu grabs the keyboard from every other application. This finds such menus, and closes them."""

import contextlib
import math
from collections.abc import Collection
from typing import Any

import trio
from Xlib import X
from Xlib.error import XError
from Xlib.protocol.event import KeyPress, KeyRelease

from ...common.keys import NAMED
from .screen import Screen, is_popup

ESCAPE_AGAIN_S = 0.15
ABANDONED_CLOSE_S = 1
# The processes being acted on. They are kept on the X server, so that a successor can close their menus.
_OWNERS = "_REINS_ACTING_ON"


class Popups:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._escaped_at = -math.inf
        self._escaped: Any = None
        # A grab for a hidden window always fails, and the reason tells whether another program has one.
        self._hidden = screen.hidden_window(override_redirect=True)

    def is_keyboard_grabbed(self) -> bool:
        status = self._hidden.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
        return bool(status == X.AlreadyGrabbed)

    def is_pointer_grabbed(self) -> bool:
        status = self._hidden.grab_pointer(False, 0, X.GrabModeAsync, X.GrabModeAsync, X.NONE, X.NONE, X.CurrentTime)
        return bool(status == X.AlreadyGrabbed)

    def of(self, pids: Collection[int]) -> list[Any]:
        """The popups of these processes, the topmost last."""
        found = []
        for window in self._screen.root.query_tree().children:
            with contextlib.suppress(XError):
                if is_popup(window) and self._screen.pid(window.id) in pids:
                    found.append(window)
        return found

    def close(self, popup: Any) -> None:
        """Press Escape in it. The server must be grabbed, so that a real key can only go to the menu's grab."""
        if trio.current_time() < self._escaped_at + ESCAPE_AGAIN_S:
            return
        display = self._screen.display
        code = display.keysym_to_keycode(NAMED["escape"])
        # GTK 4 takes only a real key. GTK 3 ignores one while the person holds Shift.
        is_real = popup == self._escaped and self.is_keyboard_grabbed()
        self._escaped, self._escaped_at = None if is_real else popup, trio.current_time()
        nothing = dict.fromkeys(("time", "child", "root_x", "root_y", "event_x", "event_y", "state"), 0)
        for number, kind in ((X.KeyPress, KeyPress), (X.KeyRelease, KeyRelease)):
            if is_real:
                display.xtest_fake_input(number, code)
            else:
                popup.send_event(kind(root=self._screen.root, window=popup, same_screen=1, detail=code, **nothing))

    def note_owners(self, pids: Collection[int]) -> None:
        self._screen.set_text(_OWNERS, " ".join(map(str, pids)))

    async def close_abandoned(self) -> None:
        """Close what a killed desktop driver left open."""
        pids = [int(pid) for pid in self._screen.text(_OWNERS).split() if pid.isdigit()]
        with trio.move_on_after(ABANDONED_CLOSE_S):
            while True:
                with self._screen.server_grabbed():
                    if not (self.is_keyboard_grabbed() and (menus := self.of(pids))):
                        return
                    self.close(menus[-1])
                await trio.sleep(ESCAPE_AGAIN_S)

    def reset(self) -> None:
        self._escaped, self._escaped_at = None, -math.inf
