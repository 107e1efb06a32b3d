"""Which window the person works in, and giving the focus back to it."""

import contextlib
from collections import Counter
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from Xlib import X
from Xlib.error import XError

from .screen import Screen

# A window manager that insists on another window gets its way after this many tries.
RETURNS_MAX = 10


class Focus(Struct, frozen=True):
    holder: Any  # often a hidden child of the window
    revert_to: int
    window: int
    frame: int
    pid: int


class PersonsFocus:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._display = screen.display
        self._last_holder: Any = None
        self.returns: Counter[int] = Counter()
        self.chosen: Focus | None = None  # by the person

    def adopt(self) -> None:
        """Take whatever has the focus now as the person's choice."""
        self.chosen = self._current()

    def has_moved(self) -> bool:
        return bool(self._display.get_input_focus().focus != self._last_holder)

    def keep(self, is_taken_by: Callable[[Focus, Focus], bool]) -> None:
        """Follow the focus, or put it back if `is_taken_by(new, chosen)`. The server must be grabbed."""
        new, chosen = self._current(), self.chosen
        if not new:
            return  # such as a screen lock, which must keep it
        if chosen and new.window != chosen.window and is_taken_by(new, chosen) and self._can_return(new, chosen):
            self.returns[new.window] += 1
            # The window manager is asked too, to raise it, but a key that is waiting cannot wait for that.
            self._display.set_input_focus(chosen.holder, chosen.revert_to, X.CurrentTime)
            self._screen.request_activation(chosen.window)
            self._last_holder = chosen.holder
        else:
            self.chosen = new

    def is_in(self, pid: int) -> bool:
        now = self._current()
        return bool(now and now.pid == pid)

    def _can_return(self, new: Focus, chosen: Focus) -> bool:
        with contextlib.suppress(XError):
            is_shown = chosen.holder.get_attributes().map_state == X.IsViewable
            is_blocked = self._screen.blocked_by(new.window) == chosen.window
            return is_shown and not is_blocked and self.returns[new.window] < RETURNS_MAX
        return False

    def _current(self) -> Focus | None:
        reply = self._display.get_input_focus()
        self._last_holder = reply.focus
        with contextlib.suppress(XError):
            around = self._screen.ancestors(reply.focus)
            if window := next((each for each in around if self._screen.get(each, "WM_STATE")), None):
                return Focus(reply.focus, reply.revert_to, window, around[-1], self._screen.pid(window))
        return None
