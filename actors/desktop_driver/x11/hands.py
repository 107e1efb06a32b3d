"""The real mouse and keyboard, through XTEST."""

import contextlib
from collections.abc import Iterator, Sequence

import trio
from Xlib import X

from ....protocol.errors import Refusal
from ..driver import Point, Window
from ..keys import MODIFIERS, NAMED, Chord
from .keymap import Keymap
from .screen import Screen

DRAG_STEPS = 12
MOVE_S = 0.016  # toolkits take in movement once a frame
_BUTTONS = {"left": 1, "middle": 2, "right": 3, "up": 4, "down": 5, "wheel left": 6, "wheel right": 7}
_CAPS_LOCK = 0xFFE5

Stroke = tuple[Sequence[str], int]  # modifiers, and a keysym


def _keysym(character: str) -> int:
    named = {"\n": NAMED["enter"], "\t": NAMED["tab"]}.get(character)
    return named or (ord(character) if ord(character) < 0x100 else 0x1000000 + ord(character))


class Hands:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._display = screen.display
        self._keymap = Keymap(screen)

    def release_all(self) -> None:
        """Undo what a killed driver left. XTEST can release only what XTEST pressed, so the person's keys stay."""
        for index, byte in enumerate(self._display.query_keymap()):
            for bit in range(8):
                if byte >> bit & 1:
                    self._display.xtest_fake_input(X.KeyRelease, index * 8 + bit)
        for button in (1, 2, 3):
            self._display.xtest_fake_input(X.ButtonRelease, button)
        self._keymap.restore()

    async def hover(self, window: Window, point: Point) -> tuple[int, int]:
        """Let the application see the pointer arrive: a tooltip that is still up would swallow a click."""
        await self._screen.activate(window)
        self._move(*self._screen.on_screen(window, point))
        await self._screen.ping(window)
        await trio.sleep(MOVE_S)
        await self._screen.ping(window)
        return self._screen.on_screen(window, point)

    async def click(self, window: Window, point: Point, button: str, count: int) -> None:
        await self.hover(window, point)
        for _ in range(count):
            with self._holding(X.ButtonPress, [_BUTTONS[button]]):
                pass
            await self._screen.await_manager()
        await self._screen.ping(window)

    async def scroll(self, window: Window, point: Point, direction: str, notches: int) -> None:
        await self.click(window, point, direction if direction in ("up", "down") else f"wheel {direction}", notches)

    async def drag(self, window: Window, start: Point, end: Point) -> None:
        x, y = await self.hover(window, start)
        to_x, to_y = self._screen.on_screen(window, end)
        with self._holding(X.ButtonPress, [1]):
            # Toolkits start a drag, and find its target, only from movements that they see one by one.
            for step in range(1, DRAG_STEPS + 1):
                self._display.sync()
                await trio.sleep(MOVE_S)
                self._move(x + (to_x - x) * step // DRAG_STEPS, y + (to_y - y) * step // DRAG_STEPS)
            await self._screen.ping(window)
        await self._screen.ping(window)

    async def press(self, window: Window, chord: Chord) -> None:
        await self._strike(window, [(sorted(chord.modifiers), NAMED.get(chord.key) or _keysym(chord.key))])

    async def type(self, window: Window, text: str) -> None:
        await self._strike(window, [((), _keysym(character)) for character in text])

    async def _strike(self, window: Window, strokes: list[Stroke]) -> None:
        await self._screen.activate(window)
        sent = 0
        while sent < len(strokes):
            if sent and not self._screen.has_focus(window):
                raise Refusal("COVERED", "The window lost the keyboard partway. Observe what arrived.", "delivered")
            presses = self._keymap.prepare([keysym for _, keysym in strokes[sent:]])
            with self._without_caps_lock():
                for (modifiers, _), codes in zip(strokes[sent:], presses, strict=False):
                    held = [self._display.keysym_to_keycode(MODIFIERS[name]) for name in modifiers]
                    with self._holding(X.KeyPress, list(dict.fromkeys([*held, *codes]))):
                        pass
            await self._screen.ping(window)  # it has read these keys before any gets another meaning
            sent += len(presses)

    @contextlib.contextmanager
    def _without_caps_lock(self) -> Iterator[None]:
        is_on = self._screen.root.query_pointer().mask & X.LockMask
        toggle = [code for code in [self._display.keysym_to_keycode(_CAPS_LOCK)] if code and is_on]
        with self._holding(X.KeyPress, toggle):
            pass
        try:
            yield
        finally:
            with self._holding(X.KeyPress, toggle):
                pass

    @contextlib.contextmanager
    def _holding(self, press: int, codes: list[int]) -> Iterator[None]:
        for code in codes:
            self._display.xtest_fake_input(press, code)
        try:
            yield
        finally:
            for code in reversed(codes):
                self._display.xtest_fake_input(X.KeyRelease if press == X.KeyPress else X.ButtonRelease, code)
            self._display.flush()

    def _move(self, x: int, y: int) -> None:
        self._display.xtest_fake_input(X.MotionNotify, x=x, y=y)
