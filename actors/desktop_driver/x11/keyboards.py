"""Holding back the person's keys, and passing them on unchanged.

A grabbed keyboard is detached from the display's shared keyboard, so its keys reach only Reins, whoever has the focus
or a grab. Each is then sent again as that same device, which keeps its layout. No window sees its focus change.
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
_OPPOSITE = {X.KeyPress: X.KeyRelease, X.KeyRelease: X.KeyPress}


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
        self._repeating: int | None = None
        self._held: list[tuple[int, int, int]] = []  # device, press or release, and key code
        self._echoes: set[tuple[int, int, int]] = set()  # request number, kind and code of our keys on grabbed devices

    def find(self) -> None:
        self._names = {
            each.deviceid: each.name
            for each in self._display.xinput_query_device(xinput.AllDevices).devices
            if each.use == xinput.SlaveKeyboard and each.attachment == _CORE_KEYBOARD
        }

    def grab(self) -> None:
        self._grab(self._names.keys() - {self._repeating})

    @contextlib.contextmanager
    def own_attached(self) -> Iterator[None]:
        """Let our own keys through. Programs that share XTEST's keyboard must be stopped by a server grab."""
        was_grabbed = bool(self._grabbed)
        self._ungrab({device for device in self._grabbed if "XTEST" in self._names[device]})
        try:
            yield
        finally:
            if was_grabbed:
                self.grab()

    def take(self, event: Any) -> None:
        key = event.data
        if (echo := (event.sequence_number, event.evtype, key.detail)) in self._echoes:
            self._echoes.remove(echo)
        elif key.flags & xinput.KeyRepeat:
            self._repeating = key.deviceid  # a repeat cannot be sent again, so the keyboard is left alone meanwhile
        else:
            self._held.append((key.deviceid, event.evtype, key.detail))

    def note_release(self) -> None:
        self._repeating = None

    def needs_attention(self, must_hold: bool) -> bool:
        return bool(self._held or self._repeating in self._grabbed or (self._grabbed and not must_hold))

    def pass_on(self, must_hold: bool) -> None:
        """The held keys go to whatever has the keyboard now."""
        held, self._held = self._held, []
        devices = {device for device, _, _ in held}
        # A key that came just as its device was let go may have been released since, unseen.
        late = [(device, X.KeyRelease, code) for device, _, code in held if device not in self._grabbed]
        self._grab(devices)
        # A device ignores the press of a key that it has down, so it is first put back as it was.
        self._echoes = {
            (self._send(device, _OPPOSITE[kind], code), _OPPOSITE[kind], code) for device, kind, code in reversed(held)
        }
        self._ungrab({*devices, self._repeating or 0} if must_hold else set(self._grabbed))
        for key in (*held, *late):
            self._send(*key)
        if must_hold:
            self.grab()

    def _grab(self, devices: set[int]) -> None:
        mask, mode = xinput.KeyPressMask | xinput.KeyReleaseMask, xinput.GrabModeAsync
        for device in devices - self._grabbed:
            with contextlib.suppress(XError):  # it was unplugged
                if self._root.xinput_grab_device(device, X.CurrentTime, mode, mode, False, mask).status == 0:
                    self._grabbed.add(device)

    def _ungrab(self, devices: set[int]) -> None:
        for device in devices & self._grabbed:
            self._display.xinput_ungrab_device(device, X.CurrentTime)
        self._grabbed -= devices

    def _send(self, device: int, kind: int, code: int) -> int:
        """Returns the request's number."""
        opcode = self._display.display.get_extension_major("XTEST")
        kind = self._first_event + (1 if kind == X.KeyPress else 2)
        request = _FakeDeviceKey(display=self._display.display, opcode=opcode, kind=kind, code=code, device=device)
        return int(request._serial)
