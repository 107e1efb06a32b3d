"""Text from a page, made fit for one line of a reply."""

import json

from ...redaction import redactor
from ..safety.credentials import without_credentials

URL_SHOWN_CHARS_MAX = 500
URL_READ_CHARS_MAX = 5000  # past the cut, so that a credential across it is still recognised

_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029)}


def one_line(text: str) -> str:
    return text.translate(_ESCAPES)


def quoted(text: str, chars: int = 1000) -> str:
    """As the page script would quote it."""
    return one_line(json.dumps(brief(text, chars), ensure_ascii=False))


def brief(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[:chars]}…"


def address(url: str) -> str:
    """Every address that a reply names passes here, since one can hold a sign-in code or a token."""
    return brief(without_credentials(redactor.apply(url[:URL_READ_CHARS_MAX])), URL_SHOWN_CHARS_MAX)
