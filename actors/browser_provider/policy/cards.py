"""Finds payment card numbers by their issuer's prefix, their length and their check digit."""

import re
from collections.abc import Iterator

# In a lookahead, so that a run of digits that is no card cannot cover the start of one.
_DIGITS = re.compile(
    r"(?=[2-6]\d{3})(?<![^\W_])(?<!\d\.)"
    r"(?=(?P<number>\d{14,19}|\d{4}(?P<gap>[ +\xa0-])(?:\d{6}(?P=gap)\d{4,5}|\d{4}(?P=gap)\d{4}(?P=gap)\d{4}))"
    r"(?![^\W_]|\.\d)(?P<more>(?P=gap)\d{3}\b)?)"
)
_ISSUED = re.compile(r"(?:[456]\d|2[2-7]|3[05689])\d{14}|3[47]\d{13}|3[0689]\d{12}|62\d{15,17}")
_AFTER_AN_ID = re.compile(r"""(?:(?<![a-zA-Z])(?:id|ID)|Id)["']?[:=] ?["']?$""")
_ID_CHARS = 7
_DOUBLED = str.maketrans("0123456789", "0246813579")


def card_numbers(text: str) -> Iterator[tuple[int, int]]:
    for found in _DIGITS.finditer(text):
        start, end = found.span("number")
        digits = re.sub(r"\D", "", found["number"])
        if _ISSUED.fullmatch(digits) and not _AFTER_AN_ID.search(text, max(0, start - _ID_CHARS), start):
            if found["more"] and _passes_luhn(digits + found["more"][1:]):
                yield start, found.end("more")
            elif _passes_luhn(digits):
                yield start, end


def _passes_luhn(digits: str) -> bool:
    return sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0
