"""The real mouse and keyboard, through XTEST."""

import contextlib
from collections.abc import Mapping, Sequence

import trio
from Xlib import X

from .....protocol.errors import Refusal
from ...common.backend import Frozen, Point, Window
from ...common.keys import MODIFIERS, NAMED, Chord
from . import keymap
from .input_guard import InputGuard
from .popups import Popups
from .screen import Screen

DRAG_STEPS = 12
MOVE_S = 0.016  # toolkits take in movement once a frame
_BUTTONS = {"left": 1, "middle": 2, "right": 3, "up": 4, "down": 5, "wheel left": 6, "wheel right": 7}
_CAPS_LOCK = 0xFFE5

Stroke = tuple[Sequence[str], int]  # modifiers, and a keysym


def _keysym(character: str) -> int:
    named = {"\n": NAMED["enter"], "\t": NAMED["tab"]}.get(character)
    return named or (ord(character) if ord(character) < 0x100 else 0x1000000 + ord(character))


def _with_progress(refusal: Refusal, progress: str) -> Refusal:
    if isinstance(refusal, Frozen):
        return refusal
    return Refusal(refusal.code, f"{refusal.message} {progress}", "delivered")


async def release_all(environ: Mapping[str, str]) -> None:
    """Undo what a killed desktop driver left. XTEST can release only what XTEST pressed, so the person's keys stay."""
    try:
        screen = Screen(environ)
    except Refusal:
        return
    for index, byte in enumerate(screen.display.query_keymap()):
        for bit in range(8):
            if byte >> bit & 1:
                screen.display.xtest_fake_input(X.KeyRelease, index * 8 + bit)
    for button in (1, 2, 3):
        screen.display.xtest_fake_input(X.ButtonRelease, button)
    keymap.restore(screen)
    await Popups(screen).close_abandoned()


class ForegroundInput:
    """For the window that the guard has given the focus. `screen` waits, and the guard's connection sends."""

    def __init__(self, screen: Screen, guard: InputGuard) -> None:
        self._screen = screen
        self._guard = guard
        self._display = guard.screen.display

    async def run(self) -> None:
        """For the length of the lease."""
        try:
            await self._guard.run()
        finally:
            with contextlib.suppress(ConnectionError, Screen.Lost):
                keymap.restore(self._screen)

    async def _hover(self, window: Window, point: Point) -> None:
        """Let the application see the pointer arrive: a tooltip that is still up would swallow a click."""
        self._guard.check(window)
        self._guard.pointer.move(*self._screen.on_screen(window, point))
        await self._screen.ping(window)
        await trio.sleep(MOVE_S)
        await self._screen.ping(window)

    def _press_at(self, window: Window, point: Point, button: str, *, holds: bool = False) -> tuple[int, int]:
        with self._guard.sending():
            self._guard.check(window)
            place = self._guard.screen.on_screen(window, point)
            self._guard.pointer.move(*place)
            for event in (X.ButtonPress,) if holds else (X.ButtonPress, X.ButtonRelease):
                self._display.xtest_fake_input(event, _BUTTONS[button])
        return place

    async def click(self, window: Window, point: Point, button: str, count: int, unit: str = "clicks") -> None:
        await self._hover(window, point)
        for sent in range(count):
            try:
                self._press_at(window, point, button)
            except Refusal as refusal:
                raise _with_progress(refusal, f"{sent} of {count} {unit} were sent.") if sent else refusal from None
            await self._screen.await_manager()
        await self._screen.ping(window)

    async def scroll(self, window: Window, point: Point, direction: str, notches: int) -> None:
        button = direction if direction in ("up", "down") else f"wheel {direction}"
        await self.click(window, point, button, notches, "notches")

    async def drag(self, window: Window, start: Point, end: Point) -> None:
        await self._hover(window, start)
        to_x, to_y = self._screen.on_screen(window, end)
        x, y = drop = self._press_at(window, start, "left", holds=True)
        try:
            # Toolkits start a drag, and find its target, only from movements that they see one by one.
            for step in range(1, DRAG_STEPS + 1):
                await trio.sleep(MOVE_S)
                self._guard.check(window)
                self._guard.pointer.move(x + (to_x - x) * step // DRAG_STEPS, y + (to_y - y) * step // DRAG_STEPS)
            await self._screen.ping(window)
            drop = to_x, to_y
        except Refusal as refusal:
            raise _with_progress(refusal, "The drag was released where it began.") from None
        finally:
            with self._guard.sending():
                self._guard.pointer.move(*drop)
                self._display.xtest_fake_input(X.ButtonRelease, _BUTTONS["left"])
        await self._screen.ping(window)

    async def press(self, window: Window, chord: Chord) -> None:
        await self._send_keys(window, [(sorted(chord.modifiers), NAMED.get(chord.key) or _keysym(chord.key))])

    async def type(self, window: Window, text: str) -> int:
        return await self._send_keys(window, [((), _keysym(character)) for character in text])

    async def _send_keys(self, window: Window, strokes: list[Stroke]) -> int:
        """Send as many as can have a key at once, and return how many."""
        with self._guard.sending():
            self._guard.check(window, is_keys=True)
            presses = keymap.prepare(self._guard.screen, [keysym for _, keysym in strokes])
            is_locked = self._guard.screen.root.query_pointer().mask & X.LockMask
            caps_lock = [code for code in [self._display.keysym_to_keycode(_CAPS_LOCK)] if code and is_locked]
            self._tap(caps_lock)  # off for these keys, and on again after them
            for (modifiers, _), codes in zip(strokes, presses, strict=False):
                held = [self._display.keysym_to_keycode(MODIFIERS[name]) for name in modifiers]
                self._tap(list(dict.fromkeys([*held, *codes])))
            self._tap(caps_lock)
        await self._screen.ping(window)  # it has read these keys before any gets another meaning
        return len(presses)

    def _tap(self, codes: list[int]) -> None:
        for code in codes:
            self._display.xtest_fake_input(X.KeyPress, code)
        for code in reversed(codes):
            self._display.xtest_fake_input(X.KeyRelease, code)
