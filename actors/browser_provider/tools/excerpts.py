"""Headers and bodies as quoted lines."""

from collections.abc import Iterable

import trio

from ....protocol.observations import Item, Omission, Remark, Text, omitted
from ...runtime.redaction import redactor
from ...runtime.rendering import quoted
from ..policy.credentials import header_value, without_credentials
from ..policy.shown_text import OVERLAP_CHARS, logged

BODY_CHARS = 8000
HEADER_CHARS = 200
HEADERS_SHOWN_MAX = 30

_ROUTINE_HEADERS = ("sec-", "user-agent", "accept-language", "date", "connection", "keep-alive", "upgrade-insecure")


def header_lines(label: str, headers: Iterable[tuple[str, str]]) -> list[Item]:
    telling = [(name, value) for name, value in headers if not name.startswith(_ROUTINE_HEADERS)]
    lines = [logged(f"{name}: {header_value(name, value)}", HEADER_CHARS) for name, value in telling]
    more = len(lines) - HEADERS_SHOWN_MAX
    return [*(Text(f"{label} {line}") for line in lines[:HEADERS_SHOWN_MAX]), *omitted(more, "more headers")]


async def body_lines(text: str, offset: int, is_whole: bool, advice: str, *, as_sent: bool = False) -> list[Item]:
    """`advice` says how to read on, and is given the next offset."""
    if "\0" in text[:BODY_CHARS] or text[:BODY_CHARS].count("\ufffd") > len(text[:BODY_CHARS]) / 10:
        return [Remark("the body is not text")]
    end = offset + BODY_CHARS
    unread = max(0, len(text) - 2 * end - OVERLAP_CHARS)
    text = await trio.to_thread.run_sync(redactor.apply, text[: len(text) - unread], abandon_on_cancel=True)
    if as_sent:
        shown = text[offset:end]
    else:
        shown = await trio.to_thread.run_sync(without_credentials, text, offset, end, abandon_on_cancel=True)
    lines: list[Item] = [Text(f"body {quoted(shown, None)}")]
    if (more := len(text) + unread - end) > 0:
        lines.append(Omission(f"{'' if is_whole else 'over '}{more} more characters; {advice.format(end)}"))
    return lines
