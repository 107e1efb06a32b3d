"""When the person last used the keyboard or mouse, and whether they may have meant to move the focus."""

import math
import struct
from typing import Any

import trio
from Xlib import X
from Xlib.ext import screensaver, xinput

from .screen import Screen

RECENT_S = 1  # how long the effect of a click or a shortcut may take
CLOCK_SLACK_S = 0.02
_RAW_EVENT = struct.Struct("=HIIH")  # device, time, key or button, and the device that it came from
_BUTTONS_MASK = X.Button1Mask | X.Button2Mask | X.Button3Mask
_WHEEL = range(4, 8)
_SWITCH_KEYS = range(0xFFE7, 0xFFEF)  # Meta, Alt, Super and Hyper
_COMMAND_KEYS = (0xFFE3, 0xFFE4, 0xFF67, *range(0xFFBE, 0xFFCA))  # Ctrl, Menu, and F1 to F12


class Activity:
    def __init__(self, screen: Screen) -> None:
        self._root = screen.root
        self._display = screen.display
        self.used_at = self._commanded_at = self._switched_at = self._own_input_at = -math.inf
        # From 2.1 on, raw events come even while another program has a grab.
        opcode = self._display.display.get_extension_major(xinput.extname)
        xinput.XIQueryVersion(display=self._display.display, opcode=opcode, major_version=2, minor_version=1)

    def listen(self, is_on: bool) -> None:
        mask = xinput.RawKeyPressMask | xinput.RawKeyReleaseMask | xinput.RawButtonPressMask
        self._root.xinput_select_events([(xinput.AllDevices, mask if is_on else [0])])

    @property
    def has_commanded(self) -> bool:
        """Whether a menu or dialog that opens now in their application may be their doing."""
        return self.has_switched or trio.current_time() < self._commanded_at + RECENT_S

    @property
    def has_switched(self) -> bool:
        """Whether a move of the focus to another application may be their doing."""
        return trio.current_time() < self._switched_at + RECENT_S

    def note_use(self) -> None:
        self.used_at = trio.current_time()

    def note_switch(self) -> None:
        self._switched_at = trio.current_time()

    def note_own_input(self) -> None:
        self._own_input_at = trio.current_time()

    def take(self, raw: Any) -> bool:
        """Note a raw event, and return whether it is a click."""
        device, _, detail, source = _RAW_EVENT.unpack_from(raw.data)
        if device != source:
            return False  # the shared device's copy, which comes late if a window manager holds it
        self.note_use()
        is_button = raw.evtype == xinput.RawButtonPress
        keysym = 0 if is_button else self._display.keycode_to_keysym(detail, 0)
        is_click = is_button and detail not in _WHEEL
        if keysym in _SWITCH_KEYS:
            self.note_switch()
        elif is_click or keysym in _COMMAND_KEYS:
            self._commanded_at = self.used_at
        return is_click

    def is_button_down(self) -> bool:
        return bool(self._root.query_pointer().mask & _BUTTONS_MASK)

    def idle_s(self) -> float:
        now = trio.current_time()
        if self.is_button_down() or any(self._display.query_keymap()):
            self.note_use()
        elif self._display.has_extension(screensaver.extname):
            last = now - self._root.screensaver_query_info().idle / 1000
            if last > self._own_input_at + CLOCK_SLACK_S:  # the server counts our input too
                self.used_at = max(self.used_at, last)
        return now - self.used_at
