"""Key names, as people and models spell them."""

from collections.abc import Iterable

from msgspec import Struct

from ....protocol.errors import Refusal
from ....protocol.system import IS_MAC

# Our name → X keysym.
NAMED = {
    "enter": 0xFF0D,
    "tab": 0xFF09,
    "escape": 0xFF1B,
    "space": 0x20,
    "backspace": 0xFF08,
    "delete": 0xFFFF,
    "insert": 0xFF63,
    "home": 0xFF50,
    "end": 0xFF57,
    "pageup": 0xFF55,
    "pagedown": 0xFF56,
    "left": 0xFF51,
    "up": 0xFF52,
    "right": 0xFF53,
    "down": 0xFF54,
} | {f"f{number}": 0xFFBD + number for number in range(1, 13)}
MODIFIERS = {"ctrl": 0xFFE3, "alt": 0xFFE9, "shift": 0xFFE1, "meta": 0xFFEB}
_ALIASES = {
    "return": "enter",
    "esc": "escape",
    "del": "delete",
    "plus": "+",
    "minus": "-",
    "control": "ctrl",
    "option": "alt",
} | dict.fromkeys(("cmd", "command", "super", "win"), "meta")

_MAC_SHORTCUTS = (
    ({"meta"}, ("space", "tab", "escape", "?")),  # ? searches every menu, the Apple menu and Services too
    ({"meta", "shift"}, ("q", "/", "3", "4", "5")),  # log out, the same search, and screenshots
    ({"meta", "ctrl"}, ("q",)),  # lock the screen
    ({"ctrl"}, ("f1", "f2", "f3", "f4", "f8")),  # move the focus to the Apple menu, the Dock and the like
)


class Chord(Struct, frozen=True):
    key: str  # one of NAMED, or one character
    modifiers: frozenset[str] = frozenset()


def _plain(name: str) -> str:
    if len(name) == 1:
        return "space" if name == " " else name
    name = name.strip().lower().replace("_", "").removeprefix("arrow")
    return _ALIASES.get(name, name)


def parse_chord(text: str, modifiers: Iterable[str] = ()) -> Chord:
    *held, key = [*text.split("+")[:-2], "+"] if text == "+" or text.endswith("++") else text.split("+")
    key, names = _plain(key), frozenset(map(_plain, (*held, *modifiers)))
    if not (names <= MODIFIERS.keys() and (key in NAMED or (len(key) == 1 and key.isprintable()))):
        known = f"{', '.join(name for name in NAMED if name[0] != 'f')}, f1 to f12"
        advice = f"Use one character or one of {known}, after any of {'+, '.join(MODIFIERS)}+."
        raise Refusal("INVALID_ARGUMENT", f"{text!r} is not a key. {advice}")
    # Menus print Ctrl+S for the shortcut without Shift.
    chord = Chord(key.lower() if names and key.isascii() else key, names)
    if _leaves_the_application(chord):
        raise Refusal("GRANT_DENIED", f"{text!r} is a shortcut of the desktop, and keys go only to one application.")
    return chord


def _leaves_the_application(chord: Chord) -> bool:
    """Such shortcuts switch windows, or open launchers and terminals."""
    if IS_MAC:
        return any(chord.modifiers >= held and chord.key in names for held, names in _MAC_SHORTCUTS)
    is_switch = "alt" in chord.modifiers and chord.key in ("tab", "escape", "space", "f1", "f2", "f3")
    return is_switch or "meta" in chord.modifiers or chord.modifiers >= {"ctrl", "alt"}


SELECT_ALL = parse_chord("meta+a" if IS_MAC else "ctrl+a")
GO_TO_END = parse_chord("meta+down" if IS_MAC else "ctrl+end")


def is_paste(chord: Chord) -> bool:
    """Further modifiers only choose a variant, such as Paste and Match Style."""
    if chord.key == "insert":
        return "shift" in chord.modifiers
    return chord.key == "v" and ("meta" if IS_MAC else "ctrl") in chord.modifiers
