"""Addresses, as a reply may name them."""

from ...runtime.redaction import redactor
from ...runtime.rendering import shortened
from ..safety.credentials import without_credentials

URL_SHOWN_CHARS_MAX = 500
URL_READ_CHARS_MAX = 5000  # past the cut, so that a credential across it is still recognised


def address(url: str) -> str:
    """Every address that a reply names passes here, since one can hold a sign-in code or a token."""
    return shortened(without_credentials(redactor.apply(url[:URL_READ_CHARS_MAX])), URL_SHOWN_CHARS_MAX)
