"""Finds keys for any character, by remapping unused key codes to those that the layout lacks."""

from Xlib import X

from .....protocol.errors import Refusal
from ...common.keys import MODIFIERS
from .screen import Screen

# The remapped codes, oldest first. They are kept on the X server, so that a successor can restore them.
_REMAPPED = "_REINS_LENT_KEYS"


def prepare(screen: Screen, keysyms: list[int]) -> list[list[int]]:
    """The codes to hold for each, for as many from the start as can have a key at once."""
    symbols, remapped = _read(screen)
    shift = screen.display.keysym_to_keycode(MODIFIERS["shift"])
    layout: dict[int, list[int]] = {}
    for code, own in symbols.items():
        # A key that differs in a second layout would type whichever is switched on.
        if not any(own[2:4]) or own[:2] == own[2:4]:
            layout.setdefault(own[0], [code])
            layout.setdefault(own[1], [shift, code])
    free = [code for code, own in reversed(symbols.items()) if not any(own)] + remapped
    presses = []
    for keysym in keysyms:
        if keysym not in layout:
            if not free:
                break
            code = free[0]
            remapped = [each for each in remapped if each != code] + [code]
            screen.set_text(_REMAPPED, " ".join(map(str, remapped)))
            screen.display.change_keyboard_mapping(code, [(keysym, keysym)])
            layout = {each: codes for each, codes in layout.items() if codes[-1] != code} | {keysym: [code]}
        presses.append(layout[keysym])
        free = [code for code in free if code != layout[keysym][-1]]
    if not presses:
        raise Refusal("TOOL_ERROR", "The keyboard layout lacks a character, and has no unused key to put it on.")
    return presses


def restore(screen: Screen) -> None:
    """Only when the lease ends, because every change makes each application reload the layout."""
    for code in _read(screen)[1]:
        screen.display.change_keyboard_mapping(code, [(X.NoSymbol, X.NoSymbol)])
    screen.root.delete_property(screen.atom(_REMAPPED))
    screen.display.sync()


def _read(screen: Screen) -> tuple[dict[int, list[int]], list[int]]:
    """Each code's symbols, and the codes that are still remapped: a new layout resets them."""
    first, last = screen.display.display.info.min_keycode, screen.display.display.info.max_keycode
    symbols = dict(enumerate(map(list, screen.display.get_keyboard_mapping(first, last - first + 1)), first))
    noted = [int(code) for code in screen.text(_REMAPPED).split() if code.isdigit()]
    return symbols, [code for code in noted if code in symbols and 0 != symbols[code][0] == symbols[code][1]]
