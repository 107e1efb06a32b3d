"""Addresses and log entries as a reply may show them. Credentials are hidden before anything is cut."""

from ...runtime.redaction import redactor
from ...runtime.rendering import quoted, shortened
from .credentials import without_credentials

URL_SHOWN_CHARS_MAX = 500
OVERLAP_CHARS = 5000  # looked at beyond a cut, so that a credential across it is still recognised


def address(url: str) -> str:
    """Every address that a reply names passes here, since one can hold a sign-in code or a token."""
    return _hidden_and_cut(url, URL_SHOWN_CHARS_MAX)


def logged(text: str, chars: int) -> str:
    return quoted(_hidden_and_cut(text, chars), None)


def _hidden_and_cut(text: str, chars: int) -> str:
    end = chars + OVERLAP_CHARS  # hiding can make room for more than `chars` of it
    shown = without_credentials(redactor.apply(text[: end + OVERLAP_CHARS]), 0, end)
    return shortened(shown + "…" * (len(text) > end), chars)
