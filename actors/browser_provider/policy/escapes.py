"""Undoes one layer of escapes, and leads from a place in the result back to the original."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
# Each escape gives one character. Only ASCII matters, because that is what gives a text its structure.
_KINDS: tuple[tuple[re.Pattern[str], Callable[[str], str]], ...] = (
    (
        re.compile(r"""\\(?:["'\\/nrt]|u00[0-7][0-9a-fA-F])"""),
        lambda escape: chr(int(escape[2:], 16)) if escape[2:] else _CONTROLS.get(escape[1], escape[1]),
    ),
    (re.compile(r"%[0-7][0-9a-fA-F]"), lambda escape: chr(int(escape[1:], 16))),
    (re.compile(r"&(?:quot|apos|lt|gt|amp|#0?3[49]|#x2[27]);"), html.unescape),
)


class Unescaped:
    def __init__(self, original: str, escape: re.Pattern[str], undo: Callable[[str], str]) -> None:
        self.text = escape.sub(lambda found: undo(found[0]), original)
        self._original = original
        self._escape = escape

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        """Each escape's place in the result, and how many characters the first 0, 1, 2… escapes have lost."""
        places, lost = [], [0]
        for found in self._escape.finditer(self._original):
            places.append(found.start() - lost[-1])
            lost.append(lost[-1] + len(found[0]) - 1)
        return places, lost

    def original_place(self, place: int) -> int:
        places, lost = self._shifts
        return place + lost[bisect_left(places, place)]


def unescaped(text: str) -> Unescaped | None:
    """Without the escapes of JSON, of a URL or of XML: whichever come first. None if it has none."""
    firsts = {found.start(): kind for kind in _KINDS if (found := kind[0].search(text))}
    return Unescaped(text, *firsts[min(firsts)]) if firsts else None
