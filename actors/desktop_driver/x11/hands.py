"""The real mouse and keyboard, through XTEST."""

import contextlib
from collections.abc import Iterator, Sequence

import trio
from Xlib import X

from ....protocol.errors import Refusal
from ..driver import Point, Window
from ..keys import MODIFIERS, NAMED, Chord
from .screen import Screen

DRAG_STEPS = 12
DRAG_STEP_S = 0.016
_BUTTONS = {"left": 1, "middle": 2, "right": 3, "up": 4, "down": 5, "wheel left": 6, "wheel right": 7}
_CAPS_LOCK = 0xFFE5
# Lists the key codes that are borrowed, so that a successor can give them back.
_BORROWED = "_REINS_BORROWED_KEYS"

Stroke = tuple[Sequence[str], int]  # modifiers, and a keysym


def _keysym(character: str) -> int:
    named = {"\n": NAMED["enter"], "\t": NAMED["tab"]}.get(character)
    return named or (ord(character) if ord(character) < 0x100 else 0x1000000 + ord(character))


class Hands:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._display = screen.display

    def release_all(self) -> None:
        """Undo what a killed driver left. XTEST can release only what XTEST pressed, so the person's keys stay."""
        for index, byte in enumerate(self._display.query_keymap()):
            for bit in range(8):
                if byte >> bit & 1:
                    self._display.xtest_fake_input(X.KeyRelease, index * 8 + bit)
        for button in (1, 2, 3):
            self._display.xtest_fake_input(X.ButtonRelease, button)
        self._give_back([int(code) for code in self._screen.text(_BORROWED).split() if code.isdigit()])

    async def click(self, window: Window, point: Point, button: str, count: int) -> None:
        await self._screen.activate(window)
        self._move(*self._screen.on_screen(window, point))
        for _ in range(count):
            with self._holding(X.ButtonPress, [_BUTTONS[button]]):
                pass
            await self._screen.await_manager()
        await self._screen.ping(window)

    async def scroll(self, window: Window, point: Point, direction: str, notches: int) -> None:
        await self.click(window, point, direction if direction in ("up", "down") else f"wheel {direction}", notches)

    async def drag(self, window: Window, start: Point, end: Point) -> None:
        await self._screen.activate(window)
        (x, y), (to_x, to_y) = self._screen.on_screen(window, start), self._screen.on_screen(window, end)
        self._move(x, y)
        with self._holding(X.ButtonPress, [1]):
            # Toolkits start a drag, and find its target, only from movements that they see one by one.
            for step in range(1, DRAG_STEPS + 1):
                self._display.sync()
                await trio.sleep(DRAG_STEP_S)
                self._move(x + (to_x - x) * step // DRAG_STEPS, y + (to_y - y) * step // DRAG_STEPS)
            await self._screen.ping(window)
        await self._screen.ping(window)

    async def press(self, window: Window, chord: Chord) -> None:
        await self._strike(window, [(sorted(chord.modifiers), NAMED.get(chord.key) or _keysym(chord.key))])

    async def type(self, window: Window, text: str) -> None:
        await self._strike(window, [((), _keysym(character)) for character in text])

    async def _strike(self, window: Window, strokes: list[Stroke]) -> None:
        """Symbols that the layout lacks go on unused key codes, for as long as the application needs to read them."""
        await self._screen.activate(window)
        layout, unused = self._layout()
        if not unused and any(keysym not in layout for _, keysym in strokes):
            raise Refusal("TOOL_ERROR", "The keyboard layout lacks a character, and has no unused key to put it on.")
        sent = 0
        while sent < len(strokes):
            if sent and not self._screen.has_focus(window):
                raise Refusal("COVERED", "The window lost the keyboard partway. Observe what arrived.", "delivered")
            borrowed: dict[int, int] = {}
            presses = []
            for modifiers, keysym in strokes[sent:]:
                if keysym not in layout and keysym not in borrowed:
                    if len(borrowed) == len(unused):
                        break
                    borrowed[keysym] = unused[len(borrowed)]
                held = [self._display.keysym_to_keycode(MODIFIERS[name]) for name in modifiers]
                presses.append([*held, *(layout.get(keysym) or [borrowed[keysym]])])
            with self._borrowing(borrowed), self._without_caps_lock():
                for codes in presses:
                    with self._holding(X.KeyPress, list(dict.fromkeys(codes))):
                        pass
                await self._screen.ping(window)
            sent += len(presses)

    def _layout(self) -> tuple[dict[int, list[int]], list[int]]:
        """The key codes to hold for each keysym, and the unused codes."""
        first, last = self._display.display.info.min_keycode, self._display.display.info.max_keycode
        shift = self._display.keysym_to_keycode(MODIFIERS["shift"])
        layout: dict[int, list[int]] = {}
        unused = []
        for code, symbols in enumerate(self._display.get_keyboard_mapping(first, last - first + 1), first):
            if not any(symbols):
                unused.append(code)
            # A key that differs in a second layout would type whichever is switched on.
            elif not any(symbols[2:4]) or symbols[:2] == symbols[2:4]:
                layout.setdefault(symbols[0], [code])
                layout.setdefault(symbols[1], [shift, code])
        return layout, unused[::-1]

    @contextlib.contextmanager
    def _borrowing(self, codes: dict[int, int]) -> Iterator[None]:
        if codes:
            self._screen.set_text(_BORROWED, " ".join(map(str, codes.values())))
        try:
            for keysym, code in codes.items():
                self._display.change_keyboard_mapping(code, [(keysym, keysym)])
            yield
        finally:
            if codes:
                self._give_back(list(codes.values()))

    def _give_back(self, codes: list[int]) -> None:
        for code in codes:
            self._display.change_keyboard_mapping(code, [(X.NoSymbol, X.NoSymbol)])
        self._screen.root.delete_property(self._display.get_atom(_BORROWED))
        self._display.sync()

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
