"""The network log and the console."""

import time
from collections.abc import Iterable

import trio

from ....protocol.errors import Refusal
from ....protocol.grants import Grant
from ....protocol.observations import Item, Remark, Text, omitted
from ....protocol.tools.developer import Console, NetworkLog
from ....protocol.urls import without_query
from .. import timing
from ..driver.console import ConsoleMessage
from ..driver.errors import BrowserError
from ..driver.traffic import Request
from ..engine.access import require_access
from ..engine.call import BrowserCall
from ..engine.failures import outcome_line
from ..engine.reading import REPLY_BYTES
from ..engine.tab import Tab
from ..policy.credentials import without_credentials
from ..policy.shown_text import logged
from .excerpts import body_lines, header_lines
from .handlers import handles

URL_CHARS = 300
MESSAGE_CHARS = 1500
BODY_BYTES_MAX = 8 * 2**20

_SEVERITIES = {"debug": 0, "verbose": 0, "info": 1, "warning": 2, "error": 3, "assert": 3}


def _newest(lines: Iterable[str], total: int, limit: int, nothing: str) -> list[Item]:
    """`lines` come newest first, and are written out only as far as the reply holds them."""
    shown: list[str] = []
    size = 0
    for line in lines:
        size += len(line.encode(errors="replace")) + 1
        if len(shown) == limit or (shown and size > REPLY_BYTES):
            break
        shown.append(line)
    return [*omitted(total - len(shown), "earlier"), *map(Text, reversed(shown))] or [Remark(nothing)]


def _start_of(since_ms: int | None) -> float:
    return 0 if since_ms is None else time.time() - since_ms / 1000


def _request_line(request: Request) -> str:
    took = "" if request.took_ms is None else f" {request.took_ms:.0f}ms"
    return f"#{request.id} {outcome_line(request, URL_CHARS)} {request.kind}{took}"


@handles(NetworkLog, "needs_no_page")
async def network_log(call: BrowserCall, tool: NetworkLog) -> list[Item]:
    log = call.tab.page.traffic
    if tool.id:
        request = next((one for one in (*log.main, *log.assets) if one.id == tool.id), None)
        if request is None:
            raise Refusal("INVALID_ARGUMENT", f"Tab {call.tab.id} has no request #{tool.id}. List them without id.")
        await _require_details(call, request)
        is_left = call.tab.navigation.documents > request.document + request.is_navigation
        return [Text(_request_line(request)), *await _details(request, tool.offset, is_left)]
    assets = [one for one in log.assets if tool.all or tool.filter or one.failure or (one.status or 0) >= 400]
    start = _start_of(tool.since_ms)
    wanted = (tool.filter or "").lower()
    newest_first = sorted([*log.main, *assets], key=lambda one: -one.id)
    entries = [one for one in newest_first if one.at >= start and call.tab.may_show(one.url)]
    # Matched against what is shown, or the filter could spell out what is hidden.
    lines = [line for line in map(_request_line, entries) if wanted in line.lower()] if wanted else None
    total = len(entries if lines is None else lines)
    listing = _newest(map(_request_line, entries) if lines is None else lines, total, tool.limit, "no requests")
    hidden = sum(entry.at >= start for entry in log.assets) - sum(entry.at >= start for entry in assets)
    return listing + omitted(hidden, f"asset{'s' * (hidden > 1)} not listed; all=true adds them")


async def _require_details(call: BrowserCall, request: Request) -> None:
    """With the person's logins they can hold what no page shows, as the answer to browser_request can."""
    grant: Grant = "request" if call.browser.guard.policy.holds_logins else "browse"
    place = without_query(request.url)
    detail = f"Read the headers and bodies of request #{request.id} in tab {call.tab.id}: {request.method[:20]} {place}"
    await require_access(call, place, grant, detail=without_credentials(detail[:MESSAGE_CHARS]))


async def _details(request: Request, offset: int, is_left: bool) -> list[Item]:
    lines: list[Item] = []
    if not offset:
        headers, body = request.sent()
        lines += header_lines("request header", headers.items())
        if body:
            lines.append(Text(f"request body {logged(body.decode(errors='replace'), MESSAGE_CHARS)}"))
        lines += header_lines("header", request.response_headers().items())
    if request.status is None:
        return [*lines, Remark("there is no response" + " yet" * (not request.failure))]
    return [*lines, *await _body(request, offset, is_left)]


def _why_no_body(request: Request, is_left: bool) -> str:
    if request.is_redirected:
        return "a redirect has no body"
    if is_left:
        return "the browser dropped the body when the tab left that page"
    return (
        f"the body did not arrive whole ({request.failure})" if request.failure else "the browser kept no body for it"
    )


async def _body(request: Request, offset: int, is_left: bool) -> list[Item]:
    with trio.move_on_after(timing.RESPONSE_BODY_S):
        try:
            content = await request.response_body()
        except BrowserError:
            return [Remark(_why_no_body(request, is_left))]
        text = content[:BODY_BYTES_MAX].decode(errors="replace")
        return await body_lines(text, offset, len(content) <= BODY_BYTES_MAX, "give offset={} for more")
    return [Remark("the body is still arriving")]


async def _console_entries(tab: Tab) -> list[ConsoleMessage]:
    errors = [
        ConsoleMessage(error.document == tab.navigation.documents, error.at, "error", f"Uncaught {error.text}")
        for error in tab.page.console.errors
        if tab.may_show(error.url)
    ]
    return errors + [message for message in await tab.page.console.messages() if tab.may_show(message.url)]


def _console_line(entry: ConsoleMessage) -> str:
    place = f" at {logged(f'{entry.url}:{entry.line + 1}', URL_CHARS)}" if entry.url else ""
    return f"{entry.kind} {logged(entry.text, MESSAGE_CHARS)}{place}{'' if entry.is_current else ' (earlier page)'}"


@handles(Console, "needs_no_page")
async def console(call: BrowserCall, tool: Console) -> list[Item]:
    start = _start_of(tool.since_ms)
    entries = [
        entry
        for entry in sorted(await _console_entries(call.tab), key=lambda entry: (entry.is_current, entry.at))[::-1]
        if entry.at >= start and _SEVERITIES.get(entry.kind, 1) >= _SEVERITIES[tool.level]
    ]
    shown = [entry for entry in entries if tool.all or entry.is_current]
    listing = _newest(map(_console_line, shown), len(shown), tool.limit, "no messages")
    return omitted(len(entries) - len(shown), "from earlier pages; all=true adds them") + listing
