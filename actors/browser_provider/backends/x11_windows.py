"""The private browser's windows on X11: they say whose they are, and leave the person their focus.

A window manager gives no keyboard to a window whose input hint is off. The agent's input needs none.
"""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from Xlib import X, Xatom, Xutil
from Xlib.error import ConnectionClosedError, XError
from Xlib.protocol.event import FocusIn

from ....protocol.errors import Refusal
from ....protocol.system.x11 import XConnection

_FROM_AN_APPLICATION = 1

log = logging.getLogger(__name__)


class Windows:
    user_data: Path  # the browser names this folder in its windows' class

    def __init__(self, environ: Mapping[str, str], owner: str) -> None:
        self._owner = "".join(filter(str.isprintable, owner))
        self._ours: dict[int, Any] = {}
        self._is_persons = False
        self._persons_window = X.NONE  # the last one to have the focus
        self._is_connected = False
        try:
            self._x = XConnection(environ)
        except Refusal as refusal:
            log.warning("the browser's windows cannot be watched: %s", refusal.__cause__)
            return
        self._is_connected = True
        self._x.root.change_attributes(event_mask=X.SubstructureNotifyMask | X.PropertyChangeMask)
        self._on_focus_moved()

    async def watch(self) -> None:
        with suppress(ConnectionClosedError):
            while self._is_connected:
                event = await self._x.next_event()
                with suppress(XError):
                    self._on_event(event)
                self._x.display.flush()
        self._is_connected = False

    def give_input(self, to_person: bool) -> None:
        self._is_persons = to_person
        with suppress(ConnectionClosedError):
            for window in self._ours.values():
                self._set_input(window)
            if self._is_connected:
                self._x.display.flush()

    def _on_event(self, event: Any) -> None:
        if (window := getattr(event, "window", None)) is None:  # every client hears of a new keyboard layout
            return
        if event.type == X.CreateNotify and not event.override:
            # It has to be recognised before it is shown, and it gets its class a moment after it is made.
            window.change_attributes(event_mask=X.PropertyChangeMask)
            self._examine(window)
        elif event.type == X.DestroyNotify:
            self._ours.pop(window.id, None)
        elif event.type == X.PropertyNotify:
            if event.atom == Xatom.WM_CLASS:
                self._examine(window)
            elif event.atom == self._x.atom("_NET_WM_NAME") and window.id in self._ours:
                self._name(window)
            elif event.atom == self._x.atom("_NET_ACTIVE_WINDOW"):
                self._on_focus_moved()
        elif window.id in self._ours and not self._is_persons:
            if event.type == X.FocusOut:
                self._set_input(window)
            elif event.type == X.ClientMessage and self._asks_to_come_forward(event) and self._persons_window:
                self._x.ask_manager(window.id, "_NET_RESTACK_WINDOW", self._persons_window, X.Below)

    def _asks_to_come_forward(self, message: Any) -> bool:
        return (message.client_type, message.data[1][0]) == (self._x.atom("_NET_ACTIVE_WINDOW"), _FROM_AN_APPLICATION)

    def _examine(self, window: Any) -> None:
        if not (names := self._x.get(window.id, "WM_CLASS")) or window.id in self._ours:
            return
        if b"(%s)" % os.fsencode(self.user_data) in names:
            self._ours[window.id] = window
            self._set_input(window)
            window.change_attributes(event_mask=X.PropertyChangeMask | X.FocusChangeMask | X.StructureNotifyMask)
            self._name(window)
            self._on_focus_moved()
        else:
            window.change_attributes(event_mask=X.NoEventMask)

    def _set_input(self, window: Any) -> None:
        window.set_wm_hints(flags=Xutil.InputHint, input=self._is_persons)
        if not self._is_persons:  # a browser that thinks it lacks the focus comes forward at every click
            window.send_event(FocusIn(window=window, detail=X.NotifyNonlinear, mode=X.NotifyNormal))

    def _name(self, window: Any) -> None:
        prefix = f"{self._owner} · ".encode()
        if not (title := self._x.get(window.id, "_NET_WM_NAME")).startswith(prefix):
            for name in ("_NET_WM_NAME", "WM_NAME"):
                window.change_property(self._x.atom(name), self._x.atom("UTF8_STRING"), 8, prefix + title)

    def _on_focus_moved(self) -> None:
        active = next(iter(self._x.get(self._x.root.id, "_NET_ACTIVE_WINDOW")), X.NONE)
        if active not in self._ours:
            self._persons_window = active or self._persons_window
        elif not self._is_persons and self._persons_window:  # it was shown before its hint was set
            self._x.ask_manager(self._persons_window, "_NET_ACTIVE_WINDOW")
