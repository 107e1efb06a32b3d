"""Holding back the person's keys, and passing them on unchanged.

A grabbed keyboard is detached from the display's shared keyboard, so its keys reach only Reins, whoever has the focus
or a grab. Each is then pressed on the shared keyboard. No window sees its focus change.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from Xlib import X
from Xlib.error import XError
from Xlib.ext import xinput
from Xlib.protocol import rq

from .screen import Screen

_CORE_KEYBOARD = 3
_UNUSED_CODE = 8


class _FakeDeviceKey(rq.Request):  # type: ignore[misc]
    """XTEST's FakeInput for one device, which Xlib lacks."""

    _request = rq.Struct(
        rq.Card8("opcode"),
        rq.Opcode(2),
        rq.RequestLength(),
        rq.Card8("kind"),
        rq.Card8("code"),
        rq.Pad(29),
        rq.Card8("device"),
    )


class Keyboards:
    def __init__(self, screen: Screen) -> None:
        self._root = screen.root
        self._display = screen.display
        self._first_event = self._display.query_extension(xinput.extname).first_event
        self._names: dict[int, str] = {}
        self._grabbed: set[int] = set()
        self._held: list[tuple[int, int, int]] = []  # device, press or release, and key code
        self._layout_of: int | None = None  # the device that the shared keyboard has its layout from, if known

    @property
    def has_keys(self) -> bool:
        return bool(self._held)

    @property
    def is_busy(self) -> bool:
        return bool(self._held or self._grabbed)

    def find(self) -> None:
        self._names = {
            each.deviceid: each.name
            for each in self._display.xinput_query_device(xinput.AllDevices).devices
            if each.use == xinput.SlaveKeyboard and each.attachment == _CORE_KEYBOARD
        }

    def grab(self, only: set[int] | None = None) -> None:
        mask, mode = xinput.KeyPressMask | xinput.KeyReleaseMask, xinput.GrabModeAsync
        for device in (set(self._names) if only is None else only) - self._grabbed:
            with contextlib.suppress(XError):  # it was unplugged
                if self._root.xinput_grab_device(device, X.CurrentTime, mode, mode, False, mask).status == 0:
                    self._grabbed.add(device)

    def ungrab(self, only: set[int] | None = None) -> None:
        for device in set(self._grabbed) if only is None else only:
            self._display.xinput_ungrab_device(device, X.CurrentTime)
            self._grabbed.remove(device)
            self._layout_of = None

    @contextlib.contextmanager
    def attached(self, device: int | None = None) -> Iterator[None]:
        """Let a device's keys through: by default XTEST's, whose other users a server grab must stop."""
        devices = {each for each in self._grabbed if (each == device if device else "XTEST" in self._names[each])}
        self.ungrab(devices)
        try:
            yield
        finally:
            self.grab(devices)

    def take(self, event: Any) -> None:
        if not event.data.flags & xinput.KeyRepeat:
            self._held.append((event.data.deviceid, event.evtype, event.data.detail))

    def pass_on(self) -> None:
        """The held keys go to whatever has the keyboard now."""
        held, self._held = self._held, []
        for device, kind, code in held:
            if device != self._layout_of:
                with self.attached(device):  # the shared keyboard takes the layout of the last one that was used
                    self._send(device, X.KeyRelease, _UNUSED_CODE)
                self._layout_of = device
            if kind == X.KeyPress:
                # If the key's own device released it last time, the server would take this press for a repeat.
                self._send(_CORE_KEYBOARD, X.KeyRelease, code)
            self._send(_CORE_KEYBOARD, kind, code)
            if device not in self._grabbed:  # it came just as its device was let go, so its release may have passed
                self._send(_CORE_KEYBOARD, X.KeyRelease, code)

    def _send(self, device: int, kind: int, code: int) -> None:
        opcode = self._display.display.get_extension_major("XTEST")
        kind = self._first_event + (1 if kind == X.KeyPress else 2)
        _FakeDeviceKey(display=self._display.display, opcode=opcode, kind=kind, code=code, device=device)
